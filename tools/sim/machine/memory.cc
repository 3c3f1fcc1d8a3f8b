#include "tools/sim/machine/memory.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

namespace glassheap::sim {

bool Covers(const RangeMap& ranges, uint64_t address) {
  const auto after = ranges.upper_bound(address);
  return after != ranges.begin() && address - std::prev(after)->first < std::prev(after)->second;
}

Memory::Mappings::iterator Memory::Find(uint64_t address) {
  auto after = mappings.upper_bound(address);
  if (after == mappings.begin()) return mappings.end();
  auto found = std::prev(after);
  return address - found->first < found->second.allocation->size ? found : mappings.end();
}

bool Memory::ForEachPiece(Range range, absl::FunctionRef<void(const Piece&)> visit) {
  for (auto it = Find(range.address); range.size > 0; ++it) {
    if (it == mappings.end() || it->first > range.address) return false;
    const uint64_t offset = range.address - it->first;
    const uint64_t size = std::min(range.size, it->second.allocation->size - offset);
    visit({it->second, range.address, offset, size});
    range = {range.address + size, range.size - size};
  }
  return true;
}

bool Memory::IsWholePages(Range range) {
  bool whole = range.size > 0;
  const bool mapped = ForEachPiece(range, [&](const Piece& piece) {
    whole &= piece.mapping.kind == Mapping::kPage && piece.size == piece.mapping.allocation->size;
  });
  return mapped && whole;
}

bool Memory::IsReserved(Range range) const {
  auto after = reservations.upper_bound(range.address);
  if (after == reservations.begin()) return false;
  const auto [address, size] = *std::prev(after);
  return range.size <= size && range.address - address <= size - range.size;
}

bool Memory::IsPartlyMapped(Range range) {
  auto next = mappings.lower_bound(range.address);
  return Find(range.address) != mappings.end() ||
         (next != mappings.end() && next->first - range.address < range.size);
}

void Memory::Add(uint64_t address, Mapping mapping) {
  ++mapping.allocation->mappings;
  SetReaders(mapping, std::exchange(mapping.readers, 0));
  mappings.emplace(address, std::move(mapping));
}

Memory::Mappings::iterator Memory::Remove(Mappings::iterator mapping) {
  Allocation& allocation = *mapping->second.allocation;
  --allocation.mappings;
  SetReaders(mapping->second, 0);
  if (mapping->second.kind != Mapping::kPage) addresses.Return(mapping->first, allocation.size);
  return mappings.erase(mapping);
}

void Memory::SetReaders(Mapping& mapping, DeviceSet readers) {
  use.held += std::popcount(readers) - std::popcount(std::exchange(mapping.readers, readers));
  use.peak = std::max(use.peak, use.held);
}

uint64_t Memory::Retain(const std::shared_ptr<Allocation>& page) {
  PageReference& reference = pages[page->id];
  reference.allocation = page;
  ++reference.count;
  return page->id;
}

}  // namespace glassheap::sim
