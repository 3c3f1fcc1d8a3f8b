#include "hooks/holders/rules/components.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace glassheap {
namespace {

void NoteActivations(const ScanResult& scan, VertexId node, Component& component,
                     absl::flat_hash_set<const ScannedBlock*>& counted) {
  for (const Links::Link& saved : scan.links.From(node)) {
    if (saved.kind != EdgeKind::kSaved) continue;
    for (const Links::Link& part : scan.links.From(saved.other)) {
      const ScannedBlock* block = scan.BlockOf(part.other);
      if (block == nullptr || block->role != Role::kActivations) continue;
      if (counted.insert(block).second) component.sites[block->record->site] += block->record->size;
      component.step = std::max(component.step, block->record->step);
    }
  }
}

Component TakeComponent(const ScanResult& scan, VertexId seed, VertexSet& remaining) {
  const Links& links = scan.links;
  const auto sequence = [&](VertexId node) { return links.NumberOf(node).sequence; };
  Component component{.nodes = {seed}, .newest = seed, .oldest = seed};
  absl::flat_hash_set<const ScannedBlock*> counted;
  remaining[seed] = false;
  for (size_t next = 0; next < component.nodes.size(); ++next) {
    const VertexId node = component.nodes[next];
    if (sequence(node) > sequence(component.newest)) component.newest = node;
    if (sequence(node) < sequence(component.oldest)) component.oldest = node;
    NoteActivations(scan, node, component, counted);
    for (const auto& neighbours : {links.From(node), links.Into(node)}) {
      for (const Links::Link& link : neighbours) {
        if (link.kind != EdgeKind::kNext || !remaining[link.other]) continue;
        remaining[link.other] = false;
        component.nodes.push_back(link.other);
      }
    }
  }
  return component;
}

}  // namespace

std::vector<Component> SplitIntoComponents(const ScanResult& scan, const VertexSet& members) {
  std::vector<Component> components;
  VertexSet remaining = members;
  for (VertexId vertex = 0; vertex < remaining.size(); ++vertex) {
    if (remaining[vertex]) components.push_back(TakeComponent(scan, vertex, remaining));
  }
  return components;
}

}  // namespace glassheap
