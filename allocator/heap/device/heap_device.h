// The device that one heap serves, as each part of the heap reaches it.
#ifndef GLASSHEAP_ALLOCATOR_HEAP_DEVICE_HEAP_DEVICE_H_
#define GLASSHEAP_ALLOCATOR_HEAP_DEVICE_HEAP_DEVICE_H_

#include <atomic>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/driver/driver.h"
#include "allocator/heap/device/capture_monitor.h"

namespace glassheap {

class HeapDevice {
 public:
  HeapDevice(int index, Driver& driver, CaptureMonitor& captures)
      : index_(index), driver_(driver), captures_(captures), users_{index}, fenced_{index} {}

  int index() const { return index_; }
  Driver& driver() const { return driver_; }
  CaptureMonitor& captures() const { return captures_; }

  // Safety rule 5. False while any stream is known to capture a graph, and in a forked child.
  bool MayWait() const { return !abandoned_ && !captures_.AnyCapture(); }
  // The same for a caller on `stream`. A capture that c10 has not announced shows only there.
  absl::StatusOr<bool> MayWaitOn(StreamId stream) const;

  // Whether the program has asked for memory here. It alone may be read without the heap's lock.
  bool used() const { return used_.load(std::memory_order_relaxed); }
  void MarkUsed() { used_.store(true, std::memory_order_relaxed); }

  // A forked child makes no driver call.
  void Abandon() { abandoned_ = true; }
  bool abandoned() const { return abandoned_; }

  // The devices that may reach this one's memory directly, itself first.
  std::span<const int> users() const { return users_; }
  void AddUser(int device) { users_.push_back(device); }

  // From now on, Synchronize waits for that device too.
  void AlsoWaitFor(int device);
  absl::Status Synchronize() const;

  // Runs a job that gives a resource back to the driver. If that fails, the job is kept as a
  // *leftover*, and each fence calls RetryLeftovers to run it again until it succeeds.
  absl::Status GiveBack(std::function<absl::Status()> job);
  void GiveBackAtNextFence(std::function<absl::Status()> job) {
    leftovers_.push_back(std::move(job));
  }
  void RetryLeftovers();
  bool has_leftovers() const { return !leftovers_.empty(); }

 private:
  const int index_;
  Driver& driver_;
  CaptureMonitor& captures_;
  std::atomic<bool> used_ = false;
  bool abandoned_ = false;
  std::vector<int> users_;
  std::vector<int> fenced_;
  std::vector<std::function<absl::Status()>> leftovers_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_HEAP_DEVICE_HEAP_DEVICE_H_
