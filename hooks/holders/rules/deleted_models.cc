#include "hooks/holders/rules/deleted_models.h"

#include "allocator/base/sizes.h"

namespace glassheap {
namespace {

constexpr uint64_t kLeastShareOfLive = 32;

// What stays alive if no graph keeps anything.
VertexSet HeldWithoutGraphs(const ScanResult& scan) {
  return scan.Survivors(
      [&](VertexId from, const Links::Link&) { return !scan.links.Is(from, VertexKind::kNode); });
}

}  // namespace

VertexId TensorOfLeaf(const Links& links, VertexId leaf) {
  for (const Links::Link& link : links.From(leaf)) {
    if (links.Is(link.other, VertexKind::kTensor)) return link.other;
  }
  return kNoVertex;
}

std::vector<VertexId> FindGraphsOfDeletedModels(const ScanResult& scan, const VertexSet& usable,
                                                const VertexSet& running) {
  const Links& links = scan.links;
  const VertexSet held = HeldWithoutGraphs(scan);
  // An operator's argument counts as running, though its backward pass may be long over.
  const auto is_in_use = [&](VertexId node) { return running[node] && usable[node]; };
  std::vector<VertexId> deleted;
  std::vector<VertexId> others;
  for (const VertexId leaf : links.Select([&](VertexId v) { return links[v].traits.leaf; })) {
    const VertexId tensor = TensorOfLeaf(links, leaf);
    if (tensor == kNoVertex) continue;
    if (held[tensor] || is_in_use(leaf)) {
      others.push_back(leaf);
    } else if (links[tensor].traits.parameter) {
      deleted.push_back(leaf);
    }
  }
  if (deleted.empty()) return {};
  // A backward pass has a purpose only if it gets to a gradient that the program can read.
  const VertexSet useful = links.Above(std::move(others), kNextLink);
  const VertexSet wanted =
      links.Below(links.Select([&](VertexId v) { return useful[v] && usable[v]; }), kNextLink);
  const auto is_idle = [&](VertexId v) {
    return !is_in_use(v) && !(usable[v] && wanted[v]) && scan.paths.IsOrdinary(v) &&
           scan.paths.kept_by(v) != KeptBy::kLibrary;
  };
  std::erase_if(deleted, [&](VertexId leaf) { return !is_idle(leaf); });

  uint64_t bytes = 0;
  for (const VertexId leaf : deleted) bytes += links[TensorOfLeaf(links, leaf)].detail * kKiB;
  if (bytes <= scan.live_bytes / kLeastShareOfLive) return {};
  const VertexSet above = links.Above(std::move(deleted), kNextLink);
  return links.Select([&](VertexId v) { return above[v] && is_idle(v); });
}

}  // namespace glassheap
