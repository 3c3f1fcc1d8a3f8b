// The parts of the runtime that PyTorch imports and that are not simulated. Left undefined, they
// would reach NVIDIA's runtime, which blames the driver. Its header is left out, so that these
// functions can ignore their arguments.
#include <cuda.h>

#include "tools/sim/machine/thread_state.h"

#define GLASSHEAP_UNSUPPORTED(name) \
  int name() { return this_thread.last_error = CUDA_ERROR_NOT_SUPPORTED; }

namespace glassheap::sim {

extern "C" {

// Stream-ordered pools and managed memory: the driver's policy for them is not public.
GLASSHEAP_UNSUPPORTED(cudaDeviceGetDefaultMemPool);
GLASSHEAP_UNSUPPORTED(cudaDeviceGetGraphMemAttribute);
GLASSHEAP_UNSUPPORTED(cudaDeviceSetGraphMemAttribute);
GLASSHEAP_UNSUPPORTED(cudaFreeAsync);
GLASSHEAP_UNSUPPORTED(cudaMallocAsync);
GLASSHEAP_UNSUPPORTED(cudaMallocManaged);
GLASSHEAP_UNSUPPORTED(cudaMemPoolGetAttribute);
GLASSHEAP_UNSUPPORTED(cudaMemPoolSetAccess);
GLASSHEAP_UNSUPPORTED(cudaMemPoolSetAttribute);
GLASSHEAP_UNSUPPORTED(cudaMemPoolTrimTo);

// A graph's nodes are opaque.
GLASSHEAP_UNSUPPORTED(cudaGraphAddNode);
GLASSHEAP_UNSUPPORTED(cudaGraphConditionalHandleCreate);
GLASSHEAP_UNSUPPORTED(cudaGraphDebugDotPrint);
GLASSHEAP_UNSUPPORTED(cudaGraphNodeGetDependencies);
GLASSHEAP_UNSUPPORTED(cudaStreamBeginCaptureToGraph);
GLASSHEAP_UNSUPPORTED(cudaStreamUpdateCaptureDependencies);

// Loaded code is opaque too.
GLASSHEAP_UNSUPPORTED(cudaLibraryGetGlobal);
GLASSHEAP_UNSUPPORTED(cudaLibraryGetKernelCount);
GLASSHEAP_UNSUPPORTED(cudaLibraryGetManaged);
GLASSHEAP_UNSUPPORTED(cudaLibraryGetUnifiedFunction);

}  // extern "C"

}  // namespace glassheap::sim
