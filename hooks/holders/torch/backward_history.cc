#include "hooks/holders/torch/backward_history.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace glassheap {
namespace {

constexpr size_t kMostThreads = 64;

struct ThreadRecord {
  uint64_t thread = 0;
  BackwardWaits waits;
  uint64_t made_at_catch = 0;
};

// Of fixed size, however many threads and passes come and go.
struct History {
  ThreadRecord& RecordOf(uint64_t thread) {
    ThreadRecord& record = threads[thread % threads.size()];
    if (record.thread != thread) record = {.thread = thread};
    return record;
  }

  std::mutex mutex;
  std::array<ThreadRecord, kMostThreads> threads;
  std::array<RetainedRange, 64> retained;
  size_t newest_retained = 0;
};

constinit History history;

}  // namespace

void NoteBackward(NodeNumber node, uint64_t made, int task, bool retains) noexcept {
  thread_local int latest_task = -1;
  thread_local uint64_t known_wait = 0;  // Of that task's thread.
  const bool begins = task != latest_task;
  const uint64_t wait = made - std::min(made, node.sequence);
  // A node that accumulates a gradient has the highest number instead of its own.
  if ((!begins && !retains && wait <= known_wait) || node.sequence == UINT64_MAX) return;
  latest_task = task;
  const std::lock_guard lock(history.mutex);
  BackwardWaits& waits = history.RecordOf(node.thread).waits;
  waits = {std::max(waits.longest_wait, wait), std::max(waits.made_at_backward, made)};
  known_wait = waits.longest_wait;
  if (!retains) return;
  RetainedRange* range = &history.retained[history.newest_retained];
  if (range->thread != node.thread || (begins && !range->Contains(node))) {
    history.newest_retained = (history.newest_retained + 1) % history.retained.size();
    range = &history.retained[history.newest_retained];
    *range = {node.thread, node.sequence, node.sequence};
  }
  range->first = std::min(range->first, node.sequence);
  range->last = std::max(range->last, node.sequence);
}

BackwardWaits BackwardWaitsOf(uint64_t thread) {
  const std::lock_guard lock(history.mutex);
  return history.RecordOf(thread).waits;
}

void NoteCatch(uint64_t thread, uint64_t made) noexcept {
  // In a forked child the lock may never come free.
  const std::unique_lock lock(history.mutex, std::try_to_lock);
  if (lock) history.RecordOf(thread).made_at_catch = made;
}

std::vector<NodeNumber> LatestCatches() {
  std::vector<NodeNumber> catches;
  catches.reserve(kMostThreads);
  const std::lock_guard lock(history.mutex);
  for (const ThreadRecord& record : history.threads) {
    if (record.made_at_catch > 0) catches.push_back({record.thread, record.made_at_catch});
  }
  return catches;
}

std::vector<RetainedRange> RetainedRanges() {
  const std::lock_guard lock(history.mutex);
  std::vector<RetainedRange> ranges(history.retained.begin(), history.retained.end());
  std::erase_if(ranges, [](const RetainedRange& range) { return range.thread == 0; });
  return ranges;
}

}  // namespace glassheap
