// Allocating and freeing.
#include "hooks/c10/allocator.h"

#include <c10/core/impl/GPUTrace.h>
#include <c10/cuda/CUDAFunctions.h>

#include <array>

#include "hooks/c10/errors.h"
#include "hooks/c10/used_streams.h"
#include "hooks/check/damage.h"
#include "hooks/diagnosis/diagnosis.h"
#include "hooks/sites/blocks/logging.h"
#include "hooks/sites/sites.h"

namespace glassheap {
namespace {

using caching::RecordContext;

c10::Device Cuda(int device) { return {c10::kCUDA, static_cast<c10::DeviceIndex>(device)}; }

inline c10::DeviceIndex CurrentDevice() {
  c10::DeviceIndex device = 0;
  const cudaError_t result = c10::cuda::GetDevice(&device);
  if (result != cudaSuccess) [[unlikely]]
    C10_CUDA_CHECK(result);
  return device;
}

// c10 takes long to turn a stream's id into its handle, which never changes. Pool streams have
// small ids.
constinit std::array<std::array<std::atomic<StreamId>, 1024>, 16> stream_handles{};

inline StreamId CurrentStream(c10::DeviceIndex device) {
  const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream(device);
  const auto id = static_cast<uint64_t>(stream.id());
  if (id == 0) return 0;
  const auto row = static_cast<uint8_t>(device);
  if (row >= stream_handles.size() || id >= stream_handles[0].size())
    return ToNumber(stream.stream());
  std::atomic<StreamId>& handle = stream_handles[row][id];
  if (handle.load(std::memory_order_relaxed) == 0) handle = ToNumber(stream.stream());
  return handle.load(std::memory_order_relaxed);
}

void TellCheckerOfFree(HeapSet& heaps, Address address) {
  const std::optional<HeapEvent> block = heaps.Describe(address);
  if (!block) return;
  NoteCurrentStream(heaps, block->device);
  heaps[block->device].checks().NoteFreeSite(address, CaptureCallSite());
}

inline Request NewRequest(size_t bytes, StreamId stream, bool with_site) {
  const SiteId site = with_site ? CaptureSite() : kUnknownSite;
  return {bytes, stream, site, NoteAllocation(site, bytes)};
}

inline bool IsWatched() { return c10::impl::GPUTrace::haveState || c10::memoryProfilingEnabled(); }

// Libraries that call CUDA's driver rely on a tensor's allocation to give their thread a context,
// as PyTorch's cudaMalloc does. The heap's own calls leave the thread as they found it.
void GiveThreadAContext() {
  thread_local bool given = false;
  if (std::exchange(given, true)) return;
  auto mode = cudaStreamCaptureModeRelaxed;
  bool failed = cudaThreadExchangeStreamCaptureMode(&mode) != cudaSuccess;
  if (!failed) {
    failed = cudaFree(nullptr) != cudaSuccess;
    std::ignore = cudaThreadExchangeStreamCaptureMode(&mode);
  }
  if (failed) std::ignore = cudaGetLastError();  // The heap's next call reports the cause.
}

// A negative size is a free.
void TellProfiler(DeviceHeap& heap, int device, void* pointer, int64_t size) {
  c10::reportMemoryUsageToProfiler(pointer, size, heap.reader().Live(), heap.reader().Reserved(),
                                   Cuda(device));
}

void TraceAllocation(void* pointer) {
  if (const c10::impl::PyInterpreter* tracer = c10::impl::GPUTrace::get_trace()) {
    (*tracer)->trace_gpu_memory_allocation(c10::kCUDA, ToNumber(pointer));
  }
}

// Before the free: afterwards another thread may announce an allocation at the same address.
void TraceFree(void* pointer) {
  if (const c10::impl::PyInterpreter* tracer = c10::impl::GPUTrace::get_trace()) {
    (*tracer)->trace_gpu_memory_deallocation(c10::kCUDA, ToNumber(pointer));
  }
}

void TellOfAllocation(DeviceHeap& heap, int device, void* pointer) {
  if (c10::memoryProfilingEnabled()) {
    const uint64_t size = heap.reader().BlockAt(ToNumber(pointer)).value_or(Range{}).size;
    TellProfiler(heap, device, pointer, static_cast<int64_t>(size));
  }
  TraceAllocation(pointer);
}

}  // namespace

ABSL_ATTRIBUTE_ALWAYS_INLINE inline void* Allocator::Allocate(size_t bytes, c10::DeviceIndex device,
                                                              StreamId stream) {
  if (bytes == 0) [[unlikely]]
    return nullptr;
  const bool plain = device < plain_devices_.load(std::memory_order_acquire);
  if (!plain) [[unlikely]]
    History::RefuseTrackers();  // Before the request is noted, which may read the heap.
  const Request request = NewRequest(bytes, stream, settings_.sites);
  void* pointer = nullptr;
  if (plain && !IsWatched()) [[likely]]
    pointer = ToPointer((*heaps())[device].TryAllocate(request));
  if (pointer == nullptr) [[unlikely]]
    pointer = AllocateInFull(request, device);
  if (BlockLogIsOn()) LogAllocation(device, ToNumber(pointer), bytes, request.site, request.step);
  return pointer;
}

c10::DataPtr Allocator::allocate(size_t bytes) {
  const c10::DeviceIndex device = CurrentDevice();
  void* pointer = Allocate(bytes, device, CurrentStream(device));
  return {pointer, pointer, &Delete, Cuda(device)};
}

void* Allocator::raw_alloc(size_t bytes) { return allocate(bytes).release_context(); }

void* Allocator::raw_alloc_with_stream(size_t bytes, cudaStream_t stream) {
  return Allocate(bytes, CurrentDevice(), ToNumber(stream));
}

void Allocator::Delete(void* pointer) {
  Allocator& self = *instance();
  if (BlockLogIsOn()) LogFree(ToNumber(pointer));
  if (self.plain_devices_.load(std::memory_order_acquire) != 0 && !IsWatched()) [[likely]] {
    if (self.heaps()->Free(ToNumber(pointer)).size != 0) [[likely]]
      return;
  }
  self.DeleteInFull(pointer);
}

ABSL_ATTRIBUTE_NOINLINE void* Allocator::AllocateInFull(const Request& request,
                                                        c10::DeviceIndex device) {
  DeviceHeap& heap = Heap(device);
  if (never_cache_ || !enabled_) return AllocateUncached(request.bytes);
  GiveThreadAContext();
  const History::Call call(history_, RecordContext::STATE);
  FailedRequest failure;
  if (settings_.check) NoteCurrentStream(*heaps(), device);
  const absl::StatusOr<Address> address = heap.Allocate(request, &failure);
  if (settings_.check) ReportDamage(heap);
  if (absl::IsResourceExhausted(address.status())) ThrowOutOfMemory(failure);
  void* pointer = ToPointer(OrThrow(address));
  c10::DataPtr block(pointer, pointer, &Delete, Cuda(device));  // In case a hook throws.
  TellOfAllocation(heap, device, pointer);
  return block.release_context();
}

ABSL_ATTRIBUTE_NOINLINE void Allocator::DeleteInFull(void* pointer) {
  if (pointer == nullptr) return;
  History::RefuseTrackers();
  TraceFree(pointer);
  if (has_uncached_ && DeleteUncached(pointer)) return;
  const History::Call call(history_, RecordContext::ALL);
  if (settings_.check && initialized()) TellCheckerOfFree(*heaps(), ToNumber(pointer));
  const HeapSet::Freed freed = initialized() ? heaps()->Free(ToNumber(pointer)) : HeapSet::Freed{};
  if (freed.size == 0) ThrowInvalidPointer(pointer);
  if (c10::memoryProfilingEnabled()) {
    TellProfiler((*heaps())[freed.device], freed.device, pointer,
                 -static_cast<int64_t>(freed.size));
  }
}

// With caching off, each tensor is one CUDA allocation, which memory checkers can tell apart. As
// under PyTorch's allocator, it counts in no statistic.
void* Allocator::AllocateUncached(size_t bytes) {
  void* pointer = nullptr;
  C10_CUDA_CHECK(cudaMalloc(&pointer, bytes));
  has_uncached_ = true;
  {
    const absl::MutexLock lock(&lists_mutex_);
    uncached_.insert(pointer);
  }
  TraceAllocation(pointer);
  return pointer;
}

bool Allocator::DeleteUncached(void* pointer) {
  {
    const absl::MutexLock lock(&lists_mutex_);
    if (uncached_.erase(pointer) == 0) return false;
  }
  // This runs in destructors, also after CUDA has shut down. A sticky error shows at the next call.
  if (cudaFree(pointer) != cudaSuccess) std::ignore = cudaGetLastError();
  return true;
}

void Allocator::ThrowOutOfMemory(const FailedRequest& failure) {
  DeviceHeap& heap = (*heaps())[failure.device];
  // A sticky error is reported as itself, even for a request that no device could meet.
  const absl::StatusOr<MemoryInfo> asked = driver_->GetMemoryInfo(failure.device);
  const MemoryInfo info = absl::IsResourceExhausted(asked.status()) ? MemoryInfo{} : OrThrow(asked);
  history_.Record(History::Action::OOM, {.device = failure.device,
                                         .address = info.free,
                                         .size = failure.bytes,
                                         .stream = failure.stream,
                                         .pool = failure.pool});
  c10::reportOutOfMemoryToProfiler(
      static_cast<int64_t>(std::min<uint64_t>(failure.bytes, INT64_MAX)), heap.reader().Live(),
      heap.reader().Reserved(), Cuda(failure.device));
  const HeapStats stats = heap.reader().Stats();
  const HeapCounters now = heap.reader().Counters();
  std::string message = ExplainOutOfMemory(
      failure,
      {.live = now.live,
       .pending = now.pending,
       .reserved = now.reserved,
       .spilled = now.spilled,
       .device_free = info.free,
       .cap = heap.cap(),
       .allocated = static_cast<uint64_t>(stats.blocks.Live(BlockCounters::kBytes).all.added)});
  std::vector<caching::OutOfMemoryObserver> observers;
  {
    const absl::MutexLock lock(&lists_mutex_);
    observers = oom_observers_;
  }
  for (const caching::OutOfMemoryObserver& observer : observers) {
    observer(failure.device, failure.bytes, heap.cap().value_or(info.total), info.free);
  }
  if (CountsRejections()) NoteRejection(failure, info.total);
  throw c10::OutOfMemoryError(std::move(message));
}

// Under throw_on_cudamalloc_oom, PyTorch rejects at once a request that would pass the limit.
// Glassheap has first tried to serve it within the limit.
void Allocator::NoteRejection(const FailedRequest& failure, uint64_t device_total) {
  DeviceHeap& heap = (*heaps())[failure.device];
  const uint64_t limit = heap.cap().value_or(device_total);
  const uint64_t reserved = heap.reader().Reserved();
  if (failure.bytes <= limit - std::min(limit, reserved)) return;
  std::vector<RejectionObserver> observers;
  {
    const absl::MutexLock lock(&lists_mutex_);
    ++rejections_[failure.device];
    observers = rejection_observers_;
  }
  for (const RejectionObserver& observer : observers) {
    observer(failure.device, failure.bytes, reserved, device_total);
  }
}

#if GLASSHEAP_TORCH_SINCE(12)
void Allocator::attachOomRejectionObserver(caching::OomRejectionObserver observer) {
  const absl::MutexLock lock(&lists_mutex_);
  rejection_observers_.push_back(std::move(observer));
}
#endif

void Allocator::attachOutOfMemoryObserver(caching::OutOfMemoryObserver observer) {
  const absl::MutexLock lock(&lists_mutex_);
  oom_observers_.push_back(std::move(observer));
}

void Allocator::recordStream(const c10::DataPtr& pointer, c10::cuda::CUDAStream stream) {
  // Another process's memory, or a block that a graph's pool has taken back, has another deleter.
  if (pointer.get() == nullptr || pointer.get_deleter() != &Delete) return;
  const Address address = ToNumber(pointer.get());
  const StreamId handle = ToNumber(stream.stream());
  if (Heaps().RecordStream(address, stream.device_index(), handle, !IsExternal(stream))) return;
  const absl::MutexLock lock(&lists_mutex_);
  if (!uncached_.contains(pointer.get())) ThrowInvalidPointer(pointer.get());
}

void Allocator::emptyCache(c10::MempoolId_t pool) {
  if (!initialized()) return;
  const History::Call call(history_, RecordContext::ALL);
  absl::Status status;
  for (int device = 0; device < Heaps().size(); ++device) {
    const StreamId stream = CurrentStream(static_cast<c10::DeviceIndex>(device));
    status.Update((*heaps())[device].EmptyCache(pool, stream));
    if (settings_.check) ReportDamage((*heaps())[device]);
  }
  OrThrow(status);
}

#if GLASSHEAP_TORCH_SINCE(13)
c10::DataPtr Allocator::allocateWithAddress(size_t bytes, void* address) {
  if (bytes == 0) return allocate(0);
  const c10::DeviceIndex device = CurrentDevice();
  const History::Call call(history_, RecordContext::STATE);
  OrThrow(Heap(device).fixed().AllocateAt(NewRequest(bytes, CurrentStream(device), settings_.sites),
                                          ToNumber(address)));
  c10::DataPtr block(address, address, &Delete, Cuda(device));
  TellOfAllocation(Heap(device), device, address);
  return block;
}
#endif

}  // namespace glassheap
