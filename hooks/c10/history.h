// PyTorch's memory history: its trace entries, stacks, annotations and trace trackers.
#ifndef GLASSHEAP_HOOKS_C10_HISTORY_H_
#define GLASSHEAP_HOOKS_C10_HISTORY_H_

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "allocator/heap/heap_view.h"
#include "hooks/c10/compat.h"

namespace glassheap {

class History final : public HeapObserver {
 public:
  using Action = caching::TraceEntry::Action;
  using Context = std::shared_ptr<c10::GatheredContext>;

  struct Options {
    bool enabled = false;
    caching::CreateContextFn recorder = nullptr;
    caching::RecordContext when = caching::RecordContext::NEVER;
    size_t max_entries = 1;
    std::vector<Action> skipped;
  };

  // Gathers the stack that this thread's events carry while it lasts. Safety rule 6: the recorder
  // may take Python's GIL, so it is made before the heap's lock is taken.
  class Call {
   public:
    Call(const History& history, caching::RecordContext level);
    ~Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

   private:
    Context outer_;
  };

  // What this thread adds to its entries.
  struct ThreadNotes {
    std::vector<std::string> compile_contexts;
    std::string metadata;
  };
  static ThreadNotes& Notes();

  // A trace tracker runs under a heap's lock, and would wait for it forever if it called that heap.
  static bool InTracker();
  // Throws if the caller is one.
  static void RefuseTrackers();

  void Configure(Options options, bool clear);
  void AddTracker(caching::AllocatorTraceTracker tracker);
  bool enabled() const { return enabled_.load(std::memory_order_relaxed); }
  bool needs_events();

  void OnEvent(const HeapEvent& event) noexcept override;
  // For an entry that no change of the heap causes. Of `event`, the kind is ignored.
  void Record(Action action, const HeapEvent& event);
  void Annotate(int device, const std::vector<std::pair<std::string, std::string>>& notes);

  Context BlockContext(const HeapEvent& block);
  Context SegmentContext(Address address);
  std::vector<caching::TraceEntry> Trace(int device);
  std::vector<AnnotationEntry> Annotations();

 private:
  using Trackers = std::vector<caching::AllocatorTraceTracker>;

  // A block keeps its stack after recording stops, when no event tells of its end. The rest shows
  // whether the block now at its address is still that one, or at least came from the same calls.
  struct BlockStack {
    Context context;
    uint64_t size;
    SiteId site;
    uint32_t step;
  };

  Context FindBlock(const HeapEvent& block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Context FindSegment(Address address) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Context TrackContext(Action action, const HeapEvent& event) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::atomic<bool> enabled_ = false;
  std::atomic<caching::CreateContextFn> recorder_ = nullptr;
  std::atomic<caching::RecordContext> when_ = caching::RecordContext::NEVER;
  absl::Mutex mutex_;  // Taken inside a heap's lock, never around one.
  Options options_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Trackers> trackers_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Trackers>();
  std::map<int, std::deque<caching::TraceEntry>> traces_ ABSL_GUARDED_BY(mutex_);
  std::deque<AnnotationEntry> annotations_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Address, BlockStack> blocks_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Address, Context> segments_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_C10_HISTORY_H_
