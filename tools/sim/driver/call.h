// What every driver call goes through: the lock, the counts, faults and the common checks.
#ifndef GLASSHEAP_TOOLS_SIM_DRIVER_CALL_H_
#define GLASSHEAP_TOOLS_SIM_DRIVER_CALL_H_

#include <cuda.h>

#include <cstdint>

#include "tools/sim/machine/machine.h"
#include "tools/sim/machine/pointers.h"
#include "tools/sim/machine/thread_state.h"
#include "tools/sim/machine/work.h"

namespace glassheap::sim {

inline constexpr int kCudaVersion = CUDA_VERSION;

enum CallTraits : uint8_t {
  kPlainCall = 0,
  kLocalCall = 1,  // Never reaches the device, so neither a nameless fault nor a sticky error hits.
  kNeedsContext = 2,
  kMemoryCall = 4,
  kEventCall = 8,
  kUnsafeInCapture = 16,
  // Hardware is known to let these pass without a context, or inside a capture, but nothing
  // promises it, so the referee does not.
  kVirtualMemoryCall = 32,
};

// `function` must have static storage.
CUresult BeginCall(Machine& machine, const char* function, unsigned traits);

// Runs `body(machine)` under the lock, unless the call fails first.
template <typename Body>
CUresult Serve(const char* function, unsigned traits, Body body) {
  const LockedMachine machine;
  if (const CUresult error = BeginCall(*machine, function, traits)) return error;
  return body(*machine);
}

// Runs `body(machine, stream)`. A default stream is that of the current context.
template <typename Body>
CUresult ServeOnStream(const char* function, unsigned traits, CUstream handle, Body body) {
  if (AsInteger(handle) <= AsInteger(CU_STREAM_PER_THREAD)) traits |= kNeedsContext;
  return Serve(function, traits, [&](Machine& machine) {
    StreamState* stream = FindStream(machine, CurrentContext(), AsInteger(handle));
    return stream == nullptr ? CUDA_ERROR_INVALID_HANDLE : body(machine, *stream);
  });
}

// Writes a call's result through the caller's pointer.
template <typename Target, typename Value>
CUresult Give(Target* target, Value value) {
  if (target == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *target = static_cast<Target>(value);
  return CUDA_SUCCESS;
}

// Only primary contexts exist, one for each device.
inline constexpr uint64_t kFirstContext = 0xc0de'0000;

inline CUcontext ContextOf(int device) {
  return device == kNoContext ? nullptr : AsPointer<CUcontext>(kFirstContext + device);
}

// kNoContext unless the handle names a context that has been started.
inline int DeviceOf(const Machine& machine, CUcontext context) {
  const uint64_t device = AsInteger(context) - kFirstContext;
  const bool started = device < machine.devices.size() && machine.devices[device].started;
  return started ? static_cast<int>(device) : kNoContext;
}

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_DRIVER_CALL_H_
