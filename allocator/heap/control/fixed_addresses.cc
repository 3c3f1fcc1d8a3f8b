#include "allocator/heap/control/fixed_addresses.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "allocator/base/status_macros.h"

namespace glassheap {
namespace {

bool IsCached(Arena& arena, Range range) {
  bool cached = false;
  arena.bins().ForEachRun(range.size, [&](const Block* run) {
    cached = cached || Range{run->address, run->run_size()}.Holds(range);
  });
  return cached;
}

bool IsInUse(const Span& span, Range range) {
  for (const Block* block = span.edge.next; block != &span.edge && block->address < range.end();
       block = block->next) {
    const bool active = block->use != Use::kFree && block->use != Use::kVacant;
    if (active && block->end() > range.address) return true;
  }
  return false;
}

absl::Status CheckLayout(const SavedPages& saved, uint64_t unit) {
  const auto whole = [&](Range range) {
    return range.size != 0 && range.address % unit == 0 && range.size % unit == 0;
  };
  Address end = 0;
  for (const Range& range : saved.mapped) {
    if (range.address < std::exchange(end, range.end()) || !saved.reservation.Holds(range)) {
      return absl::InvalidArgumentError(
          "the ranges to restore must be in order, apart, and inside their reservation");
    }
  }
  if (saved.mapped.empty()) return absl::InvalidArgumentError("there is no range to restore");
  if (whole(saved.reservation) && std::ranges::all_of(saved.mapped, whole)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the ranges to restore are not made of whole pages; the setting page_size is ", unit));
}

}  // namespace

// It looks in both backings and size classes: the address may be from another process, or from a
// request that was served in a neighbouring arena.
Span* FixedAddresses::SpanHolding(const LaneKey& asker, Range range) {
  Span* found = nullptr;
  lanes.ForEachArena([&](Arena& arena) {
    const LaneKey& key = arena.lane().key;
    if (key.pool != asker.pool || key.stream != asker.stream) return;
    if (arena.spans().empty() || range.address < arena.spans().begin()->first) return;
    if (Span& span = arena.SpanAt(range.address); span.range.Holds(range)) found = &span;
  });
  return found;
}

// Puts pages at home under all of `range`: new ones while there is room.
absl::Status FixedAddresses::Populate(Span& span, Range range, bool may_wait, bool may_move) {
  const Address base = span.range.address;
  const Address start = base + RoundDown(range.address - base, pages.unit());
  Window window = {&span, {start, base + RoundUp(range.end() - base, pages.unit()) - start}};
  const auto all_at_home = [&] {
    return std::ranges::all_of(pages.mappings().Over(window.range), &Mapping::IsHome);
  };
  if (!all_at_home()) {
    // Safety rules 3 and 5: the aliases in the way are unmapped.
    if (!may_wait) {
      return absl::FailedPreconditionError(
          "the pages at that address have moved, and cannot be replaced during a graph capture");
    }
    GLASSHEAP_TRY(fence.Wait());
    GLASSHEAP_TRY(pages.UnmapAliasesOver(window.range));
    if (!all_at_home()) {
      return absl::InternalError("CUDA error: the driver keeps refusing to undo a mapping");
    }
  }
  GLASSHEAP_ASSIGN(const Room room, limits.Measure(ledger.reserved()));
  const uint64_t most = std::max<int64_t>(room.hard, 0);
  const PageSizes sizes = growth.SizesFor(*span.arena, range.size, room);
  FillPlan plan = PlanFill(pages.mappings(), window, {.sizes = sizes});
  if (plan.created > most && may_move) {
    window.empty = plan.created;
    plan = PlanFill(pages.mappings(), window, {growth.DonorsFor(window), 0, sizes});
  }
  if (plan.created > most) {
    return absl::ResourceExhaustedError(absl::StrCat("there is no room for ", range.size,
                                                     " bytes at 0x", absl::Hex(range.address)));
  }
  return pages.Fill(span, std::move(plan.placements), false);
}

absl::Status FixedAddresses::AllocateAt(const Request& request, Address address) {
  const auto refusal = [&] {
    return absl::FailedPreconditionError(absl::StrCat("this stream and pool have no free block of ",
                                                      request.bytes, " bytes at 0x",
                                                      absl::Hex(address)));
  };
  const Locked locked(lock);
  if (request.bytes - 1 >= kLargestRequest || address % kBlockAlignment != 0 || !device.used()) {
    return refusal();
  }
  blocks.CollectPending();
  // The address may be in quarantine.
  if (policy.check && device.MayWaitOn(request.stream).value_or(false)) GLASSHEAP_TRY(fence.Wait());
  GLASSHEAP_ASSIGN(const Lane* lane, router_.Route(request.stream));
  const Range range = {address, policy.BlockSize(request.bytes)};
  Span* span = SpanHolding(lane->key, range);
  if (span == nullptr) return refusal();
  Arena& arena = *span->arena;
  if (!IsCached(arena, range)) {
    // Its pages may have moved since the block was freed, which the caller cannot know.
    if (IsInUse(*span, range)) return refusal();
    GLASSHEAP_ASSIGN(const bool may_wait, device.MayWaitOn(request.stream));
    // Safety rules 1 and 5.
    GLASSHEAP_TRY(Populate(*span, range, may_wait, may_wait && lane->pool == nullptr));
  }
  Block* block = nullptr;
  arena.CarveEach(
      {&range, 1}, [](const Block&) {}, [&](Block* carved) { block = carved; });
  blocks.IssueInFull(arena, block, request);
  return absl::OkStatus();
}

absl::Status FixedAddresses::RestorePages(const SavedPages& saved) {
  std::vector<ForeignSegment> dropped;  // Safety rule 6: destroyed after the lock is released.
  const Locked locked(lock);
  device.MarkUsed();
  const Pool* pool = nullptr;
  if (saved.pool != kDefaultPool) {
    GLASSHEAP_ASSIGN(pool, pools_.Find(saved.pool));
    if (pool->users == 0 || pool->source != nullptr) {
      return absl::FailedPreconditionError(
          "pages cannot be restored into a pool that was released, or has its own allocator");
    }
  }
  GLASSHEAP_ASSIGN(const bool may_wait, device.MayWaitOn(saved.stream));
  if (!may_wait) {
    return absl::FailedPreconditionError("pages cannot be restored during a graph capture");
  }
  GLASSHEAP_ASSIGN(const Backing backing, router_.DefaultBacking(saved.stream));
  if (backing != Backing::kPages) {
    return absl::FailedPreconditionError(
        "restoring addresses needs pages, so neither backing=segments nor "
        "expandable_segments:False may be set");
  }
  GLASSHEAP_TRY(CheckLayout(saved, pages.unit()));

  Lane& lane = lanes.Get({saved.pool, StreamKey::OnThisThread(saved.stream), backing}, pool);
  GLASSHEAP_ASSIGN(Span * span,
                   reservations.ReserveAt(lane.arenas[saved.size_class], saved.reservation));
  absl::Status status;
  for (const Range& range : saved.mapped) {
    if (status.ok()) status = Populate(*span, range, true, false);
  }
  if (status.ok()) {
    if (pool != nullptr) pools_.MarkKnownToGraph(pool->id);  // Safety rule 1.
    return status;
  }
  // No work has touched these pages, so they need no fence.
  std::vector<Page*> made;
  for (const Mapping& mapping : pages.mappings().Over(span->range)) {
    if (mapping.IsHome()) made.push_back(mapping.page);
  }
  pages.Release(made).IgnoreError();
  spare.Prune(dropped).IgnoreError();
  return status;
}

}  // namespace glassheap
