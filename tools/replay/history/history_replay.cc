#include "tools/replay/history/history_replay.h"

#include <algorithm>
#include <span>

#include "allocator/base/status_macros.h"
#include "tools/readers/trace/snapshot_trace.h"
#include "tools/replay/capacity.h"
#include "tools/replay/heap/heap_trial.h"

namespace glassheap {
namespace {

using Kind = HistoryEvent::Kind;

constexpr uint64_t kLargestFloor = kTiB;  // The heap keeps a record of every page.

// Replays the history up to a request that failed, and then that request.
absl::Status RetryLastRequest(std::span<const HistoryEvent> events, uint64_t capacity) {
  std::vector<HistoryEvent> retried(events.begin(), events.end());
  retried.back().kind = Kind::kAllocated;
  retried.back().address = UINT64_MAX;  // No other block's.
  if (retried.back().size > capacity) return absl::ResourceExhaustedError("larger than the device");
  GLASSHEAP_ASSIGN(const DeviceTrace trace, TraceOfEvents(retried));
  return ReplayOnHeap(trace, capacity).status();
}

// The figures are comparable with PyTorch's peak, because both leave out refused requests.
absl::Status AddGlassheapsFigures(std::span<const HistoryEvent> events, HistoryReplay& replay) {
  if (replay.floor > kLargestFloor) return absl::OutOfRangeError("too large");
  if (replay.floor == 0) {
    replay.glassheap_needed = replay.glassheap_peak_reserved = 0;
    return absl::OkStatus();
  }
  GLASSHEAP_ASSIGN(const DeviceTrace trace, TraceOfEvents(events));
  const uint64_t roomy = RoomyCapacity(trace.floor);
  GLASSHEAP_ASSIGN(replay.glassheap_peak_reserved, ReplayOnHeap(trace, roomy));
  const auto fits = [&](uint64_t capacity) { return ReplayOnHeap(trace, capacity).ok(); };
  GLASSHEAP_ASSIGN(replay.glassheap_needed, SmallestCapacity(trace.floor, roomy, fits));
  return absl::OkStatus();
}

RecordedFailure FailureAt(std::span<const HistoryEvent> events, const Snapshot& snapshot) {
  HistoryTotals totals;
  for (const HistoryEvent& event : events) totals.Add(event);
  const HistoryEvent& failed = events.back();
  const uint64_t live = totals.live + totals.pending;
  RecordedFailure failure = {.bytes = failed.size,
                             .where = WhereOf(snapshot, failed.site),
                             .live = live,
                             .cached = totals.reserved - std::min(totals.reserved, live),
                             .free = failed.address};
  const absl::Status status = RetryLastRequest(events, live + failure.cached + failure.free);
  if (status.ok() || absl::IsResourceExhausted(status)) failure.served = status.ok();
  return failure;
}

HistoryReplay ReplayHistory(const DeviceHistory& history, const Snapshot& snapshot) {
  HistoryReplay replay = {.device = history.device,
                          .allocations = history.recorded_allocations,
                          .began_mid_run = history.first_recorded > 0};
  const std::span<const HistoryEvent> events = history.events;
  HistoryTotals totals;
  size_t failure_end = 0;
  for (size_t i = 0; i < events.size(); ++i) {
    totals.Add(events[i]);
    replay.floor = std::max(replay.floor, totals.requested);
    replay.peak_reserved = std::max({replay.peak_reserved, totals.reserved, totals.live});
    if (events[i].kind == Kind::kOutOfMemory) failure_end = i + 1;
  }
  if (failure_end > 0) replay.failure = FailureAt(events.first(failure_end), snapshot);
  AddGlassheapsFigures(events, replay).IgnoreError();  // They are then absent.
  return replay;
}

}  // namespace

std::vector<HistoryReplay> ReplayHistories(const PyTorchSnapshot& file) {
  std::vector<HistoryReplay> replays;
  replays.reserve(file.histories.size());
  for (const DeviceHistory& history : file.histories) {
    replays.push_back(ReplayHistory(history, file.snapshot));
  }
  return replays;
}

}  // namespace glassheap
