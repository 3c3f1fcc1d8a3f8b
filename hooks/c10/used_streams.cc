#include "hooks/c10/used_streams.h"

#include <utility>

#include "hooks/c10/allocator.h"
#include "hooks/c10/handles.h"
#include "hooks/process/import_tables.h"

namespace glassheap {
namespace {

void Note(HeapSet& heaps, const c10::cuda::CUDAStream& stream) {
  const UsedStream used = {stream.device_index(), ToNumber(stream.stream()), IsExternal(stream)};
  for (int device = 0; device < heaps.size(); ++device) {
    heaps[device].checks().NoteStream(used);
  }
}

void NoteAndSetStream(c10::cuda::CUDAStream stream) {
  HeapSet* heaps = Allocator::instance()->heaps();
  if (heaps != nullptr && !History::InTracker()) Note(*heaps, stream);
  c10::cuda::setCurrentCUDAStream(stream);
}

}  // namespace

// c10 uses such a stream's handle as its id.
bool IsExternal(const c10::cuda::CUDAStream& stream) {
  const StreamId handle = ToNumber(stream.stream());
  return handle != 0 && std::cmp_equal(stream.id(), handle);
}

void WatchUsedStreams() {
  RedirectImports({{"_ZN3c104cuda20setCurrentCUDAStreamENS0_10CUDAStreamE",
                    reinterpret_cast<void*>(&NoteAndSetStream)}});
}

void NoteCurrentStream(HeapSet& heaps, int device) {
  Note(heaps, c10::cuda::getCurrentCUDAStream(static_cast<c10::DeviceIndex>(device)));
}

}  // namespace glassheap
