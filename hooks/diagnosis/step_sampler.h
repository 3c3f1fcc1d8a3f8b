// Samples the heaps between the steps of the running program.
#ifndef GLASSHEAP_HOOKS_DIAGNOSIS_STEP_SAMPLER_H_
#define GLASSHEAP_HOOKS_DIAGNOSIS_STEP_SAMPLER_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/btree_map.h"
#include "absl/synchronization/mutex.h"
#include "allocator/heap/heap_view.h"
#include "allocator/steps/request_sizes.h"
#include "allocator/steps/step_detector.h"
#include "allocator/steps/step_history.h"
#include "hooks/diagnosis/thread_steps.h"

namespace glassheap {

// Safe from any thread, outside the heap's lock.
class StepSampler {
 public:
  // Each allocating thread keeps one, at a fixed address.
  struct Thread {
    StepDetector::Thread detector;
    std::atomic<Stamp>* latest = nullptr;
    uint64_t requests = 0;  // Since it last began a step.
  };

  StepSampler(HeapView& heaps, std::function<SiteTraits(SiteId)> classify,
              std::function<ModuleId()> running_module);

  Stamp Note(SiteId site, uint64_t bytes, Thread& thread) {
    const StepDetector::Noted noted = detector_.Note(site, thread.detector);
    if (noted.new_step) BetweenSteps(noted.stamp, std::exchange(thread.requests, 0));
    if (thread.latest == nullptr) [[unlikely]]
      Join(site, thread);
    thread.latest->store(noted.stamp, std::memory_order_relaxed);
    ++thread.requests;
    sizes_.Note(site, bytes, noted.stamp);
    return noted.stamp;
  }

  void Mark() { BetweenSteps(detector_.Mark(), 0); }

  // It is called after each sample, with no lock held, on the thread that begins a step.
  void SetListener(void (*listener)()) { listener_ = listener; }

  void NoteExtension(SiteId site) { sizes_.NoteExtension(site); }

  // After a failure, and after its snapshot. A pass that breaks off never gets to the sites that
  // would have shown its layers for what they are. A snapshot with holders shows it, and those
  // turns then stop counting as steps. Returns the steps that remain.
  uint64_t NoteFailure(SiteId site, uint64_t layers);

  StepMap Map() const { return detector_.Look().map; }

  // Adds all that concerns steps to a snapshot that has its devices and its failure.
  void Fill(Snapshot& snapshot);

 private:
  void Join(SiteId site, Thread& thread);
  void BetweenSteps(Stamp stamp, uint64_t requests);
  bool Sample(Stamp stamp, uint64_t requests);
  bool RateAllowsSample() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  HeapView& heaps_;
  const std::function<SiteTraits(SiteId)> classify_;
  StepDetector detector_;
  RequestSizes sizes_;
  ThreadSteps threads_;
  std::atomic<Stamp> engine_stamp_ = 0;  // For autograd's threads, which work on others' steps.
  std::atomic<Stamp> next_look_ = 0;
  std::atomic<void (*)()> listener_ = nullptr;
  absl::Mutex mutex_;
  int64_t next_sample_time_ ABSL_GUARDED_BY(mutex_) = 0;  // In nanoseconds.
  absl::btree_map<int, StepHistory> histories_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_DIAGNOSIS_STEP_SAMPLER_H_
