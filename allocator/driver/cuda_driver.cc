#include "allocator/driver/cuda_driver.h"

#include <unistd.h>

#include <atomic>
#include <bit>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "allocator/base/status_macros.h"
#include "allocator/driver/cuda_api.h"
#include "allocator/driver/cuda_contexts.h"

// CALL(device, cuFunction, arguments...) runs one driver function and gives its status.
#define CALL(device, function, ...) \
  contexts_.Run(device, #function, [&] { return api_.function(__VA_ARGS__); })
// The same for a call that takes memory. Programs make a tensor in order to have a context for
// their own driver calls, which works because cudaMalloc leaves one current.
#define TAKE(device, function, ...)                                  \
  contexts_.Run(                                                     \
      device, #function, [&] { return api_.function(__VA_ARGS__); }, \
      CudaContexts::Leave::kPrimary)

namespace glassheap {
namespace {

template <typename Handle>
Handle As(uint64_t value) {
  return std::bit_cast<Handle>(value);
}

// WSL has no GPUDirect RDMA, but drivers before release 615 say that it has. They create and map
// such a page, and then fail to grant access to it.
bool IsWsl() { return access("/dev/dxg", F_OK) == 0; }

// The ways in which drivers turn down a page's properties.
bool RejectsProperties(CUresult result) {
  return result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_DEVICE ||
         result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_NOT_PERMITTED;
}

// Under WSL, a virtual memory call answers "not ready" when Windows cannot make a page resident.
CUresult Resident(CUresult result) {
  return result == CUDA_ERROR_NOT_READY ? CUDA_ERROR_OUT_OF_MEMORY : result;
}

class CudaDriver final : public Driver {
 public:
  CudaDriver(const CudaApi& api, int count)
      : api_(api),
        contexts_(api_, count),
        traits_(count),
        memory_calls_(count),
        own_streams_(count) {}

  absl::StatusOr<int> DeviceCount() override { return static_cast<int>(traits_.size()); }

  absl::StatusOr<uint64_t> TotalMemory(int device) override {
    CUdevice handle = 0;
    size_t total = 0;
    GLASSHEAP_TRY(api_.Check(api_.cuDeviceGet(&handle, device), "cuDeviceGet"));
    GLASSHEAP_TRY(api_.Check(api_.cuDeviceTotalMem_v2(&total, handle), "cuDeviceTotalMem"));
    return total;
  }

  absl::StatusOr<MemoryInfo> GetMemoryInfo(int device) override {
    MemoryInfo info;
    GLASSHEAP_TRY(CALL(device, cuMemGetInfo_v2, &info.free, &info.total));
    return info;
  }

  absl::StatusOr<uint64_t> PageGranularity(int device) override {
    GLASSHEAP_ASSIGN(const bool supported,
                     Has(device, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED));
    if (!supported) return absl::UnimplementedError("the device has no virtual memory interface");
    GLASSHEAP_ASSIGN(traits_[device].shareable,
                     Has(device, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED));
    GLASSHEAP_ASSIGN(const bool rdma,
                     Has(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED));
    traits_[device].rdma = rdma && !IsWsl();
    traits_[device].proven = false;
    const CUmemAllocationProp properties = PageProperties(device);
    size_t granularity = 0;
    GLASSHEAP_TRY(CALL(device, cuMemGetAllocationGranularity, &granularity, &properties,
                       CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    return granularity;
  }

  absl::StatusOr<Address> ReserveAddresses(int device, uint64_t size, uint64_t align) override {
    ++memory_calls_[device];
    CUdeviceptr address = 0;
    GLASSHEAP_TRY(CALL(device, cuMemAddressReserve, &address, size, align, 0, 0));
    return address;
  }

  absl::StatusOr<Address> ReserveNear(int device, Address wanted, uint64_t size) override {
    ++memory_calls_[device];
    CUdeviceptr address = 0;
    GLASSHEAP_TRY(CALL(device, cuMemAddressReserve, &address, size, 0, wanted, 0));
    return address;
  }

  absl::Status FreeAddresses(int device, Address address, uint64_t size) override {
    ++memory_calls_[device];
    return CALL(device, cuMemAddressFree, address, size);
  }

  absl::StatusOr<PageHandle> CreatePage(int device, uint64_t size) override {
    ++memory_calls_[device];
    CUmemGenericAllocationHandle page = 0;
    GLASSHEAP_TRY(contexts_.Run(
        device, "cuMemCreate", [&] { return Create(device, size, page); },
        CudaContexts::Leave::kPrimary));
    return page;
  }

  absl::Status ReleasePage(int device, PageHandle page) override {
    ++memory_calls_[device];
    return CALL(device, cuMemRelease, page);
  }

  absl::Status Map(int device, Address address, uint64_t size, PageHandle page) override {
    ++memory_calls_[device];
    return contexts_.Run(device, "cuMemMap",
                         [&] { return Resident(api_.cuMemMap(address, size, 0, page, 0)); });
  }

  absl::Status Unmap(int device, Address address, uint64_t size) override {
    ++memory_calls_[device];
    return CALL(device, cuMemUnmap, address, size);
  }

  absl::Status GrantAccess(int device, Address address, uint64_t size,
                           std::span<const int> users) override {
    ++memory_calls_[device];
    absl::InlinedVector<CUmemAccessDesc, 8> grants;
    for (const int user : users) {
      CUmemAccessDesc& grant = grants.emplace_back();
      grant.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
      grant.location.id = user;
      grant.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    }
    return contexts_.Run(device, "cuMemSetAccess", [&] {
      return Resident(api_.cuMemSetAccess(address, size, grants.data(), grants.size()));
    });
  }

  absl::StatusOr<Address> AllocateSegment(int device, uint64_t size) override {
    ++memory_calls_[device];
    CUdeviceptr address = 0;
    GLASSHEAP_TRY(TAKE(device, cuMemAlloc_v2, &address, size));
    return address;
  }

  absl::Status FreeSegment(int device, Address address) override {
    ++memory_calls_[device];
    return CALL(device, cuMemFree_v2, address);
  }

  absl::Status EnablePeerAccess(int device, int owner) override {
    GLASSHEAP_ASSIGN(CUcontext peer, contexts_.Primary(owner));
    return contexts_.Run(device, "cuCtxEnablePeerAccess", [&] {
      const CUresult result = api_.cuCtxEnablePeerAccess(peer, 0);
      return result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ? CUDA_SUCCESS : result;
    });
  }

  absl::StatusOr<EventHandle> CreateEvent(int device) override {
    CUevent event = nullptr;
    GLASSHEAP_TRY(CALL(device, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
    return std::bit_cast<EventHandle>(event);
  }

  absl::Status DestroyEvent(int device, EventHandle event) override {
    return CALL(device, cuEventDestroy_v2, As<CUevent>(event));
  }

  absl::Status RecordEvent(int device, EventHandle event, StreamId stream) override {
    return contexts_.RunInAnyMode(device, "cuEventRecord", [&] {
      return api_.cuEventRecord(As<CUevent>(event), As<CUstream>(stream));
    });
  }

  absl::StatusOr<bool> IsEventDone(int device, EventHandle event) override {
    return IsDone(device, "cuEventQuery", [&] { return api_.cuEventQuery(As<CUevent>(event)); });
  }

  absl::StatusOr<bool> IsStreamIdle(int device, StreamId stream) override {
    return IsDone(device, "cuStreamQuery",
                  [&] { return api_.cuStreamQuery(As<CUstream>(stream)); });
  }

  absl::StatusOr<bool> IsCapturing(int device, StreamId stream) override {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    GLASSHEAP_TRY(contexts_.Run(device, "cuStreamIsCapturing", [&] {
      const CUresult result = api_.cuStreamIsCapturing(As<CUstream>(stream), &status);
      // The default stream answers so while a stream that it would wait for is capturing.
      if (result != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return result;
      status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
      return CUDA_SUCCESS;
    }));
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  absl::Status Synchronize(int device) override { return CALL(device, cuCtxSynchronize); }

  absl::StatusOr<int> ExportPage(int device, PageHandle page) override {
    int descriptor = -1;
    GLASSHEAP_TRY(CALL(device, cuMemExportToShareableHandle, &descriptor, page,
                       CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    return descriptor;
  }

  absl::StatusOr<PageHandle> ImportPage(int device, int descriptor) override {
    CUmemGenericAllocationHandle page = 0;
    GLASSHEAP_TRY(TAKE(device, cuMemImportFromShareableHandle, &page, As<void*>(descriptor),
                       CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
    return page;
  }

  absl::StatusOr<SegmentExport> ExportSegment(int device, Address address) override {
    CUipcMemHandle handle{};
    GLASSHEAP_TRY(CALL(device, cuIpcGetMemHandle, &handle, address));
    return std::bit_cast<SegmentExport>(handle);
  }

  absl::StatusOr<Address> ImportSegment(int device, const SegmentExport& segment) override {
    CUdeviceptr address = 0;
    GLASSHEAP_TRY(TAKE(device, cuIpcOpenMemHandle_v2, &address,
                       std::bit_cast<CUipcMemHandle>(segment), CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    return address;
  }

  absl::Status CloseImportedSegment(int device, Address address) override {
    return CALL(device, cuIpcCloseMemHandle, address);
  }

  uint64_t MemoryCalls(int device) override { return memory_calls_[device]; }

  // With unified addressing, which every 64-bit system has, the host's address is the device's too.
  absl::StatusOr<Address> AllocateOnHost(int device, uint64_t size) override {
    ++memory_calls_[device];
    void* pointer = nullptr;
    GLASSHEAP_TRY(TAKE(device, cuMemHostAlloc, &pointer, size,
                       CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    return std::bit_cast<Address>(pointer);
  }

  absl::Status FreeOnHost(int device, Address address) override {
    ++memory_calls_[device];
    return CALL(device, cuMemFreeHost, As<void*>(address));
  }

  absl::Status Fill(int device, Address address, uint64_t size, uint8_t byte,
                    StreamId stream) override {
    return CALL(device, cuMemsetD8Async, address, byte, size, As<CUstream>(stream));
  }

  absl::Status FillNow(int device, Address address, uint64_t size, uint8_t byte) override {
    GLASSHEAP_ASSIGN(CUstream stream, OwnStream(device));
    GLASSHEAP_TRY(CALL(device, cuMemsetD8Async, address, byte, size, stream));
    return CALL(device, cuStreamSynchronize, stream);
  }

  absl::Status Read(int device, Address address, std::span<uint8_t> bytes) override {
    GLASSHEAP_ASSIGN(CUstream stream, OwnStream(device));
    GLASSHEAP_TRY(CALL(device, cuMemcpyDtoHAsync_v2, bytes.data(), address, bytes.size(), stream));
    return CALL(device, cuStreamSynchronize, stream);
  }

 private:
  // It lasts as long as the process. The device's heap is locked, so no other thread is here.
  absl::StatusOr<CUstream> OwnStream(int device) {
    CUstream& stream = own_streams_[device];
    if (stream == nullptr) {
      GLASSHEAP_TRY(CALL(device, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    }
    return stream;
  }

  // What a page can be used for is fixed when it is created, so ask for all the device offers.
  struct PageTraits {
    std::atomic<bool> shareable = false;
    std::atomic<bool> rdma = false;
    std::atomic<bool> proven = false;  // A page with these traits has been created.
  };

  // A device may refuse what its attributes offer. Pages without a trait are better than no pages.
  CUresult Create(int device, uint64_t size, CUmemGenericAllocationHandle& page) {
    PageTraits& traits = traits_[device];
    for (;;) {
      const CUmemAllocationProp properties = PageProperties(device);
      const CUresult result = Resident(api_.cuMemCreate(&page, size, &properties, 0));
      if (result == CUDA_SUCCESS) traits.proven = true;
      if (traits.proven || !RejectsProperties(result)) return result;
      if (!traits.rdma.exchange(false) && !traits.shareable.exchange(false)) return result;
    }
  }

  template <typename Query>
  absl::StatusOr<bool> IsDone(int device, std::string_view name, Query query) {
    CUresult result = CUDA_SUCCESS;
    GLASSHEAP_TRY(contexts_.Run(device, name, [&] {
      result = query();
      return result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result;
    }));
    return result == CUDA_SUCCESS;
  }

  absl::StatusOr<bool> Has(int device, CUdevice_attribute attribute) {
    CUdevice handle = 0;
    int value = 0;
    GLASSHEAP_TRY(CALL(device, cuDeviceGet, &handle, device));
    GLASSHEAP_TRY(CALL(device, cuDeviceGetAttribute, &value, attribute, handle));
    return value != 0;
  }

  CUmemAllocationProp PageProperties(int device) const {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device;
    if (traits_[device].shareable) {
      properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    }
    properties.allocFlags.gpuDirectRDMACapable = traits_[device].rdma ? 1 : 0;
    return properties;
  }

  const CudaApi api_;
  CudaContexts contexts_;
  std::vector<PageTraits> traits_;
  std::vector<std::atomic<uint64_t>> memory_calls_;
  std::vector<CUstream> own_streams_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Driver>> OpenCudaDriver() {
  GLASSHEAP_ASSIGN(const CudaApi api, CudaApi::Load());
  int count = 0;
  GLASSHEAP_TRY(api.Check(api.cuDeviceGetCount(&count), "cuDeviceGetCount"));
  return std::make_unique<CudaDriver>(api, count);
}

}  // namespace glassheap
