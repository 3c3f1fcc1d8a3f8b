#include "hooks/holders/rules/scan_result.h"

namespace glassheap {

ScanResult::ScanResult(const ReferenceGraph& graph, const Snapshot& snapshot,
                       const std::vector<Address>& workspaces)
    : links(graph), paths(links) {
  for (const DeviceSnapshot& device : snapshot.devices) {
    for (const SegmentRecord& segment : device.heap.segments) {
      for (const BlockRecord& block : segment.blocks) {
        if (block.state != BlockState::kLive) continue;
        index_of_block[block.address] = static_cast<uint32_t>(blocks.size());
        blocks.push_back({.record = &block});
        live_bytes += block.size;
      }
    }
  }
  for (VertexId vertex = 0; vertex < links.size(); ++vertex) {
    if (!links.Is(vertex, VertexKind::kStorage)) continue;
    const auto found = index_of_block.find(graph.addresses[links[vertex].detail]);
    if (found != index_of_block.end()) blocks[found->second].storage = vertex;
  }
  AssignRoles(snapshot, workspaces, *this);
}

const ScannedBlock* ScanResult::BlockOf(VertexId vertex) const {
  if (!links.Is(vertex, VertexKind::kStorage)) return nullptr;
  const auto found = index_of_block.find(links.graph().addresses[links[vertex].detail]);
  return found == index_of_block.end() ? nullptr : &blocks[found->second];
}

}  // namespace glassheap
