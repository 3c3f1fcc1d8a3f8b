// The way in to the checks of the setting `check`.
#ifndef GLASSHEAP_ALLOCATOR_HEAP_CONTROL_CHECK_CONTROL_H_
#define GLASSHEAP_ALLOCATOR_HEAP_CONTROL_CHECK_CONTROL_H_

#include <vector>

#include "absl/base/thread_annotations.h"
#include "allocator/heap/check/checker.h"
#include "allocator/heap/heap_lock.h"

namespace glassheap {

// Checker describes each method.
class CheckControl {
 public:
  CheckControl(HeapLock& lock, Checker& checker) : lock_(lock), checker_(checker) {}

  void NoteStream(const UsedStream& stream) {
    const Locked locked(lock_);
    checker_.NoteStream(stream);
  }
  void NoteFreeSite(Address address, SiteId site) {
    const Locked locked(lock_);
    checker_.NoteFreeSite(address, site);
  }
  absl::Status VerifyAll() {
    const Locked locked(lock_);
    return checker_.VerifyAll();
  }
  // The damage that has been found since the last call.
  std::vector<Corruption> TakeNew() {
    const Locked locked(lock_);
    return checker_.TakeNew();
  }

 private:
  HeapLock& lock_;
  Checker& checker_ ABSL_GUARDED_BY(lock_);
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_HEAP_CONTROL_CHECK_CONTROL_H_
