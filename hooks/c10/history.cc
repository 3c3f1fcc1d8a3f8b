#include "hooks/c10/history.h"

#include <pthread.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "hooks/c10/errors.h"
#include "hooks/c10/handles.h"
#include "hooks/process/notice.h"

namespace glassheap {
namespace {

using Action = History::Action;
using caching::RecordContext;

struct ThreadState {
  History::Context context;
  History::ThreadNotes notes;
};

thread_local bool under_heap_lock = false;

// Not thread_local: tensors are freed while a thread's own variables are destroyed.
ThreadState& State() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* state) { delete static_cast<ThreadState*>(state); });
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new ThreadState);
  return *static_cast<ThreadState*>(pthread_getspecific(key));
}

std::optional<Action> ActionOf(HeapEvent::Kind kind) {
  switch (kind) {
    case HeapEvent::Kind::kAllocated:
      return Action::ALLOC;
    case HeapEvent::Kind::kFreeRequested:
      return Action::FREE_REQUESTED;
    case HeapEvent::Kind::kFreeCompleted:
      return Action::FREE_COMPLETED;
    case HeapEvent::Kind::kSegmentAllocated:
      return Action::SEGMENT_ALLOC;
    case HeapEvent::Kind::kSegmentFreed:
      return Action::SEGMENT_FREE;
    case HeapEvent::Kind::kPagesMapped:
      return Action::SEGMENT_MAP;
    case HeapEvent::Kind::kPagesUnmapped:
      return Action::SEGMENT_UNMAP;
    case HeapEvent::Kind::kStreamRecorded:
    case HeapEvent::Kind::kCacheEmptied:
      break;
  }
  return std::nullopt;
}

template <typename Entry>
void Append(std::deque<Entry>& entries, Entry entry, size_t limit) {
  entry.time_.t_ = absl::ToUnixMicros(absl::Now());
  entries.push_back(std::move(entry));
  while (entries.size() > std::max<size_t>(limit, 1)) entries.pop_front();
}

}  // namespace

History::Call::Call(const History& history, RecordContext level) {
  const caching::CreateContextFn recorder = history.recorder_.load();
  Context context = recorder != nullptr && history.when_.load() >= level ? recorder() : nullptr;
  outer_ = std::exchange(State().context, std::move(context));
}

History::Call::~Call() { State().context = std::move(outer_); }

History::ThreadNotes& History::Notes() { return State().notes; }

bool History::InTracker() { return under_heap_lock; }

void History::RefuseTrackers() {
  if (under_heap_lock) Throw(absl::FailedPreconditionError("a trace tracker called the allocator"));
}

void History::Configure(Options options, bool clear) {
  const absl::MutexLock lock(&mutex_);
  if (!options.enabled) options.when = RecordContext::NEVER;
  enabled_ = options.enabled;
  recorder_ = options.recorder;
  when_ = options.when;
  if (!options.enabled || clear) {
    traces_.clear();
    annotations_.clear();
  }
  // Nothing would tell these from the next at their addresses.
  if (!options.enabled) {
    absl::erase_if(blocks_, [](const auto& entry) { return entry.second.site == kUnknownSite; });
    segments_.clear();
  }
  options_ = std::move(options);
}

void History::AddTracker(caching::AllocatorTraceTracker tracker) {
  const absl::MutexLock lock(&mutex_);
  auto trackers = std::make_shared<Trackers>(*trackers_);
  trackers->push_back(std::move(tracker));
  trackers_ = std::move(trackers);
}

bool History::needs_events() {
  const absl::MutexLock lock(&mutex_);
  return options_.enabled || !trackers_->empty();
}

void History::OnEvent(const HeapEvent& event) noexcept {
  under_heap_lock = true;
  try {
    if (const std::optional<Action> action = ActionOf(event.kind)) Record(*action, event);
  } catch (const std::exception& error) {
    // The heap is in the middle of a change, and must finish it.
    Notice("an allocator trace tracker failed: ", MessageOf(error));
  }
  under_heap_lock = false;
}

History::Context History::FindBlock(const HeapEvent& block) {
  const auto found = blocks_.find(block.address);
  if (found == blocks_.end()) return nullptr;
  const BlockStack& known = found->second;
  const bool same =
      known.size == block.size && known.site == block.site && known.step == block.step;
  return same ? known.context : nullptr;
}

History::Context History::FindSegment(Address address) {
  const auto found = segments_.find(address);
  return found == segments_.end() ? nullptr : found->second;
}

// Gives the stack for an entry: the call's own, or else that of the block or segment concerned.
History::Context History::TrackContext(Action action, const HeapEvent& event) {
  const Context& own = State().context;
  Context earlier;
  if (action == Action::ALLOC) {
    blocks_[event.address] = {own, event.size, event.site, event.step};
  } else if (action == Action::SEGMENT_ALLOC || action == Action::SEGMENT_MAP) {
    segments_[event.address] = own;
  } else if (action == Action::SEGMENT_FREE || action == Action::SEGMENT_UNMAP) {
    earlier = FindSegment(event.address);
    segments_.erase(event.address);
  } else {
    earlier = FindBlock(event);
    if (action == Action::FREE_COMPLETED) blocks_.erase(event.address);
  }
  return own != nullptr ? own : earlier;
}

void History::Record(Action action, const HeapEvent& event) {
  const ThreadNotes& notes = Notes();
  caching::TraceEntry entry(
      action, static_cast<c10::DeviceIndex>(event.device), event.address, event.size,
      ToStream(event.stream), event.pool, c10::getApproximateTime(), nullptr,
      notes.compile_contexts.empty() ? "N/A" : notes.compile_contexts.back(), notes.metadata);
  std::shared_ptr<const Trackers> trackers;
  {
    const absl::MutexLock lock(&mutex_);
    trackers = trackers_;
    if (options_.enabled) {
      Context context = TrackContext(action, event);
      if (options_.when >= RecordContext::ALLOC) entry.context_ = std::move(context);
      if (std::ranges::count(options_.skipped, action) == 0) {
        Append(traces_[event.device], entry, options_.max_entries);
      }
    }
  }
  for (const caching::AllocatorTraceTracker& tracker : *trackers) tracker(entry);
}

void History::Annotate(int device, const std::vector<std::pair<std::string, std::string>>& notes) {
  AnnotationEntry entry(static_cast<c10::DeviceIndex>(device), 0);
  for (const auto& [name, value] : notes) entry.recordUserMetadata(name, value);
  const absl::MutexLock lock(&mutex_);
  Append(annotations_, std::move(entry), options_.max_entries);
}

History::Context History::BlockContext(const HeapEvent& block) {
  const absl::MutexLock lock(&mutex_);
  return FindBlock(block);
}

History::Context History::SegmentContext(Address address) {
  const absl::MutexLock lock(&mutex_);
  return FindSegment(address);
}

std::vector<caching::TraceEntry> History::Trace(int device) {
  const absl::MutexLock lock(&mutex_);
  return {traces_[device].begin(), traces_[device].end()};
}

std::vector<AnnotationEntry> History::Annotations() {
  const absl::MutexLock lock(&mutex_);
  return {annotations_.begin(), annotations_.end()};
}

}  // namespace glassheap
