// Questions about memory.
#include <cuda.h>

#include "tools/sim/driver/call.h"
#include "tools/sim/driver/callbacks.h"

namespace glassheap::sim {
namespace {

// Runs `body(machine, base address, mapping)`.
template <typename Body>
CUresult ServeOnMapping(const char* function, uint64_t address, Body body) {
  return Serve(function, kPlainCall, [&](Machine& machine) {
    auto found = machine.memory.Find(address);
    if (found == machine.memory.mappings.end()) return CUDA_ERROR_INVALID_VALUE;
    return body(machine, found->first, found->second);
  });
}

CUresult DescribePinned(void* data, CUpointer_attribute attribute, uint64_t address) {
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return Give(static_cast<unsigned*>(data), CU_MEMORYTYPE_HOST);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return Give(static_cast<uint64_t*>(data), address);
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult DescribeMapped(void* data, CUpointer_attribute attribute, uint64_t address,
                        const Mapping& mapping) {
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return Give(static_cast<unsigned*>(data), CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return Give(static_cast<uint64_t*>(data), address);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return Give(static_cast<int*>(data), mapping.allocation->device);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return Give(static_cast<CUcontext*>(data), ContextOf(mapping.allocation->device));
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return Give(static_cast<bool*>(data), mapping.kind == Mapping::kSegment);
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

}  // namespace

extern "C" {

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return Serve(__func__, kNeedsContext, [&](Machine& machine) {
    const Device& device = machine.devices[CurrentContext()];
    Give(free, device.Free());
    Give(total, device.memory.total);
    return CUDA_SUCCESS;
  });
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  return Serve(__func__, kLocalCall, [&](Machine& machine) {
    if (machine.IsPinned(address)) return DescribePinned(data, attribute, address);
    auto found = machine.memory.Find(address);
    if (found == machine.memory.mappings.end()) return CUDA_ERROR_INVALID_VALUE;
    return DescribeMapped(data, attribute, address, found->second);
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  return ServeOnMapping(__func__, address, [&](Machine&, uint64_t start, const Mapping& mapping) {
    Give(base, start);
    Give(size, mapping.allocation->size);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location,
                        CUdeviceptr address) {
  return ServeOnMapping(__func__, address, [&](Machine& machine, uint64_t, const Mapping& mapping) {
    if (!machine.HasDevice(location->id)) return CUDA_ERROR_INVALID_DEVICE;
    const DeviceSet device = Only(location->id);
    if ((mapping.writers & device) != 0) return Give(flags, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    if ((mapping.readers & device) != 0) return Give(flags, CU_MEM_ACCESS_FLAGS_PROT_READ);
    return Give(flags, CU_MEM_ACCESS_FLAGS_PROT_NONE);
  });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  const Announcement call(CUPTI_DRIVER_TRACE_CBID_cuMemRetainAllocationHandle, __func__,
                          cuMemRetainAllocationHandle_params{handle, address});
  return call.Exit(ServeOnMapping(__func__, AsInteger(address),
                                  [&](Machine& machine, uint64_t, const Mapping& mapping) {
                                    if (mapping.kind != Mapping::kPage)
                                      return CUDA_ERROR_INVALID_VALUE;
                                    return Give(handle, machine.memory.Retain(mapping.allocation));
                                  }));
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  return Serve(__func__, kPlainCall, [&](Machine& machine) {
    auto found = machine.memory.pages.find(handle);
    if (found == machine.memory.pages.end()) return CUDA_ERROR_INVALID_VALUE;
    return Give(properties, found->second.allocation->properties);
  });
}

}  // extern "C"

}  // namespace glassheap::sim
