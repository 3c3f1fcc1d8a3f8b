#include "allocator/heap/device_heap.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "allocator/base/status_macros.h"

namespace glassheap {
namespace {

bool LacksMemory(const absl::Status& status) {
  return absl::IsResourceExhausted(status) && !IsRefusal(status);
}

}  // namespace

DeviceHeap::DeviceHeap(int device, Driver& driver, CaptureMonitor& captures,
                       const HeapCallbacks& callbacks, HeapPolicy policy)
    : callbacks_(callbacks),
      ledger_(device),
      policy_(std::move(policy)),
      device_(device, driver, captures),
      limits_(device_, policy_),
      pools_(device),
      lanes_(ledger_.split_runs()),
      pages_(device_, ledger_),
      blocks_(device_, ledger_, policy_,
              {std::bind_front(&PageTable::ReturnLent, &pages_),
               std::bind_front(&Spill::Release, &spill_),
               std::bind_front(&Checker::Quarantine, &checker_)}),
      reservations_(device_, pages_),
      growth_(device_, ledger_, policy_, limits_, pages_, reservations_),
      segments_(ledger_, policy_),
      checker_(device_, lanes_, blocks_),
      imports_(lock_, device_),
      fence_(device_, ledger_, blocks_, checker_, imports_),
      spare_(device_, ledger_, lanes_, pools_, pages_, reservations_, segments_),
      router_(device_, ledger_, policy_, callbacks, lanes_, pools_, pages_),
      ladder_(LadderParts()),
      spill_(device_, policy_, limits_, ledger_, lanes_, segments_),
      reader_(lock_, device_, ledger_, limits_, pools_, pages_, lanes_, blocks_, spill_, checker_),
      pool_control_(lock_, device_, lanes_, pools_, blocks_, fence_),
      sharing_(lock_, device_, blocks_, pages_, imports_, fence_),
      fixed_(LadderParts(), pools_, router_),
      check_control_(lock_, checker_) {}

ReclaimLadder::Parts DeviceHeap::LadderParts() {
  return {lock_,   device_, ledger_,       policy_, callbacks_, limits_, lanes_,
          blocks_, pages_,  reservations_, growth_, segments_,  spare_,  fence_};
}

DeviceHeap::~DeviceHeap() {
  if (!used()) return;
  for (const SegmentRecord& segment : reader_.Snapshot().segments) {
    for (const BlockRecord& block : segment.blocks) {
      if (block.state == BlockState::kLive) Free(block.address);
    }
  }
  {
    const Locked locked(lock_);
    pools_.ReleaseAll();
  }
  EmptyCache().IgnoreError();
}

absl::StatusOr<Address> DeviceHeap::Allocate(const Request& request, FailedRequest* failure) {
  if (request.bytes == 0) return absl::InvalidArgumentError("a block cannot be empty");
  if (const Address hit = TryAllocate(request)) return hit;
  const Locked locked(lock_);
  device_.MarkUsed();
  if (device_.abandoned()) return absl::FailedPreconditionError("a forked child cannot use CUDA");
  PoolId pool = kDefaultPool;
  absl::StatusOr<Fit> fit = FindFit(request, pool);
  if (LacksMemory(fit.status())) fit = AfterLadder(request, pool);
  if (absl::IsResourceExhausted(fit.status())) {
    ledger_.CountOom();
    if (failure != nullptr) {
      *failure = {device_.index(), request.bytes,          request.stream, pool,
                  request.site,    IsRefusal(fit.status())};
    }
  }
  GLASSHEAP_TRY(fit.status());
  return Issue(request, pool, *fit);
}

uint64_t DeviceHeap::GuardFor(PoolId pool) const {
  return policy_.check && pool == kDefaultPool ? kGuardBytes : 0;
}

absl::StatusOr<Fit> DeviceHeap::FindFit(const Request& request, PoolId& pool) {
  if (request.bytes > kLargestRequest) return NoRoom();
  GLASSHEAP_ASSIGN(Lane * lane, router_.Route(request.stream));
  pool = lane->key.pool;
  const uint64_t guard = GuardFor(pool);
  if (guard != 0) GLASSHEAP_TRY(checker_.BeforeRequest(request.stream));
  return ladder_.Serve(*lane, policy_.BlockSize(request.bytes) + guard);
}

// The program may free memory, as often as that helps. After that the request may spill.
absl::StatusOr<Fit> DeviceHeap::AfterLadder(const Request& request, PoolId& pool) {
  const int device = device_.index();
  const auto lacking = [&] { return Lacking(request.bytes); };
  while (callbacks_.pressure && device_.MayWaitOn(request.stream).value_or(false) &&
         RunUnlocked(lock_, [&] { return callbacks_.pressure(device, lacking); })) {
    absl::StatusOr<Fit> fit = FindFit(request, pool);
    if (!LacksMemory(fit.status())) return fit;
  }
  const FailedRequest failure = {device, request.bytes, request.stream, pool, request.site};
  const auto host_allows = [&] { return !callbacks_.may_spill || callbacks_.may_spill(failure); };
  // It is asked again, since others may have spilled, or begun a capture, meanwhile.
  const bool spills = spill_.Accepts(request, pool) && RunUnlocked(lock_, host_allows) &&
                      spill_.Accepts(request, pool);
  return spills ? spill_.Serve(request) : NoRoom();
}

uint64_t DeviceHeap::Lacking(uint64_t bytes) {
  const Locked locked(lock_);
  const absl::StatusOr<Room> room = limits_.Measure(ledger_.reserved());
  // A callback may also free what other libraries hold, so only the device's size rules it out.
  if (!room.ok() || bytes > limits_.cap().value_or(room->device_total)) return 0;
  const uint64_t idle =
      BytesOf(spare_.ForEmptying(kDefaultPool)) + ledger_.active() - ledger_.live();
  const int64_t lacking =
      static_cast<int64_t>(LeastSegmentSize(bytes)) - static_cast<int64_t>(idle) - room->hard;
  return std::max<int64_t>(lacking, kBlockAlignment);
}

absl::StatusOr<Address> DeviceHeap::Issue(const Request& request, PoolId pool, const Fit& fit) {
  const uint64_t guard = fit.arena->lane().key.backing == Backing::kHost ? 0 : GuardFor(pool);
  Block* block = fit.arena->Carve(fit.run, fit.size - guard);
  blocks_.IssueInFull(*fit.arena, block, request, fit.on_lent_pages);
  growth_.NotePeak();
  ledger_.SampleCache([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_) {
    return BytesOf(spare_.ForRequest(fit.arena->lane()));
  });
  const Address address = block->address;
  const absl::Status status =
      (block->marks & kChecked) != 0 ? checker_.Arm(block) : absl::OkStatus();
  if (status.ok()) return address;
  blocks_.Free(address);
  // Whatever the driver said, the device has the memory.
  return absl::IsResourceExhausted(status) ? absl::InternalError(status.message()) : status;
}

absl::Status DeviceHeap::EmptyCache(PoolId pool, StreamId stream) {
  std::vector<ForeignSegment> foreign;
  std::optional<CaptureMonitor::Delay> delay;
  absl::Status status;
  {
    const Locked locked(lock_);
    if (!device_.MayWait()) return absl::OkStatus();
    ledger_.Announce(
        {.kind = HeapEvent::Kind::kCacheEmptied, .device = device_.index(), .pool = pool});
    status = ReleaseCache(pool, stream, foreign);
    if (!foreign.empty()) delay.emplace(device_.captures());
  }
  status.Update(ReturnForeignSegments(std::move(foreign)));
  return status;
}

absl::Status DeviceHeap::ReleaseCache(PoolId pool, StreamId stream,
                                      std::vector<ForeignSegment>& foreign) {
  const bool everything = pool == kDefaultPool;
  absl::Status status;
  if ((everything && pages_.aliases() != 0) || fence_.has_work() ||
      !spare_.ForEmptying(pool).empty()) {
    GLASSHEAP_ASSIGN(const bool may_wait, device_.MayWaitOn(stream));
    if (!may_wait) return absl::OkStatus();
    GLASSHEAP_TRY(fence_.Wait());
    status = spare_.Release(spare_.ForEmptying(pool), UINT64_MAX, foreign);
    if (everything) status.Update(pages_.UnmapOldAliases());
  } else {
    ledger_.CountSparedFence();
  }
  status.Update(spare_.Prune(foreign));
  if (everything) {
    growth_.CacheEmptied();
    ladder_.CacheEmptied();
  }
  return status;
}

void DeviceHeap::SetPolicy(const HeapPolicy& policy) {
  const Locked locked(lock_);
  policy_ = policy;
  lanes_.ClearHot();
}

void DeviceHeap::SetCap(std::optional<uint64_t> cap, SiteId site) {
  const Locked locked(lock_);
  limits_.SetCap(cap, site);
}

std::optional<uint64_t> DeviceHeap::cap() {
  const Locked locked(lock_);
  return limits_.cap();
}

bool DeviceHeap::WantsPages() {
  const Locked locked(lock_);
  return router_.wants_pages();
}

void DeviceHeap::ResetPeaks() {
  const Locked locked(lock_);
  ledger_.ResetPeaks();
}

void DeviceHeap::ResetTotals() {
  const Locked locked(lock_);
  ledger_.ResetTotals();
}

void DeviceHeap::AddObserver(HeapObserver* observer) {
  const Locked locked(lock_);
  ledger_.AddObserver(observer);
  lanes_.ClearHot();
}

void DeviceHeap::RemoveObserver(HeapObserver* observer) {
  const Locked locked(lock_);
  ledger_.RemoveObserver(observer);
}

void DeviceHeap::NoteCapture() {
  const Locked locked(lock_);
  pages_.NoteCapture(lanes_);
  for (const auto& [id, pool] : pools_.all()) {
    if (lanes_.AnyOf(id)) pools_.MarkKnownToGraph(id);
  }
}

void DeviceHeap::CollectPending() {
  const Locked locked(lock_);
  blocks_.CollectPending();
}

void DeviceHeap::Abandon() {
  device_.Abandon();
  pages_.AbandonAfterFork();
  lanes_.ClearHot();
  ledger_.RemoveAllObservers();
}

}  // namespace glassheap
