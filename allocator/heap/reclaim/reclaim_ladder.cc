#include "allocator/heap/reclaim/reclaim_ladder.h"

#include <algorithm>
#include <climits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/status_macros.h"
#include "allocator/heap/pages/page_probe.h"

namespace glassheap {
namespace {

// A fence is dear, so one that takes other lanes' memory takes this part of the device beyond the
// need of the moment.
constexpr uint64_t kReleaseAheadShare = 16;
// The driver needs memory for its page tables, so a refusal on a device with less than this part
// free may be about memory after all.
constexpr uint64_t kDriverShare = 1024;

bool NoRoomYet(const absl::Status& status) { return absl::IsResourceExhausted(status); }

}  // namespace

// One request's way up the ladder. Its lane is pinned meanwhile. Each rung is OK if it has set
// fit_, and kResourceExhausted to go on to the next.
class ReclaimLadder::Climb : private Parts {
 public:
  Climb(const Parts& parts, Lane& lane, uint64_t size) : Parts(parts), asked_(lane), size_(size) {
    ++asked_.pins;
  }
  ~Climb() { --asked_.pins; }
  Climb(const Climb&) = delete;
  Climb& operator=(const Climb&) = delete;

  // Climbs in the request's own lane, or in the one beside it that has another backing.
  absl::Status WithBacking(Backing backing) {
    Lane& lane = lanes.Get({asked_.key.pool, asked_.key.stream, backing}, asked_.pool);
    ++lane.pins;
    const absl::Cleanup unpin = [&] { --lane.pins; };
    arena_ = &lane.arenas[ClassOf(size_)];
    absl::Status status = WithoutWaiting();
    if (NoRoomYet(status)) status = AfterUnmappingAliases(IsRefusal(status));
    if (IsRefusal(status) && DeviceHasRoom()) return status;
    for (const auto* callback : {&callbacks.free_memory, &callbacks.last_resort}) {
      if (NoRoomYet(status)) status = AfterCallback(*callback);
      if (NoRoomYet(status)) status = AfterPendingFrees();
      if (NoRoomYet(status)) status = AfterRelease(false);
      // The device may have less room than it said, or another process may have taken some.
      if (NoRoomYet(status)) status = AfterRelease(true);
      if (IsRefusal(status)) status = AfterUnmappingAliases(true);
      if (IsRefusal(status)) return status;
      if (NoRoomYet(status)) status = Borrow();
      if (!callbacks.last_resort) break;
    }
    return status;
  }

  bool FitsInOwnLane() { return Take(FitIn(asked_.arenas[ClassOf(size_)], false)).ok(); }

  // After every rung has failed: whether that was for lack of mappings alone.
  bool LacksOnlyMappings(bool refused) {
    if (asked_.pool != nullptr && asked_.pool->source != nullptr) return false;
    if (!DeviceHasRoom()) return false;
    // A segment's refusal does not say what is lacking.
    return refused || (MayWait().value_or(false) && IsRefusal(ProbePages(device).status()));
  }

  // Whether a refusal shows that mappings will go on lacking. On a full device it may be about
  // memory, and during a capture the aliases could not make way.
  bool RefusalIsLasting() const { return DeviceHasRoom() && MayWait().value_or(false); }

  void CountRetry() {
    if (!std::exchange(counted_retry_, true)) ledger.CountRetry();
  }

  const Fit& fit() const { return fit_; }

 private:
  bool DeviceHasRoom() const {
    const absl::StatusOr<Room> room = limits.Measure(ledger.reserved());
    return room.ok() && std::cmp_greater_equal(room->hard, LeastSegmentSize(size_) +
                                                               room->device_total / kDriverShare);
  }

  absl::Status WithoutWaiting() {
    if (Search().ok()) return absl::OkStatus();
    // Asked at each miss, so that a capture's end is seen while its stream still exists.
    if (device.MayWait() && blocks.pending() != 0) {
      blocks.CollectPending();
      if (Search().ok()) return absl::OkStatus();
    }
    if (arena_->has_segments()) return GrowWithSegment(true);
    GLASSHEAP_ASSIGN(const bool lent, growth.Grow(*arena_, size_));
    GLASSHEAP_TRY(Search());
    fit_.on_lent_pages = lent;
    return absl::OkStatus();
  }

  // This is upkeep, which tools must not take for thrashing, so it counts no retry.
  absl::Status AfterUnmappingAliases(bool refused) {
    const uint64_t count = refused ? pages.aliases() : growth.SurplusAliases();
    if (!refused && (count == 0 || arena_->has_segments())) return NoRoom();
    GLASSHEAP_ASSIGN(const bool may_wait, MayWait());
    if (may_wait && count != 0) {
      GLASSHEAP_TRY(fence.Wait());
      GLASSHEAP_TRY(pages.UnmapOldAliases(count));
    }
    return WithoutWaiting();
  }

  absl::Status AfterCallback(const std::function<void()>& callback) {
    if (!callback) return NoRoom();
    Unlocked(callback);
    return WithoutWaiting();
  }

  absl::Status AfterPendingFrees() {
    if (!fence.has_work()) return NoRoom();
    GLASSHEAP_ASSIGN(const bool may_wait, MayWait());
    if (!may_wait) return NoRoom();
    GLASSHEAP_TRY(WaitAsRetry());
    return WithoutWaiting();
  }

  absl::Status AfterRelease(bool everything) {
    GLASSHEAP_ASSIGN(const bool may_wait, MayWait());
    // The capture may have begun only after an earlier round of this rung made room.
    if (!may_wait) return arena_->has_segments() ? GrowWithSegment(false) : WithoutWaiting();
    // A fence completes pending frees and undoes half-made mappings, which would outdate the plan.
    if (fence.has_work()) {
      GLASSHEAP_TRY(WaitAsRetry());
      if (Search().ok()) return absl::OkStatus();
    }
    GLASSHEAP_ASSIGN(const Room room, limits.Measure(ledger.reserved()));
    if (size_ > room.device_total + ledger.reserved()) return NoRoom();
    return arena_->has_segments() ? ReleaseForSegment(room, everything)
                                  : ReleaseForPages(room, everything);
  }

  absl::Status ReleaseForSegment(const Room& room, bool everything) {
    std::vector<Spare> spares = spare.ForRequest(arena_->lane());
    const uint64_t needed = LeastSegmentSize(size_);
    GLASSHEAP_TRY(WaitIfItCanFit(room, needed, BytesOf(spares)));
    // The segment may have been refused for lack of mappings.
    if (everything) GLASSHEAP_TRY(pages.UnmapOldAliases());
    const uint64_t wanted = everything ? UINT64_MAX : BytesToRelease(room, needed, spares);
    GLASSHEAP_ASSIGN(const bool outdated, Release(std::move(spares), wanted));
    return outdated ? SearchOrReleaseAgain(everything) : GrowWithSegment(false);
  }

  // Releasing everything includes the window's own idle pages. All that it needs is then made to
  // measure, so the sizes of old pages never cause an OOM.
  absl::Status ReleaseForPages(const Room& room, bool everything) {
    std::vector<Spare> spares = spare.ForRequest(arena_->lane());
    const WindowSearch search = {size_, pages.unit(), AliasUse::kUnmap};
    GLASSHEAP_ASSIGN(Window window, reservations.FindOrMakeWindow(*arena_, search));
    window.spare = 0;
    GLASSHEAP_TRY(WaitIfItCanFit(room, window.unshared, BytesOf(spares)));
    GLASSHEAP_TRY(pages.UnmapAliasesOver(window.range));
    const PageSizes sizes = growth.SizesFor(*arena_, size_, room);
    std::vector<Page*> donors;
    uint64_t wanted = UINT64_MAX;
    if (!everything) {
      donors = growth.DonorsFor(window);
      const uint64_t needed = KeepForWindow(window, donors, sizes, spares);
      wanted = BytesToRelease(room, needed, spares);
    }
    GLASSHEAP_ASSIGN(const bool outdated, Release(std::move(spares), wanted));
    if (outdated) return SearchOrReleaseAgain(everything);
    FillPlan plan = PlanFill(pages.mappings(), window, {donors, 0, sizes});
    if (!limits.UnderCap(ledger.reserved() + plan.created)) return NoRoom();
    GLASSHEAP_TRY(pages.Fill(*window.span, std::move(plan.placements), false));
    return Search();
  }

  // True if it had to let go of the lock, which outdates the fence and any plan.
  absl::StatusOr<bool> Release(std::vector<Spare> spares, uint64_t wanted) {
    std::vector<ForeignSegment> foreign;
    absl::Status status = spare.Release(std::move(spares), wanted, foreign);
    status.Update(spare.Prune(foreign));
    const bool unlocks = !foreign.empty();
    if (unlocks) {
      const CaptureMonitor::Delay delay(device.captures());
      status.Update(Unlocked([&] { return ReturnForeignSegments(std::move(foreign)); }));
    }
    GLASSHEAP_TRY(status);
    return unlocks;
  }

  absl::Status SearchOrReleaseAgain(bool everything) {
    return Search().ok() ? absl::OkStatus() : AfterRelease(everything);
  }

  // Leaves in `donors` those that the window takes, and in `spares` what it does not. Gives the
  // bytes that it needs besides.
  uint64_t KeepForWindow(const Window& window, std::vector<Page*>& donors, const PageSizes& sizes,
                         std::vector<Spare>& spares) {
    const FillPlan plan = PlanFill(pages.mappings(), window, {donors, 0, sizes});
    donors.clear();
    for (const Placement& placement : plan.placements) {
      if (placement.page != nullptr) donors.push_back(placement.page);
    }
    const absl::flat_hash_set<const Page*> taken(donors.begin(), donors.end());
    std::erase_if(spares, [&](const Spare& candidate) {
      const Page* page = candidate.page;
      return page != nullptr && (taken.contains(page) || window.range.Overlaps(page->AtHome()));
    });
    return plan.created;
  }

  static uint64_t BytesToRelease(const Room& room, uint64_t needed, std::span<const Spare> spares) {
    const int64_t must = static_cast<int64_t>(needed) - room.soft;
    const int64_t ahead =
        static_cast<int64_t>(needed + room.device_total / kReleaseAheadShare) - room.comfortable;
    const auto of_others = static_cast<int64_t>(BytesOf(spares, Spare::kOtherLane));
    return std::max({must, std::min(ahead, of_others), int64_t{0}});
  }

  // The free ends of busy pages and segments, wherever this stream may use them without a wait.
  absl::Status Borrow() {
    const LaneKey& own = asked_.key;
    std::optional<Fit> found;
    lanes.ForEachArena([&](Arena& arena) {
      const Lane& lane = arena.lane();
      const bool lent = asked_.pool == nullptr && lane.pool != nullptr && lane.pool->use_on_oom;
      // Whoever asks for segments needs them: pages cannot be registered or shared the old way.
      const bool backing_serves = arena.has_segments() || own.backing == Backing::kPages;
      if (found || lane.key.stream != own.stream || !backing_serves) return;
      if (lane.key.pool == own.pool || lent) found = FitIn(arena, true);
    });
    return Take(found);
  }

  absl::Status GrowWithSegment(bool ask_room) {
    const Pool* pool = asked_.pool;
    const std::shared_ptr<SegmentSource> source = pool != nullptr ? pool->source : nullptr;
    const uint64_t least = LeastSegmentSize(size_);
    const uint64_t usual = segments.UsualSize(size_);
    // A pool's own allocator may not draw on the device at all.
    if (ask_room && policy.soft_limit > 0 && source == nullptr) {
      GLASSHEAP_ASSIGN(const Room room, limits.Measure(ledger.reserved()));
      if (std::cmp_greater(usual, room.soft) && !spare.ForRequest(arena_->lane()).empty()) {
        // Tools take a retry for thrashing, and keeping to a soft limit is not that.
        counted_retry_ = counted_retry_ || std::cmp_less_equal(usual, room.hard);
        return NoRoom();
      }
    }
    for (uint64_t length = usual;; length = least) {
      absl::StatusOr<Address> address = NoRoom();
      if (limits.UnderCap(ledger.reserved() + length)) {
        const StreamId stream = asked_.key.stream.handle;
        address = source != nullptr ? Unlocked([&] { return source->Allocate(length, stream); })
                                    : device.driver().AllocateSegment(device.index(), length);
      }
      if (address.ok()) {
        const Span& segment = segments.Adopt(*arena_, {*address, length});
        const bool whole = (pool != nullptr && pool->no_split) || size_ >= policy.oversize;
        return Take(Fit{arena_, segment.edge.next, whole ? length : size_});
      }
      if (!NoRoomYet(address.status()) || length == least) return address.status();
    }
  }

  // A hopeless request leaves the cache, and what it says about sites, as it was.
  absl::Status WaitIfItCanFit(const Room& room, uint64_t needed, uint64_t spare_bytes) {
    const int64_t rest = static_cast<int64_t>(needed) - static_cast<int64_t>(spare_bytes);
    if (rest > room.under_cap) return NoRoom();
    if (rest > room.hard) {
      // Where the device shares memory with the host, more can be had than it calls free. One plain
      // allocation finds that out, and elsewhere fails at once.
      GLASSHEAP_ASSIGN(const Address trial, device.driver().AllocateSegment(device.index(), rest));
      GLASSHEAP_TRY(device.GiveBack([&device = device, trial] {
        return device.driver().FreeSegment(device.index(), trial);
      }));
    }
    return WaitAsRetry();
  }

  absl::Status Search() { return Take(FitIn(*arena_, false)); }

  absl::Status Take(const std::optional<Fit>& fit) {
    if (!fit) return NoRoom();
    fit_ = *fit;
    return absl::OkStatus();
  }

  std::optional<Fit> FitIn(Arena& arena, bool may_split_oversize) const {
    Block* run = arena.bins().Find(size_, INT_MAX);
    if (run == nullptr) return std::nullopt;
    const uint64_t padding = run->run_size() - size_;
    const Pool* pool = arena.lane().pool;
    bool whole = pool != nullptr && pool->no_split;
    if (arena.has_segments() && run->run_size() >= policy.oversize && !may_split_oversize) {
      if (size_ < policy.oversize || padding >= policy.oversize_padding) return std::nullopt;
      whole = true;
    }
    if (whole && padding >= kLargestPadding) return std::nullopt;
    return Fit{&arena, run, whole ? run->run_size() : size_};
  }

  absl::StatusOr<bool> MayWait() const { return device.MayWaitOn(asked_.key.stream.handle); }

  absl::Status WaitAsRetry() {
    CountRetry();
    return fence.Wait();
  }

  template <typename Function>
  std::invoke_result_t<Function> Unlocked(Function function) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    return RunUnlocked(lock, function);
  }

  Lane& asked_;
  const uint64_t size_;
  Arena* arena_ = nullptr;  // Of the lane being climbed in.
  Fit fit_;
  bool counted_retry_ = false;
};

// A segment takes one mapping however long it is, so segments stand in for pages that the driver
// refuses to map. They then come first, since each refusal wastes many calls.
absl::StatusOr<Fit> ReclaimLadder::Serve(Lane& lane, uint64_t size) {
  Climb climb(parts_, lane, size);
  if (climb.FitsInOwnLane()) return climb.fit();
  const bool segments_first = short_of_mappings_ || lane.key.backing == Backing::kSegments;
  absl::Status status = segments_first ? climb.WithBacking(Backing::kSegments) : NoRoom();
  bool refused = false;
  if (NoRoomYet(status) && lane.key.backing == Backing::kPages) {
    status = climb.WithBacking(Backing::kPages);
    refused = IsRefusal(status);
    short_of_mappings_ = refused && climb.RefusalIsLasting();
    if (refused && !segments_first) {
      status = climb.WithBacking(Backing::kSegments);
      // That climb has released mappings, and pages can use the ends of busy pages besides.
      if (NoRoomYet(status)) status = climb.WithBacking(Backing::kPages);
    }
  }
  if (status.ok()) return climb.fit();
  if (!NoRoomYet(status)) return status;
  climb.CountRetry();
  return climb.LacksOnlyMappings(refused) ? AsRefusal(status) : NoRoom();
}

}  // namespace glassheap
