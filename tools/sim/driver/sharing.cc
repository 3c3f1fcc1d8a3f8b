// Memory and events shared between processes. The bytes live in a file that both sides map.
#include <cuda.h>
#include <fcntl.h>
#include <unistd.h>

#include <bit>
#include <cstring>

#include "absl/strings/str_format.h"
#include "allocator/base/descriptor.h"
#include "tools/sim/driver/call.h"
#include "tools/sim/machine/referee.h"

namespace glassheap::sim {
namespace {

using Label = Allocation::Label;

// What a legacy handle holds. The receiver opens the sender's descriptor through /proc.
struct HandleContents {
  Label label;
  int64_t descriptor = -1;
};
static_assert(sizeof(HandleContents) <= CU_IPC_HANDLE_SIZE);

template <typename Handle>
CUresult EncodeHandle(Handle* handle, const HandleContents& contents) {
  Handle encoded{};
  std::memcpy(encoded.reserved, &contents, sizeof(contents));
  return Give(handle, encoded);
}

template <typename Handle>
CUresult DecodeHandle(const Handle& handle, HandleContents& contents) {
  std::memcpy(&contents, handle.reserved, sizeof(contents));
  if (contents.label.magic != Label::kMagic) return CUDA_ERROR_INVALID_VALUE;
  return contents.label.process == getpid() ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

std::shared_ptr<Allocation> Import(Machine& machine, int descriptor, const Label& label) {
  if (label.process == getpid()) {
    if (auto own = machine.memory.exported[label.id].lock()) return own;
  }
  if (!machine.HasDevice(static_cast<int>(label.device))) return nullptr;
  auto allocation =
      std::make_shared<Allocation>(machine.memory.next_id++, label.device, label.size, nullptr);
  allocation->properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  allocation->properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, allocation->device};
  return allocation->Attach(descriptor) ? allocation : nullptr;
}

CUresult OpenSegment(Machine& machine, CUdeviceptr* result, const HandleContents& contents) {
  Memory& memory = machine.memory;
  const std::pair origin(contents.label.process, contents.label.id);
  for (auto& [address, mapping] : memory.mappings) {
    if (mapping.kind != Mapping::kImportedSegment || mapping.origin != origin) continue;
    ++mapping.opens;
    return Give(result, address);
  }
  const std::string path = absl::StrFormat("/proc/%d/fd/%d", origin.first, contents.descriptor);
  // The sender may have closed the descriptor and used its number for something else.
  const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file.is_open()) return CUDA_ERROR_INVALID_HANDLE;
  Label label;
  if (!Allocation::ReadLabel(file.number(), label) || label.id != contents.label.id) {
    return CUDA_ERROR_INVALID_HANDLE;
  }
  const auto segment = Import(machine, file.number(), label);
  if (!segment) return CUDA_ERROR_MAP_FAILED;
  const DeviceSet users = Only(segment->device) | Only(CurrentContext());
  if (const CUresult error = machine.CheckRoomForMappings(std::popcount(users))) return error;
  const uint64_t address = memory.addresses.Take(label.size, kGranularity);
  if (address == 0) return CUDA_ERROR_MAP_FAILED;
  memory.Add(address, {segment, Mapping::kImportedSegment, users, users, origin});
  return Give(result, address);
}

}  // namespace

extern "C" {

CUresult cuMemExportToShareableHandle(void* shareable, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
  return Serve(__func__, kVirtualMemoryCall, [&](Machine& machine) {
    if (!machine.options.sharing) return CUDA_ERROR_NOT_PERMITTED;
    auto found = machine.memory.pages.find(handle);
    if (found == machine.memory.pages.end() || shareable == nullptr || flags != 0) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    const auto& page = found->second.allocation;
    if ((page->properties.requestedHandleTypes & type) == 0) return CUDA_ERROR_INVALID_VALUE;
    const int descriptor = fcntl(page->Share(), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) return CUDA_ERROR_OPERATING_SYSTEM;
    std::erase_if(machine.memory.exported, [](auto& entry) { return entry.second.expired(); });
    machine.memory.exported[page->id] = page;
    return Give(static_cast<int*>(shareable), descriptor);
  });
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* shareable,
                                        CUmemAllocationHandleType type) {
  return Serve(__func__, kVirtualMemoryCall, [&](Machine& machine) {
    if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) return CUDA_ERROR_NOT_SUPPORTED;
    const auto descriptor = static_cast<int>(AsInteger(shareable));
    Label label;
    if (!Allocation::ReadLabel(descriptor, label)) return CUDA_ERROR_INVALID_VALUE;
    const auto page = Import(machine, descriptor, label);
    return page ? Give(handle, machine.memory.Retain(page)) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return Serve(__func__, kNeedsContext, [&](Machine& machine) {
    if (!machine.options.sharing) return CUDA_ERROR_NOT_SUPPORTED;
    auto found = machine.memory.Find(address);
    if (found == machine.memory.mappings.end() || found->second.kind != Mapping::kSegment) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    Allocation& segment = *found->second.allocation;
    const int descriptor = segment.Share();
    if (descriptor < 0) return CUDA_ERROR_OPERATING_SYSTEM;
    return EncodeHandle(handle, {{.process = getpid(), .id = segment.id}, descriptor});
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return Serve(__func__, kNeedsContext, [&](Machine& machine) {
    if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) return CUDA_ERROR_INVALID_VALUE;
    HandleContents contents;
    if (const CUresult error = DecodeHandle(handle, contents)) return error;
    return OpenSegment(machine, address, contents);
  });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  return Serve(__func__, kNeedsContext, [&](Machine& machine) {
    auto found = machine.memory.mappings.find(address);
    if (found == machine.memory.mappings.end() || found->second.kind != Mapping::kImportedSegment) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    if (--found->second.opens > 0) return CUDA_SUCCESS;
    JudgeUnmap(machine, "cuIpcCloseMemHandle", address, found->second);
    machine.memory.Remove(found);
    return CUDA_SUCCESS;
  });
}

CUresult cuIpcGetEventHandle(CUipcEventHandle* handle, CUevent event) {
  return Serve(__func__, kNeedsContext, [&](Machine& machine) {
    const EventState* state = FindEvent(machine, AsInteger(event));
    if (state == nullptr || (state->flags & CU_EVENT_INTERPROCESS) == 0) {
      return CUDA_ERROR_INVALID_HANDLE;
    }
    return EncodeHandle(handle, {{.process = getpid(), .id = AsInteger(event)}});
  });
}

// The sender's copies took effect when it submitted them, so its event is always complete.
CUresult cuIpcOpenEventHandle(CUevent* event, CUipcEventHandle handle) {
  HandleContents contents;
  if (const CUresult error = DecodeHandle(handle, contents)) return error;
  return cuEventCreate(event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
}

}  // extern "C"

}  // namespace glassheap::sim
