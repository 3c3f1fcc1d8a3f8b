// What PyTorch's allocator did on one device, as far as a snapshot recorded it.
#ifndef GLASSHEAP_TOOLS_READERS_PYTORCH_HISTORY_HISTORY_H_
#define GLASSHEAP_TOOLS_READERS_PYTORCH_HISTORY_HISTORY_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "allocator/base/ids.h"
#include "allocator/base/sizes.h"

namespace glassheap {

struct HistoryEvent {
  enum class Kind : uint8_t {
    kAllocated,
    kFreeRequested,
    kFreeCompleted,  // Later than the request if another stream still used the block.
    kReserved,       // From the driver.
    kReleased,
    kOutOfMemory,  // `address` holds the bytes that the driver had free.
  };
  Kind kind = Kind::kAllocated;
  bool by_empty_cache = false;  // For kReleased, if its stack says so.
  SiteId site = kUnknownSite;   // For a free, the site that allocated.
  Address address = 0;
  uint64_t size = 0;  // For a block, the bytes requested.
  StreamId stream = 0;
  int64_t unix_micros = 0;  // 0 if unknown.
};

// Whole, even where the recording began late, stopped early or skipped actions: each block is
// allocated first and freed in two events, and those that remain are the snapshot's own.
struct DeviceHistory {
  int device = 0;
  std::vector<HistoryEvent> events;
  // The first events stand for the segments and blocks that are older than the recording.
  size_t first_recorded = 0;
  size_t recorded_allocations = 0;
};

// The totals as events go by.
struct HistoryTotals {
  uint64_t requested = 0;
  uint64_t live = 0;  // Each block rounded up, as the allocator does at the least.
  uint64_t pending = 0;
  uint64_t reserved = 0;

  static constexpr uint64_t BlockSize(const HistoryEvent& event) {
    return RoundUp(event.size, 512);
  }

  void Add(const HistoryEvent& event) {
    using Kind = HistoryEvent::Kind;
    if (event.kind == Kind::kAllocated) {
      requested += event.size;
      live += BlockSize(event);
    } else if (event.kind == Kind::kFreeRequested) {
      requested -= event.size;
      live -= BlockSize(event);
      pending += BlockSize(event);
    }
    if (event.kind == Kind::kFreeCompleted) pending -= BlockSize(event);
    if (event.kind == Kind::kReserved) reserved += event.size;
    if (event.kind == Kind::kReleased) reserved -= event.size;
  }
};

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_READERS_PYTORCH_HISTORY_HISTORY_H_
