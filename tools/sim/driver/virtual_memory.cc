// The virtual memory interface, with each of its rules enforced.
#include <cuda.h>

#include <algorithm>
#include <bit>
#include <span>

#include "absl/strings/str_format.h"
#include "tools/sim/driver/call.h"
#include "tools/sim/driver/callbacks.h"
#include "tools/sim/driver/prices.h"
#include "tools/sim/machine/referee.h"

namespace glassheap::sim {
namespace {

template <typename Body>
CUresult ServeVirtual(const char* function, Body body) {
  return Serve(function, kMemoryCall | kVirtualMemoryCall, [&](Machine& machine) {
    return machine.options.virtual_memory ? body(machine) : CUDA_ERROR_NOT_SUPPORTED;
  });
}

CUresult FlagBrokenRule(Machine& machine, const char* function, Range range, const char* rule) {
  return machine.Flag(
      ViolationKind::kVirtualMemoryRule,
      absl::StrFormat("%s(%#x, %d bytes): %s", function, range.address, range.size, rule));
}

bool IsGranular(Range range) {
  return range.size > 0 && range.size % kGranularity == 0 && range.address % kGranularity == 0;
}

CUresult CheckProperties(const Machine& machine, const CUmemAllocationProp* properties) {
  if (properties == nullptr || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
      properties->win32HandleMetaData != nullptr ||
      properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return machine.HasDevice(properties->location.id) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult Create(Machine& machine, CUmemGenericAllocationHandle* handle, uint64_t size,
                const CUmemAllocationProp* properties) {
  if (const CUresult error = CheckProperties(machine, properties)) return error;
  if (!IsGranular({0, size})) {
    return FlagBrokenRule(machine, "cuMemCreate", {0, size}, "not a multiple of the granularity");
  }
  const unsigned shareable = machine.options.sharing ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : 0;
  if ((properties->requestedHandleTypes & ~shareable) != 0) return CUDA_ERROR_NOT_SUPPORTED;
  const int index = properties->location.id;
  Device& device = machine.devices[index];
  if (size > device.Free()) return device.Refuse();
  auto page = std::make_shared<Allocation>(machine.memory.next_id++, index, size, &device.memory);
  page->properties = *properties;
  machine.counters.priced_ns += kCreatePrice;
  return Give(handle, machine.memory.Retain(page));
}

CUresult Release(Machine& machine, uint64_t handle) {
  auto found = machine.memory.pages.find(handle);
  if (found == machine.memory.pages.end()) {
    return FlagBrokenRule(machine, "cuMemRelease", {handle, 0}, "no such handle");
  }
  machine.counters.priced_ns += kReleasePrice;
  if (--found->second.count == 0) machine.memory.pages.erase(found);
  return CUDA_SUCCESS;
}

CUresult Map(Machine& machine, Range range, uint64_t offset, uint64_t handle) {
  Memory& memory = machine.memory;
  const auto broken = [&](const char* rule) {
    return FlagBrokenRule(machine, "cuMemMap", range, rule);
  };
  auto found = memory.pages.find(handle);
  if (found == memory.pages.end()) return broken("no such handle");
  const auto& page = found->second.allocation;
  if (!IsGranular(range)) return broken("not a multiple of the granularity");
  if (offset != 0 || range.size != page->size) return broken("a handle is mapped whole");
  if (!memory.IsReserved(range)) return broken("not inside one reservation");
  if (memory.IsPartlyMapped(range)) return broken("already mapped");
  if (page->mappings > 0 && !machine.options.aliasing) return CUDA_ERROR_NOT_SUPPORTED;
  memory.Add(range.address, {page});
  machine.counters.mapped_bytes += range.size;
  machine.counters.priced_ns += kMapPrice;
  return CUDA_SUCCESS;
}

CUresult Unmap(Machine& machine, Range range) {
  if (!machine.memory.IsWholePages(range)) {
    return FlagBrokenRule(machine, "cuMemUnmap", range, "not made of whole mappings");
  }
  auto it = machine.memory.Find(range.address);
  while (it != machine.memory.mappings.end() && it->first < range.address + range.size) {
    JudgeUnmap(machine, "cuMemUnmap", it->first, it->second);
    machine.counters.priced_ns += UnmapPrice(it->second);
    it = machine.memory.Remove(it);
  }
  return CUDA_SUCCESS;
}

CUresult SetAccess(Machine& machine, Range range, std::span<const CUmemAccessDesc> grants) {
  if (!machine.memory.IsWholePages(range)) {
    return FlagBrokenRule(machine, "cuMemSetAccess", range, "not made of whole mappings");
  }
  if (grants.empty()) return CUDA_ERROR_INVALID_VALUE;
  const int owner = machine.memory.Find(range.address)->second.allocation->device;
  DeviceSet named = 0;
  DeviceSet readers = 0;
  DeviceSet writers = 0;
  for (const CUmemAccessDesc& grant : grants) {
    if (grant.location.type != CU_MEM_LOCATION_TYPE_DEVICE) return CUDA_ERROR_INVALID_VALUE;
    if (!machine.HasDevice(grant.location.id)) return CUDA_ERROR_INVALID_DEVICE;
    if (grant.location.id != owner && !machine.options.peers) return CUDA_ERROR_INVALID_DEVICE;
    const DeviceSet device = Only(grant.location.id);
    named |= device;
    if (grant.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) readers |= device;
    if (grant.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) writers |= device;
  }
  int64_t more = 0;
  machine.memory.ForEachPiece(range, [&](const Piece& piece) {
    more += std::popcount(readers) - std::popcount(piece.mapping.readers & named);
  });
  if (const CUresult error = machine.CheckRoomForMappings(more)) return error;
  machine.memory.ForEachPiece(range, [&](const Piece& piece) {
    machine.memory.SetReaders(piece.mapping, (piece.mapping.readers & ~named) | readers);
    piece.mapping.writers = (piece.mapping.writers & ~named) | writers;
    machine.counters.priced_ns += kSetAccessPrice * std::popcount(named);
  });
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags /*option*/) {
  return Serve(__func__, kLocalCall, [&](Machine& machine) {
    if (!machine.options.virtual_memory) return CUDA_ERROR_NOT_SUPPORTED;
    if (const CUresult error = CheckProperties(machine, properties)) return error;
    return Give(granularity, kGranularity);
  });
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
  return ServeVirtual(__func__, [&](Machine& machine) {
    if (!IsGranular({hint, size}) || flags != 0 || std::popcount(alignment) > 1) {
      return FlagBrokenRule(machine, "cuMemAddressReserve", {hint, size},
                            "a bad size or alignment");
    }
    const uint64_t taken =
        machine.memory.addresses.Take(size, std::max(alignment, kGranularity), hint);
    if (taken == 0) return CUDA_ERROR_OUT_OF_MEMORY;
    machine.memory.reservations.emplace(taken, size);
    return Give(address, taken);
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
  return ServeVirtual(__func__, [&](Machine& machine) {
    Memory& memory = machine.memory;
    auto found = memory.reservations.find(address);
    if (found == memory.reservations.end() || found->second != size) {
      return FlagBrokenRule(machine, "cuMemAddressFree", {address, size},
                            "not one whole reservation");
    }
    if (memory.IsPartlyMapped({address, size})) {
      return FlagBrokenRule(machine, "cuMemAddressFree", {address, size}, "still mapped");
    }
    memory.reservations.erase(found);
    memory.addresses.Return(address, size);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  const Announcement call(CUPTI_DRIVER_TRACE_CBID_cuMemCreate, __func__,
                          cuMemCreate_params{handle, size, properties, flags});
  return call.Exit(ServeVirtual(__func__, [&](Machine& machine) {
    return flags != 0 ? CUDA_ERROR_INVALID_VALUE : Create(machine, handle, size, properties);
  }));
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  const Announcement call(CUPTI_DRIVER_TRACE_CBID_cuMemRelease, __func__,
                          cuMemRelease_params{handle});
  return call.Exit(
      ServeVirtual(__func__, [&](Machine& machine) { return Release(machine, handle); }));
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  const Announcement call(CUPTI_DRIVER_TRACE_CBID_cuMemMap, __func__,
                          cuMemMap_params{address, size, offset, handle, flags});
  return call.Exit(ServeVirtual(__func__, [&](Machine& machine) {
    return flags != 0 ? CUDA_ERROR_INVALID_VALUE : Map(machine, {address, size}, offset, handle);
  }));
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  const Announcement call(CUPTI_DRIVER_TRACE_CBID_cuMemUnmap, __func__,
                          cuMemUnmap_params{address, size});
  return call.Exit(ServeVirtual(__func__, [&](Machine& machine) {
    return Unmap(machine, {address, size});
  }));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* grants,
                        size_t count) {
  return ServeVirtual(__func__, [&](Machine& machine) {
    return SetAccess(machine, {address, size}, {grants, count});
  });
}

}  // extern "C"

}  // namespace glassheap::sim
