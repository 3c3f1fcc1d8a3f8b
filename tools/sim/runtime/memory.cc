// The runtime's memory: allocation, copies and sharing.
#include <bit>

#include "tools/sim/driver/call.h"
#include "tools/sim/driver/callbacks.h"
#include "tools/sim/runtime/forward.h"

namespace glassheap::sim {
namespace {

CUresult Allocate(void** pointer, size_t size) {
  if (pointer == nullptr || size == 0) return Give(pointer, nullptr);
  CUdeviceptr address = 0;
  const CUresult result = cuMemAlloc(&address, size);
  *pointer = AsPointer(address);
  return result;
}

CUresult Free(void* pointer) {
  return pointer == nullptr ? CUDA_SUCCESS : cuMemFree(AsInteger(pointer));
}

CUresult DescribePointer(cudaPointerAttributes* attributes, const void* pointer) {
  *attributes = {};
  attributes->device = cudaInvalidDeviceId;
  const CUdeviceptr address = AsInteger(pointer);
  unsigned type = 0;
  if (cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) != CUDA_SUCCESS) {
    return CUDA_SUCCESS;
  }
  attributes->devicePointer = AsPointer(address);
  if (type == CU_MEMORYTYPE_DEVICE) {
    attributes->type = cudaMemoryTypeDevice;
    return cuPointerGetAttribute(&attributes->device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
  }
  attributes->type = cudaMemoryTypeHost;
  attributes->device = 0;
  attributes->hostPointer = AsPointer(address);
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t size) {
  const Announcement call(CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, __func__,
                          cudaMalloc_v3020_params{pointer, size});
  return call.Exit(Forward(Allocate, pointer, size));
}

cudaError_t cudaFree(void* pointer) {
  const Announcement call(CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020, __func__,
                          cudaFree_v3020_params{pointer});
  return call.Exit(Forward(Free, pointer));
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return Forward(cuMemGetInfo, free, total);
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned flags) {
  return Forward(cuMemHostAlloc, pointer, size, flags);
}

cudaError_t cudaMallocHost(void** pointer, size_t size) { return cudaHostAlloc(pointer, size, 0); }

cudaError_t cudaFreeHost(void* pointer) { return Forward(cuMemFreeHost, pointer); }

cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned flags) {
  return Forward(cuMemHostRegister, pointer, size, flags);
}

cudaError_t cudaHostUnregister(void* pointer) { return Forward(cuMemHostUnregister, pointer); }

cudaError_t cudaHostGetDevicePointer(void** result, void* pointer, unsigned /*flags*/) {
  return Forward(cuPointerGetAttribute, static_cast<void*>(result),
                 CU_POINTER_ATTRIBUTE_DEVICE_POINTER, AsInteger(pointer));
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return ForwardNoContext(DescribePointer, attributes, pointer);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind /*kind*/) {
  return Forward(cuMemcpy, AsInteger(to), AsInteger(from), size);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return Forward(cuMemcpyAsync, AsInteger(to), AsInteger(from), size, stream);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t size, cudaStream_t stream) {
  return Forward(cuMemcpyPeerAsync, AsInteger(to), ContextOf(to_device), AsInteger(from),
                 ContextOf(from_device), size, stream);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind /*kind*/,
                              cudaStream_t stream) {
  for (size_t row = 0; row < height; ++row) {
    const cudaError_t error = Forward(cuMemcpyAsync, AsInteger(to) + row * to_pitch,
                                      AsInteger(from) + row * from_pitch, width, stream);
    if (error != cudaSuccess) return error;
  }
  return cudaSuccess;
}

cudaError_t cudaMemset(void* pointer, int value, size_t size) {
  return Forward(cuMemsetD8, AsInteger(pointer), static_cast<unsigned char>(value), size);
}

cudaError_t cudaMemsetAsync(void* pointer, int value, size_t size, cudaStream_t stream) {
  return Forward(cuMemsetD8Async, AsInteger(pointer), static_cast<unsigned char>(value), size,
                 stream);
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  return Forward(cuIpcGetMemHandle, reinterpret_cast<CUipcMemHandle*>(handle), AsInteger(pointer));
}

cudaError_t cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle, unsigned flags) {
  CUdeviceptr address = 0;
  const cudaError_t result =
      Forward(cuIpcOpenMemHandle, &address, std::bit_cast<CUipcMemHandle>(handle), flags);
  Give(pointer, AsPointer(address));
  return result;
}

cudaError_t cudaIpcCloseMemHandle(void* pointer) {
  return Forward(cuIpcCloseMemHandle, AsInteger(pointer));
}

cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t* handle, cudaEvent_t event) {
  return Forward(cuIpcGetEventHandle, reinterpret_cast<CUipcEventHandle*>(handle), event);
}

cudaError_t cudaIpcOpenEventHandle(cudaEvent_t* event, cudaIpcEventHandle_t handle) {
  return Forward(cuIpcOpenEventHandle, event, std::bit_cast<CUipcEventHandle>(handle));
}

}  // extern "C"

}  // namespace glassheap::sim
