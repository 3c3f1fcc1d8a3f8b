// Glassheap's own heap, as the checks use it. A failure throws.
#ifndef GLASSHEAP_TOOLS_DOCTOR_HEAP_H_
#define GLASSHEAP_TOOLS_DOCTOR_HEAP_H_

#include <cuda.h>

#include <memory>
#include <string>
#include <vector>

#include "allocator/heap/heap_policy.h"
#include "allocator/heap/sharing/shared_memory.h"
#include "tools/doctor/gpu.h"

namespace glassheap {
class HeapSet;
}  // namespace glassheap

namespace glassheap::doctor {

class Heap {
 public:
  explicit Heap(Backing backing) : Heap(HeapPolicy{.backing = backing}) {}
  explicit Heap(const HeapPolicy& policy);
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  Buffer Allocate(CUstream stream, uint64_t size, int device = 0);
  void Free(Buffer buffer);

  // These act on device 0.
  void CapAtReserved();
  void EmptyCache();
  void BeginCaptureScope(CUstream stream);
  void EndCaptureScope();
  SharedBlock Export(Buffer buffer);
  Buffer Import(const SharedBlock& shared, uint64_t size);
  void AddPeer(int device);
  uint64_t Spilled();
  std::vector<Corruption> Verify();  // The damage since the last call.

 private:
  std::string notice_;  // The heap gives one when it turns to segments by itself.
  std::unique_ptr<HeapSet> heaps_;
};

}  // namespace glassheap::doctor

#endif  // GLASSHEAP_TOOLS_DOCTOR_HEAP_H_
