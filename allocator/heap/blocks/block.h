// A stretch of addresses in one use.
#ifndef GLASSHEAP_ALLOCATOR_HEAP_BLOCK_H_
#define GLASSHEAP_ALLOCATOR_HEAP_BLOCK_H_

#include <cstdint>

#include "allocator/base/ids.h"
#include "allocator/base/sizes.h"

namespace glassheap {

inline constexpr uint64_t kLargestSmallBlock = kMiB;
inline constexpr uint64_t kLargestRequest = 32 * kTiB;
inline constexpr uint64_t kLargestPadding = 2 * kGiB;

class Arena;

enum class Use : uint8_t {
  kLive,
  kPending,
  kFree,
  kGuard,   // Follows a checked block. It counts as cached, but is in no run.
  kVacant,  // Addresses with no memory that may be used.
  kEdge,    // Closes a span's ring of blocks, so that neighbours always exist.
};

// What makes freeing a live block more than the usual.
enum BlockMark : uint8_t {
  kOtherStreams = 1,
  kOversize = 2,
  kOnLentPages = 4,
  kSpilled = 8,
  kChecked = 16
};

// Free neighbours stay separate blocks while their sites differ, which keeps cached bytes
// attributed. Together they are one *run*, found by its head and coalesced in constant time.
struct alignas(64) Block {
  struct InRun {
    Block* partner;  // The run's tail in its head, and its head in its tail.
    Block** link;    // What points to the head in its bin's list.
    Block* bin_next;
  };
  struct InUse {
    Arena* arena;
    union {
      Block* table_next;  // While live.
      uint64_t waits;     // While pending: the streams that have not yet passed its free.
    };
    uint32_t padding;  // The size less the bytes requested.
    uint32_t step;
  };

  Address end() const { return address + size; }
  uint64_t requested() const { return size - in_use.padding; }
  uint64_t run_size() const { return in_run.partner->end() - address; }

  Address address = 0;
  uint64_t size = 0;
  Block* prev = nullptr;
  Block* next = nullptr;
  union {
    InRun in_run = {};  // While free.
    InUse in_use;       // While live or pending.
  };
  SiteId site = kNeverUsedSite;
  uint16_t bin = 0;
  Use use = Use::kEdge;
  uint8_t marks = 0;
};
static_assert(sizeof(Block) == 64, "one cache line");

struct Range {
  Address end() const { return address + size; }
  bool Holds(Range inner) const {
    return inner.address >= address && inner.size <= size &&
           inner.address - address <= size - inner.size;
  }
  bool Overlaps(Range other) const { return other.address < end() && address < other.end(); }

  Address address = 0;
  uint64_t size = 0;
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_HEAP_BLOCK_H_
