// The runtime is a thin layer over the driver: it starts contexts and keeps the last error.
#ifndef GLASSHEAP_TOOLS_SIM_RUNTIME_FORWARD_H_
#define GLASSHEAP_TOOLS_SIM_RUNTIME_FORWARD_H_

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "tools/sim/machine/thread_state.h"

namespace glassheap::sim {

// Makes the device's primary context current, and starts it if need be.
CUresult BindDevice(int device);

inline cudaError_t Report(CUresult result) {
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) this_thread.last_error = result;
  return static_cast<cudaError_t>(result);
}

// Calls a driver function in the current context, which is device 0's if the thread has none.
template <typename Function, typename... Arguments>
cudaError_t Forward(Function function, Arguments... arguments) {
  if (CurrentContext() == kNoContext) {
    if (const CUresult error = BindDevice(0)) return Report(error);
  }
  return Report(function(arguments...));
}

// The same for a function that needs no context, and starts none.
template <typename Function, typename... Arguments>
cudaError_t ForwardNoContext(Function function, Arguments... arguments) {
  if (CurrentContext() == kNoContext) {
    if (const CUresult error = cuInit(0)) return Report(error);
  }
  return Report(function(arguments...));
}

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_RUNTIME_FORWARD_H_
