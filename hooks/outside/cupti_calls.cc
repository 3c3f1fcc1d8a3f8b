#include "hooks/outside/cupti_calls.h"

#include <bit>
#include <optional>
#include <string>
#include <utility>

#include "hooks/process/binaries.h"
#include "hooks/sites/sites.h"
#include "hooks/sites/unwind/native_stack.h"

namespace glassheap {
namespace {

// The binary that called CUDA, unless the memory is the allocator's. The stack is: this callback,
// CUDA, the caller, and so on. A MemPool's own allocator is called by Glassheap through LibTorch.
std::optional<LibraryUse> UseByCaller(uint64_t bytes) {
  NativeStack stack;
  stack.Walk();
  const auto binaries = LoadedBinaries();
  const Binary* caller = nullptr;
  BinaryKind callee = BinaryKind::kGlassheap;
  for (const uintptr_t address : stack.addresses()) {
    const Binary* binary = binaries->Containing(address);
    if (binary == nullptr) continue;
    if (binary->kind == BinaryKind::kGlassheap) {
      if (callee == BinaryKind::kCuda || callee == BinaryKind::kTorch) return std::nullopt;
    } else if (binary->kind != BinaryKind::kCuda && caller == nullptr) {
      caller = binary;
    }
    callee = binary->kind;
  }
  return LibraryUse{.library = std::string(caller != nullptr ? BaseName(caller->path) : "CUDA"),
                    .site = CaptureSite(),
                    .bytes = bytes};
}

template <typename Pointer>
void NoteTaken(Pointer pointer, uint64_t bytes, int device, LibraryMemory& libraries) {
  if (bytes == 0) return;
  if (auto use = UseByCaller(bytes))
    libraries.Allocate(std::bit_cast<Address>(pointer), device, *std::move(use));
}

template <typename P>
void DriverAllocate(const P& call, int device, LibraryMemory& libraries) {
  NoteTaken(*call.dptr, call.bytesize, device, libraries);
}

template <typename P>
void RuntimeAllocate(const P& call, int device, LibraryMemory& libraries) {
  NoteTaken(*call.devPtr, call.size, device, libraries);
}

template <typename P>
void RuntimeFromPool(const P& call, int device, LibraryMemory& libraries) {
  NoteTaken(*call.ptr, call.size, device, libraries);
}

void DriverPitch(const cuMemAllocPitch_v2_params& call, int device, LibraryMemory& libraries) {
  NoteTaken(*call.dptr, *call.pPitch * call.Height, device, libraries);
}

void RuntimePitch(const cudaMallocPitch_v3020_params& call, int device, LibraryMemory& libraries) {
  NoteTaken(*call.devPtr, *call.pitch * call.height, device, libraries);
}

template <typename P>
void DriverFree(const P& call, int, LibraryMemory& libraries) {
  libraries.Free(call.dptr);
}

template <typename P>
void RuntimeFree(const P& call, int, LibraryMemory& libraries) {
  libraries.Free(std::bit_cast<Address>(call.devPtr));
}

void Create(const cuMemCreate_params& call, int, LibraryMemory& libraries) {
  const CUmemLocation& location = call.prop->location;
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) return;
  if (auto use = UseByCaller(call.size))
    libraries.Create(*call.handle, location.id, *std::move(use));
}

void Retain(const cuMemRetainAllocationHandle_params& call, int, LibraryMemory& libraries) {
  libraries.Retain(*call.handle);
}
void Release(const cuMemRelease_params& call, int, LibraryMemory& libraries) {
  libraries.Release(call.handle);
}
void Map(const cuMemMap_params& call, int, LibraryMemory& libraries) {
  libraries.Map(call.ptr, call.handle);
}
void Unmap(const cuMemUnmap_params& call, int, LibraryMemory& libraries) {
  libraries.Unmap(call.ptr, call.size);
}

template <typename P, void (*kNote)(const P&, int, LibraryMemory&)>
void Typed(const void* parameters, int device, LibraryMemory& libraries) {
  kNote(*static_cast<const P*>(parameters), device, libraries);
}

#define GLASSHEAP_CALL(layer, name, moment, note)                                         \
  MemoryCall {                                                                            \
    CUPTI_CB_DOMAIN_##layer##_API, CUPTI_##layer##_TRACE_CBID_##name, CUPTI_API_##moment, \
        Typed<name##_params, note>                                                        \
  }

// Both layers, because libraries with a static runtime of their own show only in the driver's.
// Managed memory is left out: it need not be on the device.
constexpr MemoryCall kCalls[] = {
    GLASSHEAP_CALL(DRIVER, cuMemAlloc_v2, EXIT, DriverAllocate),
    GLASSHEAP_CALL(DRIVER, cuMemAllocPitch_v2, EXIT, DriverPitch),
    GLASSHEAP_CALL(DRIVER, cuMemAllocAsync, EXIT, DriverAllocate),
    GLASSHEAP_CALL(DRIVER, cuMemAllocAsync_ptsz, EXIT, DriverAllocate),
    GLASSHEAP_CALL(DRIVER, cuMemAllocFromPoolAsync, EXIT, DriverAllocate),
    GLASSHEAP_CALL(DRIVER, cuMemAllocFromPoolAsync_ptsz, EXIT, DriverAllocate),
    GLASSHEAP_CALL(DRIVER, cuMemFree_v2, ENTER, DriverFree),
    GLASSHEAP_CALL(DRIVER, cuMemFreeAsync, ENTER, DriverFree),
    GLASSHEAP_CALL(DRIVER, cuMemFreeAsync_ptsz, ENTER, DriverFree),
    GLASSHEAP_CALL(DRIVER, cuMemCreate, EXIT, Create),
    GLASSHEAP_CALL(DRIVER, cuMemRetainAllocationHandle, EXIT, Retain),
    GLASSHEAP_CALL(DRIVER, cuMemRelease, ENTER, Release),
    GLASSHEAP_CALL(DRIVER, cuMemMap, EXIT, Map),
    GLASSHEAP_CALL(DRIVER, cuMemUnmap, ENTER, Unmap),
    GLASSHEAP_CALL(RUNTIME, cudaMalloc_v3020, EXIT, RuntimeAllocate),
    GLASSHEAP_CALL(RUNTIME, cudaMallocPitch_v3020, EXIT, RuntimePitch),
    GLASSHEAP_CALL(RUNTIME, cudaMallocAsync_v11020, EXIT, RuntimeAllocate),
    GLASSHEAP_CALL(RUNTIME, cudaMallocAsync_ptsz_v11020, EXIT, RuntimeAllocate),
    GLASSHEAP_CALL(RUNTIME, cudaMallocFromPoolAsync_v11020, EXIT, RuntimeFromPool),
    GLASSHEAP_CALL(RUNTIME, cudaMallocFromPoolAsync_ptsz_v11020, EXIT, RuntimeFromPool),
    GLASSHEAP_CALL(RUNTIME, cudaFree_v3020, ENTER, RuntimeFree),
    GLASSHEAP_CALL(RUNTIME, cudaFreeAsync_v11020, ENTER, RuntimeFree),
    GLASSHEAP_CALL(RUNTIME, cudaFreeAsync_ptsz_v11020, ENTER, RuntimeFree),
};

}  // namespace

std::span<const MemoryCall> MemoryCalls() { return kCalls; }

}  // namespace glassheap
