#include "tools/replay/c10/device.h"

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "tools/sim/control.h"

// Weak, because the simulated device is not loaded beside a real one.
namespace glassheap::sim {
[[gnu::weak]] void Reset(const Options& options);
[[gnu::weak]] void ResetCounters();
[[gnu::weak]] Counters GetCounters();
[[gnu::weak]] DeviceMemory GetDeviceMemory(int device);
}  // namespace glassheap::sim

// No header of c10 declares it.
namespace c10::cuda::_internal {
C10_CUDA_API void setHasPrimaryContext(bool (*answer)(DeviceIndex));
}  // namespace c10::cuda::_internal

namespace glassheap {

namespace caching = c10::cuda::CUDACachingAllocator;

TrialDevice::TrialDevice(const Trial& trial)
    : simulated_(trial.simulated), capacity_(trial.capacity) {
  if (simulated_) sim::Reset({.memory = capacity_});
  // libtorch_cuda would supply this, but PyTorch's allocator is replayed without it.
  c10::cuda::_internal::setHasPrimaryContext([](c10::DeviceIndex device) { return device == 0; });
  int devices = 0;
  if (const cudaError_t result = cudaGetDeviceCount(&devices); result != cudaSuccess) {
    throw std::runtime_error(absl::StrCat("no GPU can be used (", cudaGetErrorString(result),
                                          "), and --gpu and cudaMallocAsync need one"));
  }
  if (const char* refusal = trial.install != nullptr ? trial.install() : nullptr) {
    throw std::runtime_error(refusal);
  }
  C10_CUDA_CHECK(cudaFree(nullptr));  // Makes the context, which is not the allocator's memory.
  caching::init(devices);
  if (simulated_) {
    sim::ResetCounters();
  } else {
    FillGpuDownTo(capacity_);
  }
}

// Each allocator treats a memory fraction in its own way, but a full device is the same for all.
void TrialDevice::FillGpuDownTo(uint64_t capacity) {
  size_t free = 0;
  size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  if (capacity > free) {
    throw std::runtime_error(absl::StrCat("the GPU has only ", free, " bytes free"));
  }
  void* filler = nullptr;  // It lasts until the trial's process ends.
  if (capacity != 0) C10_CUDA_CHECK(cudaMalloc(&filler, free - capacity));
  capacity_ = capacity != 0 ? capacity : free;
}

uint64_t TrialDevice::PeakReserved() const {
  if (simulated_) return sim::GetDeviceMemory(0).peak;
  return caching::getDeviceStats(0).reserved_bytes[0].peak;
}

DriverWork TrialDevice::Work() const {
  if (simulated_) {
    const sim::Counters counts = sim::GetCounters();
    return {counts.memory_calls, counts.device_waits, counts.mapped_bytes, counts.priced_ns};
  }
  const auto stats = caching::getDeviceStats(0);
  return {static_cast<uint64_t>(stats.num_device_alloc + stats.num_device_free),
          static_cast<uint64_t>(stats.num_sync_all_streams),
          static_cast<uint64_t>(stats.reserved_bytes[0].allocated)};
}

}  // namespace glassheap
