// The setting `spill`: host memory that the device can address, for requests that it cannot hold.
//
// Each spilled block is a segment of its own, in a lane that nothing searches. Once the block is
// freed, it goes back to the host at the next fence. So spilled memory is never reused, and no
// request can get any without first failing on the device.
#ifndef GLASSHEAP_ALLOCATOR_HEAP_SPILL_SPILL_H_
#define GLASSHEAP_ALLOCATOR_HEAP_SPILL_SPILL_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "allocator/heap/reclaim/reclaim_ladder.h"

namespace glassheap {

class Spill {
 public:
  Spill(HeapDevice& device, const HeapPolicy& policy, Limits& limits, const Ledger& ledger,
        Lanes& lanes, Segments& segments)
      : device_(device),
        policy_(policy),
        limits_(limits),
        ledger_(ledger),
        lanes_(lanes),
        segments_(segments) {}

  // Whether the setting leaves room for the request, and host memory is safe for it. A graph or a
  // pool would keep the memory for good, and NCCL may register a pool's.
  bool Accepts(const Request& request, PoolId pool) const;
  absl::StatusOr<Fit> Serve(const Request& request);
  // The block is back in its arena.
  void Release(Arena& arena, Range block);

  SpillRecord Record() const;

 private:
  void Note(const Request& request, uint64_t size);

  HeapDevice& device_;
  const HeapPolicy& policy_;
  Limits& limits_;
  const Ledger& ledger_;
  Lanes& lanes_;
  Segments& segments_;
  uint64_t held_ = 0;  // Also what has been freed, but not given back yet.
  uint32_t latest_step_ = 0;
  SpillRecord record_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_HEAP_SPILL_SPILL_H_
