// The runtime's kernel launches, and the entry points that nvcc's generated code calls.
#include "tools/sim/driver/kernels.h"

#include "tools/sim/driver/call.h"
#include "tools/sim/runtime/forward.h"

namespace glassheap::sim {

extern "C" {

void** __cudaRegisterFatBinary(void* /*image*/) {
  static void* handle = nullptr;
  return &handle;
}

void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}

void __cudaUnregisterFatBinary(void** /*handle*/) {}

void __cudaRegisterFunction(void** /*handle*/, const char* function, char* /*device_function*/,
                            const char* name) {
  RegisterKernel(function, name);
}

void __cudaRegisterVar(void** /*handle*/) {}

char __cudaInitModule(void** /*handle*/) { return 1; }

unsigned __cudaPushCallConfiguration(dim3 /*grid*/, dim3 /*block*/, size_t /*shared_bytes*/,
                                     cudaStream_t stream) {
  this_thread.launch_stream = stream;
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* /*grid*/, dim3* /*block*/, size_t* shared_bytes,
                                       cudaStream_t* stream) {
  *shared_bytes = 0;
  *stream = this_thread.launch_stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 /*grid*/, dim3 /*block*/, void** arguments,
                               size_t /*shared_bytes*/, cudaStream_t stream) {
  return Forward(Launch, kernel, arguments, stream);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 /*grid*/, dim3 /*block*/, void** arguments,
                             size_t /*shared_bytes*/, cudaStream_t stream) {
  return Forward(Launch, function, arguments, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 /*grid*/, dim3 /*block*/,
                                        void** arguments, size_t /*shared_bytes*/,
                                        cudaStream_t stream) {
  return Forward(Launch, function, arguments, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  return Forward(Launch, function, arguments, config->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*function*/) {
  *attributes = {};
  cuFuncGetAttribute(&attributes->maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, {});
  cuFuncGetAttribute(&attributes->numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS, {});
  cuFuncGetAttribute(&attributes->ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION, {});
  cuFuncGetAttribute(&attributes->binaryVersion, CU_FUNC_ATTRIBUTE_BINARY_VERSION, {});
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* /*function*/, cudaFuncAttribute /*attribute*/,
                                 int /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*function*/,
                                                          int block_size, size_t shared_bytes) {
  return Report(cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, {}, block_size, shared_bytes));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* blocks, const void* function, int block_size, size_t shared_bytes, unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, block_size, shared_bytes);
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t /*kernel*/,
                                            cudaFuncAttribute /*attribute*/, int /*value*/,
                                            int /*device*/) {
  return cudaSuccess;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image, cudaJitOption* /*jit*/,
                                void** /*jit_values*/, unsigned /*jit_count*/,
                                cudaLibraryOption* /*options*/, void** /*values*/,
                                unsigned /*count*/) {
  return Report(Give(library, AsPointer<cudaLibrary_t>(AsInteger(image))));
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* path, cudaJitOption* jit,
                                    void** jit_values, unsigned jit_count,
                                    cudaLibraryOption* options, void** values, unsigned count) {
  return cudaLibraryLoadData(library, path, jit, jit_values, jit_count, options, values, count);
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library,
                                 const char* /*name*/) {
  return Report(Give(kernel, AsPointer<cudaKernel_t>(AsInteger(library))));
}

cudaError_t cudaLibraryUnload(cudaLibrary_t /*library*/) { return cudaSuccess; }

// The host's copy of a device variable stands in for it.
cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return Report(Give(address, AsPointer(AsInteger(symbol))));
}

cudaError_t cudaMemcpyToSymbol(const void* /*symbol*/, const void* /*from*/, size_t /*size*/,
                               size_t /*offset*/, cudaMemcpyKind /*kind*/) {
  return cudaSuccess;
}

}  // extern "C"

}  // namespace glassheap::sim
