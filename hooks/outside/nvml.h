// Asks NVML, the library behind nvidia-smi, which other processes hold a device's memory.
#ifndef GLASSHEAP_HOOKS_OUTSIDE_NVML_H_
#define GLASSHEAP_HOOKS_OUTSIDE_NVML_H_

#include <chrono>
#include <future>
#include <string>
#include <utility>

#include "allocator/snapshot/outside.h"

namespace glassheap {

// NVML numbers devices differently from CUDA, and ignores CUDA_VISIBLE_DEVICES.
struct DeviceIdentity {
  std::string uuid;  // Without a prefix such as "GPU-".
  std::string pci_bus_id;
};

// Not safe from several threads at once.
class Nvml {
 public:
  Nvml(std::string library, std::chrono::milliseconds timeout)
      : library_(std::move(library)), timeout_(timeout) {}

  // Sets `processes` or `note`. NVML can hang on a sick device, so it runs on a thread of its own;
  // once that has taken too long, further questions are refused until it has answered.
  OutsideMemory Ask(const DeviceIdentity& device);

 private:
  const std::string library_;
  const std::chrono::milliseconds timeout_;
  std::future<OutsideMemory> overdue_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_OUTSIDE_NVML_H_
