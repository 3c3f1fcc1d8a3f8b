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

// Moves what the event's block covered from `open` to `settled`.
void Settle(const HistoryEvent& event, Pieces& open, Pieces& settled) {
  const Address end = event.address + HistoryTotals::BlockSize(event);
  for (auto found = open.upper_bound(event.address);
       end > event.address && found != open.end() && found->second.address < end;
       found = open.upper_bound(event.address)) {
    const auto [piece_end, piece] = *found;
    open.erase(found);
    Put(open, piece.address, event.address, piece.site);
    Put(open, end, piece_end, piece.site);
    Put(settled, std::max(piece.address, event.address), std::min(piece_end, end), event.site);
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
  Pieces open;
  for (const SegmentRecord& segment : heap.segments) {
    for (const BlockRecord& block : segment.blocks) {
      if (block.state != BlockState::kCached) continue;
      Put(open, block.address, block.address + block.size, block.site);
    }
  }
  Pieces settled;
  for (const HistoryEvent& event : std::views::reverse(history.events)) {
    if (event.kind == HistoryEvent::Kind::kAllocated) Settle(event, open, settled);
  }
  settled.merge(open);
  for (SegmentRecord& segment : heap.segments) {
    for (const BlockRecord& block : std::exchange(segment.blocks, {})) {
      if (block.state == BlockState::kCached) {
        AppendPieces(block, settled, segment.blocks);
      } else {
        segment.blocks.push_back(block);
      }
    }
  }
}

}  // namespace glassheap
