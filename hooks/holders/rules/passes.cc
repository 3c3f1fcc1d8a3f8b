// How many forward passes a graph is made of.
#include <algorithm>

#include "hooks/holders/rules/deleted_models.h"
#include "hooks/holders/rules/rules.h"

namespace glassheap {
namespace {

// The block of a leaf that only a graph keeps, or null. In C++ every leaf passes for a parameter.
const ScannedBlock* BlockOfOldInput(const ScanResult& scan, VertexId leaf) {
  const VertexId tensor = TensorOfLeaf(scan.links, leaf);
  if (tensor == kNoVertex || !scan.paths.ThroughGraph(tensor)) return nullptr;
  if (scan.links[tensor].traits.parameter && scan.links[tensor].object != nullptr) return nullptr;
  for (const Links::Link& link : scan.links.From(tensor)) {
    if (const ScannedBlock* block = scan.BlockOf(link.other)) return block;
  }
  return nullptr;
}

}  // namespace

uint32_t CountPasses(const ScanResult& scan, const std::vector<VertexId>& nodes) {
  const Links& links = scan.links;
  absl::flat_hash_map<VertexId, uint32_t> uses;
  for (const VertexId node : nodes) {
    for (const Links::Link& link : links.From(node)) {
      if (link.kind == EdgeKind::kNext && links[link.other].traits.leaf) ++uses[link.other];
    }
  }
  uint32_t passes = nodes.empty() ? 0 : 1;
  std::vector<uint32_t> counts;
  absl::flat_hash_map<SiteId, uint32_t> inputs;
  for (const auto& [leaf, count] : uses) {
    if (const ScannedBlock* input = BlockOfOldInput(scan, leaf)) {
      passes = std::max(passes, ++inputs[input->record->site]);
    } else {
      counts.push_back(count);
    }
  }
  std::ranges::sort(counts);
  return counts.empty() ? passes : std::max(passes, counts[counts.size() / 2]);
}

}  // namespace glassheap
