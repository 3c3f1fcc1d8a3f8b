#include "tools/sim/machine/address_space.h"

#include <iterator>

#include "allocator/base/sizes.h"

namespace glassheap::sim {

uint64_t AddressSpace::Take(uint64_t size, uint64_t alignment, uint64_t hint) {
  if (size > kEnd - kBegin || alignment > kEnd) return 0;
  if (Contains(hint) && hint % alignment == 0) {
    auto after = holes_.upper_bound(hint);
    if (after != holes_.begin() && hint + size <= std::prev(after)->second) {
      return Cut(std::prev(after), hint, size);
    }
  }
  for (auto hole = holes_.begin(); hole != holes_.end(); ++hole) {
    const uint64_t address = RoundUp(hole->first, alignment);
    if (address + size <= hole->second) return Cut(hole, address, size);
  }
  return 0;
}

uint64_t AddressSpace::TakeHighest(uint64_t size, uint64_t alignment) {
  for (auto hole = holes_.end(); hole != holes_.begin();) {
    if (--hole; hole->second - hole->first < size) continue;
    const uint64_t address = RoundDown(hole->second - size, alignment);
    if (address >= hole->first) return Cut(hole, address, size);
  }
  return 0;
}

uint64_t AddressSpace::Cut(Holes::iterator hole, uint64_t address, uint64_t size) {
  if (address + size < hole->second) holes_.emplace(address + size, hole->second);
  if (hole->first == address) {
    holes_.erase(hole);
  } else {
    hole->second = address;
  }
  return address;
}

void AddressSpace::Return(uint64_t address, uint64_t size) {
  uint64_t end = address + size;
  auto after = holes_.lower_bound(address);
  if (after != holes_.end() && after->first == end) {
    end = after->second;
    after = holes_.erase(after);
  }
  if (after != holes_.begin() && std::prev(after)->second == address) {
    std::prev(after)->second = end;
  } else {
    holes_.emplace_hint(after, address, end);
  }
}

}  // namespace glassheap::sim
