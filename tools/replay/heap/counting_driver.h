// A device that is only a capacity, on which the real heap can replay a history without CUDA.
#ifndef GLASSHEAP_TOOLS_REPLAY_HEAP_COUNTING_DRIVER_H_
#define GLASSHEAP_TOOLS_REPLAY_HEAP_COUNTING_DRIVER_H_

#include "absl/container/flat_hash_map.h"
#include "allocator/base/sizes.h"
#include "allocator/driver/driver.h"

namespace glassheap {

// Work completes at once. A file can ask for any amount of it, so past a budget of calls the driver
// fails, and not for lack of memory.
class CountingDriver final : public Driver {
 public:
  CountingDriver(uint64_t capacity, uint64_t calls) : capacity_(capacity), calls_left_(calls) {}

  absl::StatusOr<int> DeviceCount() override { return 1; }
  absl::StatusOr<uint64_t> TotalMemory(int) override { return capacity_; }
  absl::StatusOr<MemoryInfo> GetMemoryInfo(int) override {
    return MemoryInfo{.free = capacity_ - used_, .total = capacity_};
  }

  absl::StatusOr<uint64_t> PageGranularity(int) override { return kGranularity; }
  absl::StatusOr<Address> ReserveAddresses(int, uint64_t size, uint64_t align) override {
    next_ = RoundUp(next_, std::max(align, kGranularity)) + size;
    return next_ - size;
  }
  absl::StatusOr<Address> ReserveNear(int device, Address, uint64_t size) override {
    return ReserveAddresses(device, size, 0);
  }
  absl::Status FreeAddresses(int, Address, uint64_t) override { return absl::OkStatus(); }
  absl::StatusOr<PageHandle> CreatePage(int, uint64_t size) override { return Allocate(size); }
  absl::Status ReleasePage(int, PageHandle page) override { return Free(page); }
  absl::Status Map(int, Address, uint64_t, PageHandle) override {
    if (calls_left_ == 0) return absl::OutOfRangeError("too much work");
    --calls_left_;
    return absl::OkStatus();
  }
  absl::Status Unmap(int, Address, uint64_t) override { return absl::OkStatus(); }
  absl::Status GrantAccess(int, Address, uint64_t, std::span<const int>) override {
    return absl::OkStatus();
  }

  absl::StatusOr<Address> AllocateSegment(int, uint64_t size) override { return Allocate(size); }
  absl::Status FreeSegment(int, Address address) override { return Free(address); }
  absl::Status EnablePeerAccess(int, int) override { return Unsupported(); }

  absl::StatusOr<EventHandle> CreateEvent(int) override { return 1; }
  absl::Status DestroyEvent(int, EventHandle) override { return absl::OkStatus(); }
  absl::Status RecordEvent(int, EventHandle, StreamId) override { return absl::OkStatus(); }
  absl::StatusOr<bool> IsEventDone(int, EventHandle) override { return true; }
  absl::StatusOr<bool> IsStreamIdle(int, StreamId) override { return true; }
  absl::StatusOr<bool> IsCapturing(int, StreamId) override { return false; }
  absl::Status Synchronize(int) override { return absl::OkStatus(); }

  absl::StatusOr<int> ExportPage(int, PageHandle) override { return Unsupported(); }
  absl::StatusOr<PageHandle> ImportPage(int, int) override { return Unsupported(); }
  absl::StatusOr<SegmentExport> ExportSegment(int, Address) override { return Unsupported(); }
  absl::StatusOr<Address> ImportSegment(int, const SegmentExport&) override {
    return Unsupported();
  }
  absl::Status CloseImportedSegment(int, Address) override { return Unsupported(); }

 private:
  static constexpr uint64_t kGranularity = 2 * kMiB;

  static absl::Status Unsupported() { return absl::UnimplementedError("a replay shares nothing"); }

  absl::StatusOr<Address> Allocate(uint64_t size) {
    if (size > capacity_ - used_) return absl::ResourceExhaustedError("the device is full");
    used_ += size;
    absl::StatusOr<Address> address = ReserveAddresses(0, size, kGranularity);
    sizes_[*address] = size;
    return address;
  }

  absl::Status Free(Address address) {
    used_ -= sizes_[address];
    sizes_.erase(address);
    return absl::OkStatus();
  }

  uint64_t capacity_;
  uint64_t calls_left_;
  uint64_t used_ = 0;
  Address next_ = kGranularity;
  absl::flat_hash_map<Address, uint64_t> sizes_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_REPLAY_HEAP_COUNTING_DRIVER_H_
