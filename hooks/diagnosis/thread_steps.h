// The step in which each living thread last allocated.
#ifndef GLASSHEAP_HOOKS_DIAGNOSIS_THREAD_STEPS_H_
#define GLASSHEAP_HOOKS_DIAGNOSIS_THREAD_STEPS_H_

#include <sys/types.h>

#include <atomic>
#include <deque>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "allocator/steps/step_map.h"

namespace glassheap {

// A thread may allocate after its own variables are destroyed, so it cannot remove its own entry.
// The kernel says which threads are gone.
class ThreadSteps {
 public:
  // Where the calling thread is to keep its latest stamp. It lasts as long as this object.
  std::atomic<Stamp>& Join();

  std::vector<Stamp> Latest();

 private:
  struct alignas(64) Entry {
    std::atomic<Stamp> stamp = 0;
    pid_t thread = 0;
  };

  absl::Mutex mutex_;
  std::deque<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  size_t next_to_check_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_DIAGNOSIS_THREAD_STEPS_H_
