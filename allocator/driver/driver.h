// The one seam between the heap and the devices.
#ifndef GLASSHEAP_ALLOCATOR_DRIVER_DRIVER_H_
#define GLASSHEAP_ALLOCATOR_DRIVER_DRIVER_H_

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/ids.h"

namespace glassheap {

using PageHandle = uint64_t;
using EventHandle = uint64_t;
using SegmentExport = std::array<char, 64>;  // CUDA's legacy IPC handle.

// CUDA's handle for "the calling thread's own stream".
inline constexpr StreamId kPerThreadStream = 2;

// A failed call's status holds CUDA's error number, in decimal, under this key.
inline constexpr std::string_view kCudaErrorPayload = "cuda_error";

struct MemoryInfo {
  uint64_t free = 0;
  uint64_t total = 0;
};

// Each method works whichever context is current, leaves that context current, and runs in relaxed
// capture mode. A lack of memory is kResourceExhausted, and nothing else is.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual absl::StatusOr<int> DeviceCount() = 0;
  // Unlike every method below, this one does not start a context on the device.
  virtual absl::StatusOr<uint64_t> TotalMemory(int device) = 0;
  virtual absl::StatusOr<MemoryInfo> GetMemoryInfo(int device) = 0;

  // Fails where the device has no virtual memory interface. Comes before the first CreatePage.
  virtual absl::StatusOr<uint64_t> PageGranularity(int device) = 0;
  virtual absl::StatusOr<Address> ReserveAddresses(int device, uint64_t size, uint64_t align) = 0;
  // At `wanted` if those addresses are free, and otherwise somewhere else.
  virtual absl::StatusOr<Address> ReserveNear(int device, Address wanted, uint64_t size) = 0;
  virtual absl::Status FreeAddresses(int device, Address address, uint64_t size) = 0;
  virtual absl::StatusOr<PageHandle> CreatePage(int device, uint64_t size) = 0;
  virtual absl::Status ReleasePage(int device, PageHandle page) = 0;
  virtual absl::Status Map(int device, Address address, uint64_t size, PageHandle page) = 0;
  virtual absl::Status Unmap(int device, Address address, uint64_t size) = 0;
  // Lets each of `users` read and write a mapped range.
  virtual absl::Status GrantAccess(int device, Address address, uint64_t size,
                                   std::span<const int> users) = 0;

  virtual absl::StatusOr<Address> AllocateSegment(int device, uint64_t size) = 0;
  virtual absl::Status FreeSegment(int device, Address address) = 0;
  // Lets `device` reach the segments of `owner`. Asking twice is no error.
  virtual absl::Status EnablePeerAccess(int device, int owner) = 0;

  virtual absl::StatusOr<EventHandle> CreateEvent(int device) = 0;
  virtual absl::Status DestroyEvent(int device, EventHandle event) = 0;
  virtual absl::Status RecordEvent(int device, EventHandle event, StreamId stream) = 0;
  virtual absl::StatusOr<bool> IsEventDone(int device, EventHandle event) = 0;
  // Whether all work given to the stream is done. Not for a stream that is capturing.
  virtual absl::StatusOr<bool> IsStreamIdle(int device, StreamId stream) = 0;
  // True also for a capture that has failed but not yet ended.
  virtual absl::StatusOr<bool> IsCapturing(int device, StreamId stream) = 0;
  // Waits for all work on all of the device's streams.
  virtual absl::Status Synchronize(int device) = 0;

  // The caller owns the file descriptor that ExportPage returns, and keeps the one it imports.
  virtual absl::StatusOr<int> ExportPage(int device, PageHandle page) = 0;
  virtual absl::StatusOr<PageHandle> ImportPage(int device, int descriptor) = 0;
  virtual absl::StatusOr<SegmentExport> ExportSegment(int device, Address address) = 0;
  virtual absl::StatusOr<Address> ImportSegment(int device, const SegmentExport& segment) = 0;
  virtual absl::Status CloseImportedSegment(int device, Address address) = 0;

  // How many calls have reserved, created, mapped, granted or allocated memory, or undone that.
  virtual uint64_t MemoryCalls(int /*device*/) { return 0; }

  // Only the setting `spill` needs these two. The memory is pinned, and all devices can address it.
  virtual absl::StatusOr<Address> AllocateOnHost(int /*device*/, uint64_t /*size*/) {
    return Unsupported();
  }
  virtual absl::Status FreeOnHost(int /*device*/, Address /*address*/) { return Unsupported(); }

  // Only the setting `check` needs these three. Fill is in the stream's order. The other two are
  // done when they return, and wait for none of the program's streams.
  virtual absl::Status Fill(int /*device*/, Address /*address*/, uint64_t /*size*/,
                            uint8_t /*byte*/, StreamId /*stream*/) {
    return Unsupported();
  }
  virtual absl::Status FillNow(int /*device*/, Address /*address*/, uint64_t /*size*/,
                               uint8_t /*byte*/) {
    return Unsupported();
  }
  virtual absl::Status Read(int /*device*/, Address /*address*/, std::span<uint8_t> /*bytes*/) {
    return Unsupported();
  }

 private:
  static absl::Status Unsupported() {
    return absl::UnimplementedError("this driver models addresses only");
  }
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_DRIVER_DRIVER_H_
