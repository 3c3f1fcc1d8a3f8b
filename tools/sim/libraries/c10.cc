// Counts the out-of-memory errors that an allocator throws. The device sees only its own refusals,
// and most of those are followed by a retry that succeeds. But every allocator tells c10 just
// before it throws, and this library is loaded first, so it can intercept that call.
#include <dlfcn.h>

#include "tools/sim/machine/machine.h"

#define GLASSHEAP_REPORT_OUT_OF_MEMORY "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

namespace glassheap::sim {

// c10::reportOutOfMemoryToProfiler. A c10::Device is two bytes.
void ReportOutOfMemory(int64_t bytes, size_t allocated, size_t reserved,
                       uint16_t device) asm(GLASSHEAP_REPORT_OUT_OF_MEMORY);
void ReportOutOfMemory(int64_t bytes, size_t allocated, size_t reserved, uint16_t device) {
  constexpr uint8_t kCuda = 1;
  if (static_cast<uint8_t>(device) == kCuda) LockedMachine()->failed_request = bytes;
  // Python loads PyTorch with RTLD_LOCAL, where RTLD_NEXT does not look.
  void* library = dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
  void* original = dlsym(library != nullptr ? library : RTLD_NEXT, GLASSHEAP_REPORT_OUT_OF_MEMORY);
  if (original == nullptr) return;
  reinterpret_cast<decltype(&ReportOutOfMemory)>(original)(bytes, allocated, reserved, device);
}

}  // namespace glassheap::sim
