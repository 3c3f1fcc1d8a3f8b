#include "tools/sim/driver/call.h"

#include "absl/strings/str_cat.h"
#include "tools/sim/machine/capture.h"

namespace glassheap::sim {

CUresult BeginCall(Machine& machine, const char* function, unsigned traits) {
  if (!machine.initialized || machine.forked) return CUDA_ERROR_NOT_INITIALIZED;
  const bool local = (traits & kLocalCall) != 0;
  ++machine.calls[function];
  if (!local) ++machine.counters.calls;
  if ((traits & kMemoryCall) != 0) ++machine.counters.memory_calls;
  if ((traits & kEventCall) != 0) ++machine.counters.event_calls;
  if (const CUresult error = machine.faults.OnCall(function, local)) return error;

  const bool strict = (traits & kVirtualMemoryCall) != 0 && machine.options.referee;
  if (((traits & kNeedsContext) != 0 || strict) && CurrentContext() == kNoContext) {
    return CUDA_ERROR_INVALID_CONTEXT;
  }
  if (strict && ForbiddingCapture(machine) != nullptr) {
    machine.Flag(ViolationKind::kIllegalDuringCapture,
                 absl::StrCat(function, " during capture, outside relaxed mode"));
  }
  return (traits & kUnsafeInCapture) != 0 ? CheckUnsafeCall(machine, function) : CUDA_SUCCESS;
}

}  // namespace glassheap::sim
