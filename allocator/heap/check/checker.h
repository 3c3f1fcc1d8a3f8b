// The setting `check`: finds writes past the end of a block, and after its free.
//
//   a live block     | the tensor, filled when it is new | padding | guard |
//   once freed       | filled again                      | padding | guard |   in quarantine
//
// The fill is 0xFF, which is NaN in every floating-point type. A freed block stays pending in a
// quarantine. It leaves only behind a wait for the whole device, and is then read back: any byte
// that is no longer 0xFF was written by mistake.
//
// Invariants:
// - Every block of the default pool passes through the quarantine, so no stream uses its cached
//   memory. A new block can therefore be filled at once, on a stream of the driver's own.
// - A freed block is filled on its own stream. That happens at the free if all other streams that
//   the program has used are idle. Otherwise it waits for its stream's next request, when PyTorch
//   could have reused it too. FSDP2 relies on that delay (safety rule 3).
// - Private pools are left alone, since graphs replay into their free blocks.
#ifndef GLASSHEAP_ALLOCATOR_HEAP_CHECK_CHECKER_H_
#define GLASSHEAP_ALLOCATOR_HEAP_CHECK_CHECKER_H_

#include <cstdint>
#include <deque>
#include <set>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "allocator/heap/blocks/lanes.h"
#include "allocator/heap/in_use/block_table.h"

namespace glassheap {

inline constexpr uint64_t kGuardBytes = kBlockAlignment;

// A stream that the program works on, of any device.
struct UsedStream {
  int device = 0;
  StreamId handle = 0;
  bool external = false;  // It may be destroyed at any time, so it cannot be asked if it is busy.

  auto operator<=>(const UsedStream&) const = default;
};

class Checker {
 public:
  Checker(HeapDevice& device, Lanes& lanes, BlockTable& blocks)
      : device_(device), lanes_(lanes), blocks_(blocks), streams_{{device.index(), 0}} {}

  void NoteStream(const UsedStream& stream) { streams_.insert(stream); }
  void NoteFreeSite(Address address, SiteId site);

  // Before each request to the default pool. It waits for the device if the quarantine is full.
  absl::Status BeforeRequest(StreamId stream);
  // Carves a guard off the run that follows a new block, and fills both.
  absl::Status Arm(Block* block);
  // Takes a freed block, which the table holds as pending.
  void Quarantine(Block* block);

  // The device has been waited for: verifies the quarantine, and empties it.
  absl::Status AfterFence();
  // Waits for the device, and verifies all guards and the quarantine.
  absl::Status VerifyAll();

  uint64_t quarantined() const { return quarantined_; }
  const std::vector<Corruption>& corruptions() const { return corruptions_; }
  std::vector<Corruption> TakeNew() { return std::exchange(new_, {}); }

 private:
  struct Held {
    Block* block = nullptr;
    SiteId freed_at = kNeverUsedSite;
    bool filled = false;
  };

  bool MayFillAtFree(StreamId own_handle) const;
  void FillInOrder(Held& held);
  void Shrink(uint64_t bytes, size_t least_blocks);
  absl::Status Verify(const Held& held);
  absl::Status VerifyRange(const Held& held, Range range, Corruption::Kind kind);
  void Note(const Corruption& corruption);

  HeapDevice& device_;
  Lanes& lanes_;
  BlockTable& blocks_;
  std::set<UsedStream> streams_;
  absl::flat_hash_map<const Block*, SiteId> free_sites_;
  std::deque<Held> quarantine_;  // Oldest first.
  uint64_t quarantined_ = 0;
  uint64_t unfilled_ = 0;
  uint64_t limit_ = 0;
  std::vector<uint8_t> buffer_;
  std::vector<Corruption> corruptions_;
  std::vector<Corruption> new_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_HEAP_CHECK_CHECKER_H_
