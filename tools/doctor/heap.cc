#include "tools/doctor/heap.h"

#include "allocator/heap/heap_set.h"
#include "tools/doctor/cuda_calls.h"

namespace glassheap::doctor {
namespace {

constexpr PoolId kGraphPool = {1, 0};

StreamId IdOf(CUstream stream) { return reinterpret_cast<StreamId>(stream); }

}  // namespace

Heap::Heap(const HeapPolicy& policy)
    : heaps_(std::make_unique<HeapSet>(
          TheDriver(), Must(TheDriver().DeviceCount()), policy,
          HeapCallbacks{.notice = [this](std::string_view text) { notice_ = text; }})) {}

Heap::~Heap() = default;

Buffer Heap::Allocate(CUstream stream, uint64_t size, int device) {
  const Address address = Must((*heaps_)[device].Allocate({.bytes = size, .stream = IdOf(stream)}));
  // Otherwise a check of pages could pass on segments.
  if (!notice_.empty()) throw Failure("the heap gave up pages: " + notice_);
  return {address, size};
}

void Heap::Free(Buffer buffer) { heaps_->Free(buffer.address); }

void Heap::CapAtReserved() { (*heaps_)[0].SetCap(heaps_->Reserved(0), kUnknownSite); }

void Heap::EmptyCache() { Must((*heaps_)[0].EmptyCache()); }

void Heap::BeginCaptureScope(CUstream stream) {
  const auto accepts = [id = IdOf(stream)](StreamId asking) { return asking == id; };
  Must(heaps_->OpenScope(0, {kGraphPool, accepts, /*capture=*/true}, IdOf(stream), kUnknownSite));
}

void Heap::EndCaptureScope() { Must(heaps_->CloseScope(0, kGraphPool)); }

SharedBlock Heap::Export(Buffer buffer) {
  return Must((*heaps_)[0].sharing().Export(buffer.address));
}

Buffer Heap::Import(const SharedBlock& shared, uint64_t size) {
  return {Must((*heaps_)[0].sharing().Import(shared.memory)) + shared.offset, size};
}

void Heap::AddPeer(int device) { Must((*heaps_)[0].sharing().AddPeer(device)); }

uint64_t Heap::Spilled() { return (*heaps_)[0].reader().Counters().spilled; }

std::vector<Corruption> Heap::Verify() {
  Must((*heaps_)[0].checks().VerifyAll());
  return (*heaps_)[0].checks().TakeNew();
}

}  // namespace glassheap::doctor
