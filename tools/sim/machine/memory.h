// The devices' memory: reservations, pages, segments and the mappings between them.
#ifndef GLASSHEAP_TOOLS_SIM_MACHINE_MEMORY_H_
#define GLASSHEAP_TOOLS_SIM_MACHINE_MEMORY_H_

#include <cuda.h>

#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "allocator/base/sizes.h"
#include "tools/sim/machine/address_space.h"
#include "tools/sim/machine/allocation.h"
#include "tools/sim/machine/timelines.h"

namespace glassheap::sim {

inline constexpr uint64_t kGranularity = 2 * kMiB;

// One bit a device.
using DeviceSet = uint64_t;
inline constexpr int kMaxDevices = 64;
constexpr DeviceSet Only(int device) { return DeviceSet{1} << device; }

// From address to size.
using RangeMap = std::map<uint64_t, uint64_t>;

// Whether the last range that starts at or before `address` holds it.
bool Covers(const RangeMap& ranges, uint64_t address);

struct Mapping {
  enum Kind : uint8_t { kPage, kSegment, kImportedSegment };

  std::shared_ptr<Allocation> allocation;
  Kind kind = kPage;
  DeviceSet readers = 0;  // Each takes one of the driver's mappings: use Memory::SetReaders.
  DeviceSet writers = 0;
  // Of an imported segment: the sending process and its id there, and how often it is open.
  std::pair<int64_t, uint64_t> origin;
  int opens = 1;
  Clock uses;  // The work that has gone through this address range.
};

// The part of a range that lies in one mapping.
struct Piece {
  Mapping& mapping;
  uint64_t address;
  uint64_t offset;  // In the allocation.
  uint64_t size;
};

struct PageReference {
  std::shared_ptr<Allocation> allocation;
  int count = 0;
};

struct Memory {
  using Mappings = std::map<uint64_t, Mapping>;

  // The mapping that holds `address`, or the end.
  Mappings::iterator Find(uint64_t address);
  // False if part of the range is not mapped. The pieces before the gap are still visited.
  bool ForEachPiece(Range range, absl::FunctionRef<void(const Piece&)> visit);
  // Whether the range is made of whole page mappings, with no gap.
  bool IsWholePages(Range range);
  bool IsReserved(Range range) const;
  bool IsPartlyMapped(Range range);

  void Add(uint64_t address, Mapping mapping);
  Mappings::iterator Remove(Mappings::iterator mapping);
  void SetReaders(Mapping& mapping, DeviceSet readers);
  // Counts one more reference, and returns the handle.
  uint64_t Retain(const std::shared_ptr<Allocation>& page);

  AddressSpace addresses;
  RangeMap reservations;
  Mappings mappings;
  std::unordered_map<uint64_t, PageReference> pages;  // By handle, which is the allocation's id.
  std::unordered_map<uint64_t, std::weak_ptr<Allocation>> exported;
  uint64_t next_id = 1;
  MappingUse use;

  // Allocations that hold the bytes of small copies until the next kernel.
  std::vector<std::weak_ptr<Allocation>> remembering;
  uint64_t remembered_bytes = 0;
  RangeMap remembered_ranges;
};

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_MACHINE_MEMORY_H_
