#include "hooks/watch/paced_snapshots.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "absl/cleanup/cleanup.h"

namespace glassheap {
namespace {

// A snapshot may hold up the job for as long as it takes. The pause after it is this many times as
// long, so the three kinds that can be asked for together take under 1% of the job's time.
constexpr int kPauseFactor = 400;
constexpr std::chrono::milliseconds kShortestPause(200);
constexpr std::chrono::seconds kLongestWaitAtExit(10);

constinit std::atomic<int> under_way = 0;
constinit std::atomic<bool> exiting = false;
constinit pid_t own_process = 0;

void AwaitSnapshots() {
  exiting = true;
  if (getpid() != own_process) return;  // A forked child has the count, but not the threads.
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitAtExit;
  while (under_way != 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

void EndSnapshotsAtExit() {
  own_process = getpid();
  (void)std::atexit(AwaitSnapshots);
}

std::optional<Snapshot> SnapshotUnlessExiting(Snapshot (*take)()) {
  ++under_way;
  const absl::Cleanup done = [] { --under_way; };
  if (exiting) return std::nullopt;
  return take();
}

std::optional<Snapshot> PacedSnapshots::TakeIfDue() {
  const Clock::time_point start = Clock::now();
  if (start < due_) return std::nullopt;
  std::optional<Snapshot> snapshot = SnapshotUnlessExiting(take_);
  const Clock::time_point end = Clock::now();
  // One slow snapshot is forgiven: the first reads symbols, and any may wait for the GIL.
  const Clock::duration cost = std::min(end - start, last_cost_);
  last_cost_ = end - start;
  due_ = end + std::max<Clock::duration>(kPauseFactor * cost, kShortestPause);
  return snapshot;
}

}  // namespace glassheap
