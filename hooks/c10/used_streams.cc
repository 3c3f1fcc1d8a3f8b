#include "hooks/c10/used_streams.h"

#include <c10/cuda/CUDAStream.h>

#include <utility>

#include "hooks/c10/allocator.h"
#include "hooks/c10/handles.h"
#include "hooks/process/import_tables.h"

namespace glassheap {
namespace {

void Note(HeapSet& heaps, const c10::cuda::CUDAStream& stream) {
  const StreamId handle = ToNumber(stream.stream());
  // c10 never destroys its own streams. An external stream's id is simply its handle.
  const bool external = handle != 0 && std::cmp_equal(stream.id(), handle);
  for (int device = 0; device < heaps.size(); ++device) {
    heaps[device].checks().NoteStream({stream.device_index(), handle, external});
  }
}

void NoteAndSetStream(c10::cuda::CUDAStream stream) {
  HeapSet* heaps = Allocator::instance()->heaps();
  if (heaps != nullptr && !History::InTracker()) Note(*heaps, stream);
  c10::cuda::setCurrentCUDAStream(stream);
}

}  // namespace

void WatchUsedStreams() {
  RedirectImports({{"_ZN3c104cuda20setCurrentCUDAStreamENS0_10CUDAStreamE",
                    reinterpret_cast<void*>(&NoteAndSetStream)}});
}

void NoteCurrentStream(HeapSet& heaps, int device) {
  Note(heaps, c10::cuda::getCurrentCUDAStream(static_cast<c10::DeviceIndex>(device)));
}

}  // namespace glassheap
