// The setting `check` fills a block at its free only if no other stream could still be using it. So
// it has to hear of each stream that PyTorch works on, also of one that never allocates.
#ifndef GLASSHEAP_HOOKS_C10_USED_STREAMS_H_
#define GLASSHEAP_HOOKS_C10_USED_STREAMS_H_

#include <c10/cuda/CUDAStream.h>

#include "allocator/heap/heap_set.h"

namespace glassheap {

// Whether somebody else made the stream, and so may destroy it. c10 never destroys its own.
bool IsExternal(const c10::cuda::CUDAStream& stream);

// From now on, the heaps hear of each stream that becomes current.
void WatchUsedStreams();

// Tells them of this thread's current stream, which may have been set before that.
void NoteCurrentStream(HeapSet& heaps, int device);

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_C10_USED_STREAMS_H_
