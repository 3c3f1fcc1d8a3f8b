#include "tools/readers/pytorch/history/cached_sites.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"

namespace glassheap {
namespace {

// Cached blocks by the address at which they end.
using Pieces = absl::btree_map<Address, BlockRecord>;

void Put(Pieces& pieces, Address start, Address end, SiteId site) {
  if (start < end) pieces[end] = {.address = start, .size = end - start, .site = site};
}

// Moves what the event's block covered from `remaining` to `attributed`.
void Attribute(const HistoryEvent& event, Pieces& remaining, Pieces& attributed) {
  const Address end = event.address + HistoryTotals::BlockSize(event);
  for (auto found = remaining.upper_bound(event.address);
       end > event.address && found != remaining.end() && found->second.address < end;
       found = remaining.upper_bound(event.address)) {
    const auto [piece_end, piece] = *found;
    remaining.erase(found);
    Put(remaining, piece.address, event.address, piece.site);
    Put(remaining, end, piece_end, piece.site);
    Put(attributed, std::max(piece.address, event.address), std::min(piece_end, end), event.site);
  }
}

void AppendPieces(const BlockRecord& block, const Pieces& pieces,
                  std::vector<BlockRecord>& blocks) {
  for (auto found = pieces.upper_bound(block.address);
       found != pieces.end() && found->first <= block.address + block.size; ++found) {
    const BlockRecord& piece = found->second;
    if (piece.address > block.address && blocks.back().site == piece.site) {
      blocks.back().size += piece.size;
    } else {
      blocks.push_back(piece);
    }
  }
}

}  // namespace

void AttributeCachedBytes(const DeviceHistory& history, HeapSnapshot& heap) {
  Pieces remaining;
  for (const SegmentRecord& segment : heap.segments) {
    for (const BlockRecord& block : segment.blocks) {
      if (block.state != BlockState::kCached) continue;
      Put(remaining, block.address, block.address + block.size, block.site);
    }
  }
  Pieces attributed;
  for (const HistoryEvent& event : std::views::reverse(history.events)) {
    if (event.kind == HistoryEvent::Kind::kAllocated) Attribute(event, remaining, attributed);
  }
  attributed.merge(remaining);
  for (SegmentRecord& segment : heap.segments) {
    for (const BlockRecord& block : std::exchange(segment.blocks, {})) {
      if (block.state == BlockState::kCached) {
        AppendPieces(block, attributed, segment.blocks);
      } else {
        segment.blocks.push_back(block);
      }
    }
  }
}

}  // namespace glassheap
