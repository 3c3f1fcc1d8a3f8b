#include "allocator/heap/check/checker.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <tuple>

#include "allocator/base/status_macros.h"

namespace glassheap {
namespace {

constexpr uint8_t kFill = 0xFF;
constexpr uint64_t kQuarantineShare = 8;
constexpr uint64_t kLargestQuarantine = 512 * kMiB;
constexpr size_t kMostQuarantinedBlocks = 4096;
constexpr uint64_t kBytesPerRead = 4 * kMiB;
constexpr size_t kMostCorruptions = 64;

Range TensorOf(const Block& block) { return {block.address, block.requested()}; }

// A block that was asked for by its address has no guard.
Range GuardOf(const Block& block) {
  const Address start = TensorOf(block).end();
  return {start, block.next->use == Use::kGuard ? block.next->end() - start : 0};
}

StreamKey StreamOf(const Block& block) { return block.in_use.arena->lane().key.stream; }

bool IsIntact(std::span<const uint8_t> bytes) {
  return bytes.front() == kFill &&
         std::memcmp(bytes.data(), bytes.subspan(1).data(), bytes.size() - 1) == 0;
}

}  // namespace

void Checker::NoteFreeSite(Address address, SiteId site) {
  const Block* block = blocks_.Find(address);
  if (block != nullptr && (block->marks & kChecked) != 0) free_sites_[block] = site;
}

absl::Status Checker::BeforeRequest(StreamId stream) {
  GLASSHEAP_ASSIGN(const bool may_wait, device_.MayWaitOn(stream));
  if (!may_wait) return absl::OkStatus();
  const StreamKey key = StreamKey::OnThisThread(stream);
  for (auto held = quarantine_.rbegin(); unfilled_ != 0 && held != quarantine_.rend(); ++held) {
    if (!held->filled && StreamOf(*held->block) == key) FillInOrder(*held);
  }
  if (limit_ == 0) {
    GLASSHEAP_ASSIGN(const uint64_t total, device_.driver().TotalMemory(device_.index()));
    limit_ = std::min(total / kQuarantineShare, kLargestQuarantine);
  }
  const bool full = quarantined_ > limit_ || quarantine_.size() > kMostQuarantinedBlocks;
  // The latest block stays, however large it is.
  if (!full || quarantine_.size() == 1) return absl::OkStatus();
  GLASSHEAP_TRY(device_.Synchronize());
  Shrink(limit_ / 2, 1);
  return absl::OkStatus();
}

absl::Status Checker::Arm(Block* block) {
  Arena& arena = *block->in_use.arena;
  Block* guard = arena.Carve(block->next, kGuardBytes);
  guard->use = Use::kGuard;
  guard->site = block->site;
  absl::Status status =
      device_.driver().FillNow(device_.index(), block->address, block->size + kGuardBytes, kFill);
  if (status.ok()) return status;
  device_.Synchronize().IgnoreError();  // The fill may be under way.
  arena.Release(guard);                 // It would be taken for damaged.
  return status;
}

void Checker::Quarantine(Block* block) {
  const auto site = free_sites_.extract(block);
  Held& held = quarantine_.emplace_back(Held{block, site ? site.mapped() : kUnknownSite});
  quarantined_ += block->size;
  ++unfilled_;
  if (MayFillAtFree(StreamOf(*block).handle)) FillInOrder(held);
}

bool Checker::MayFillAtFree(StreamId own_handle) const {
  const UsedStream own = {device_.index(), own_handle};
  if (!streams_.contains(own) || !device_.MayWait()) return false;
  Driver& driver = device_.driver();
  return std::ranges::all_of(streams_, [&](const UsedStream& stream) {
    return !stream.external && !driver.IsCapturing(stream.device, stream.handle).value_or(true) &&
           (stream == own || driver.IsStreamIdle(stream.device, stream.handle).value_or(false));
  });
}

void Checker::FillInOrder(Held& held) {
  const Range range = TensorOf(*held.block);
  const StreamId stream = StreamOf(*held.block).handle;
  held.filled =
      device_.driver().Fill(device_.index(), range.address, range.size, kFill, stream).ok();
  if (held.filled) --unfilled_;
}

void Checker::Shrink(uint64_t bytes, size_t least_blocks) {
  while (quarantine_.size() > least_blocks &&
         (quarantined_ > bytes || quarantine_.size() > kMostQuarantinedBlocks / 2)) {
    const Held held = quarantine_.front();
    quarantine_.pop_front();
    // A read that fails shows no damage, and a sticky error comes out at the program's next call.
    Verify(held).IgnoreError();
    quarantined_ -= held.block->size;
    if (!held.filled) --unfilled_;
    blocks_.EndQuarantine(held.block);
  }
}

absl::Status Checker::AfterFence() {
  if (quarantine_.empty()) return absl::OkStatus();
  GLASSHEAP_TRY(device_.Synchronize());  // Blocks that the fence completed have just been filled.
  Shrink(0, 0);
  return absl::OkStatus();
}

absl::Status Checker::VerifyAll() {
  if (!device_.MayWait()) {
    return absl::FailedPreconditionError("memory cannot be checked during a graph capture");
  }
  GLASSHEAP_TRY(device_.Synchronize());
  blocks_.CompletePending();
  for (Held& held : quarantine_) {
    if (held.filled) continue;
    const Range range = TensorOf(*held.block);
    GLASSHEAP_TRY(device_.driver().FillNow(device_.index(), range.address, range.size, kFill));
    held.filled = true;
    --unfilled_;
  }
  GLASSHEAP_TRY(device_.Synchronize());  // For the fills of the blocks just completed.
  absl::Status status;
  for (const Held& held : quarantine_) status.Update(Verify(held));
  lanes_.ForEachArena([&](Arena& arena) {
    for (auto& [address, span] : arena.spans()) {
      for (Block* block = span.edge.next; block != &span.edge; block = block->next) {
        if (block->use == Use::kLive) status.Update(Verify({block}));
      }
    }
  });
  return status;
}

absl::Status Checker::Verify(const Held& held) {
  GLASSHEAP_TRY(VerifyRange(held, GuardOf(*held.block), Corruption::Kind::kPastEnd));
  if (!held.filled) return absl::OkStatus();
  return VerifyRange(held, TensorOf(*held.block), Corruption::Kind::kAfterFree);
}

// Damage is filled over, so that it is found once.
absl::Status Checker::VerifyRange(const Held& held, Range range, Corruption::Kind kind) {
  const Block& block = *held.block;
  Corruption found = {kind, block.requested(), 0, 0, block.site, held.freed_at};
  for (Address at = range.address; at < range.end(); at += kBytesPerRead) {
    const uint64_t size = std::min(kBytesPerRead, range.end() - at);
    buffer_.resize(std::max<uint64_t>(buffer_.size(), size));
    const std::span bytes(buffer_.data(), size);
    GLASSHEAP_TRY(device_.driver().Read(device_.index(), at, bytes));
    if (IsIntact(bytes)) continue;
    const auto damaged = [](uint8_t byte) { return byte != kFill; };
    if (found.bytes == 0) {
      found.offset = at - block.address + (std::ranges::find_if(bytes, damaged) - bytes.begin());
    }
    found.bytes += std::ranges::count_if(bytes, damaged);
  }
  if (found.bytes == 0) return absl::OkStatus();
  Note(found);
  return device_.driver().FillNow(device_.index(), range.address, range.size, kFill);
}

void Checker::Note(const Corruption& corruption) {
  if (new_.size() < kMostCorruptions) new_.push_back(corruption);
  const auto cause = [](const Corruption& one) {
    return std::tuple(one.kind, one.allocated_at, one.freed_at);
  };
  const auto known = std::ranges::find(corruptions_, cause(corruption), cause);
  if (known != corruptions_.end()) {
    ++known->blocks;
  } else if (corruptions_.size() < kMostCorruptions) {
    corruptions_.push_back(corruption);
  }
}

}  // namespace glassheap
