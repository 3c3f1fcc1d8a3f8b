// The runtime's devices, versions and errors.
#include <utility>

#include "tools/sim/driver/call.h"
#include "tools/sim/runtime/forward.h"

extern "C" CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device);

namespace glassheap::sim {
namespace {

// The runtime holds one reference to each context that it has used.
CUresult StartDevice(int device) {
  if (const CUresult error = cuInit(0)) return error;
  const LockedMachine machine;
  if (!machine->HasDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  Device& state = machine->devices[device];
  state.started = true;
  if (!std::exchange(state.used_by_runtime, true)) ++state.retains;
  return CUDA_SUCCESS;
}

CUresult DescribeDevice(cudaDeviceProp* result, int device) {
  if (result == nullptr) return CUDA_ERROR_INVALID_VALUE;
  cudaDeviceProp& p = *result;
  p = {};
  if (const CUresult error = cuDeviceGetName(p.name, sizeof(p.name), device)) return error;
  cuDeviceGetUuid_v2(&p.uuid, device);
  cuDeviceTotalMem(&p.totalGlobalMem, device);
  const auto fill = [&](auto& field, CUdevice_attribute attribute) {
    int value = 0;
    cuDeviceGetAttribute(&value, attribute, device);
    field = value;
  };
  fill(p.major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  fill(p.minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  fill(p.multiProcessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  fill(p.warpSize, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  fill(p.maxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  fill(p.maxThreadsPerMultiProcessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  fill(p.maxBlocksPerMultiProcessor, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
  fill(p.maxThreadsDim[0], CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  fill(p.maxThreadsDim[1], CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y);
  fill(p.maxThreadsDim[2], CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
  fill(p.maxGridSize[0], CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  fill(p.maxGridSize[1], CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
  fill(p.maxGridSize[2], CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
  fill(p.sharedMemPerBlock, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  fill(p.sharedMemPerBlockOptin, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  fill(p.sharedMemPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  fill(p.reservedSharedMemPerBlock, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  fill(p.regsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  fill(p.regsPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  fill(p.totalConstMem, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
  fill(p.memPitch, CU_DEVICE_ATTRIBUTE_MAX_PITCH);
  fill(p.textureAlignment, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
  fill(p.l2CacheSize, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  fill(p.memoryBusWidth, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  fill(p.asyncEngineCount, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
  fill(p.concurrentKernels, CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS);
  fill(p.unifiedAddressing, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING);
  fill(p.managedMemory, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
  fill(p.canMapHostMemory, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY);
  fill(p.streamPrioritiesSupported, CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED);
  fill(p.cooperativeLaunch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
  fill(p.clusterLaunch, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH);
  fill(p.pciBusID, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
  return CUDA_SUCCESS;
}

CUresult GetEntryPoint(const char* name, void** function, int version,
                       cudaDriverEntryPointQueryResult* status) {
  CUdriverProcAddressQueryResult found{};
  const CUresult result = cuGetProcAddress(name, function, version, 0, &found);
  Give(status, found);
  return result;
}

}  // namespace

CUresult BindDevice(int device) {
  if (const CUresult error = StartDevice(device)) return error;
  SetCurrentContext(device);
  return CUDA_SUCCESS;
}

extern "C" {

cudaError_t cudaGetDevice(int* device) {
  const int current = CurrentContext();
  return current != kNoContext ? Report(Give(device, current))
                               : ForwardNoContext(Give<int, int>, device, 0);
}

cudaError_t cudaSetDevice(int device) {
  return device != kNoContext && device == CurrentContext() ? cudaSuccess
                                                            : Report(BindDevice(device));
}

cudaError_t cudaGetDeviceCount(int* count) {
  Give(count, 0);
  return ForwardNoContext(cuDeviceGetCount, count);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return ForwardNoContext(DescribeDevice, properties, device);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return ForwardNoContext(cuDeviceGetAttribute, value, static_cast<CUdevice_attribute>(attribute),
                          device);
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device) {
  return ForwardNoContext(cuDeviceGetPCIBusId, id, length, device);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return Forward(cuCtxGetStreamPriorityRange, least, greatest);
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return ForwardNoContext(cuDeviceCanAccessPeer, can, device, peer);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  if (const CUresult error = StartDevice(peer)) return Report(error);
  return Forward(cuCtxEnablePeerAccess, ContextOf(peer), flags);
}

cudaError_t cudaDeviceSynchronize() { return Forward(cuCtxSynchronize); }

cudaError_t cudaDriverGetVersion(int* version) { return Report(Give(version, kCudaVersion)); }

cudaError_t cudaRuntimeGetVersion(int* version) { return Report(Give(version, CUDART_VERSION)); }

cudaError_t cudaGetLastError() {
  return static_cast<cudaError_t>(std::exchange(this_thread.last_error, 0));
}

cudaError_t cudaPeekAtLastError() { return static_cast<cudaError_t>(this_thread.last_error); }

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* status) {
  return ForwardNoContext(GetEntryPoint, name, function, kCudaVersion, status);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* status) {
  return ForwardNoContext(GetEntryPoint, name, function, static_cast<int>(version), status);
}

cudaError_t cudaProfilerStart() { return cudaSuccess; }

cudaError_t cudaProfilerStop() { return cudaSuccess; }

}  // extern "C"

}  // namespace glassheap::sim
