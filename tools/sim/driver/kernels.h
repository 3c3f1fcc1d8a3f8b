// Kernel launches. A kernel computes nothing and uses no memory; it is only queued on its stream.
#ifndef GLASSHEAP_TOOLS_SIM_DRIVER_KERNELS_H_
#define GLASSHEAP_TOOLS_SIM_DRIVER_KERNELS_H_

#include <cuda.h>

namespace glassheap::sim {

// Ties the host function that stands for a compiled kernel to the kernel's mangled name.
void RegisterKernel(const void* function, const char* name);

CUresult Launch(const void* function, void** arguments, CUstream stream);

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_DRIVER_KERNELS_H_
