#include "hooks/holders/rules/private_paths.h"

#include <algorithm>

namespace glassheap {
namespace {

// The index of the last vertex that a library's private attribute leads to, or 0.
size_t LastPrivateStep(const Links& links, ObjectHeap& objects, std::span<const VertexId> path,
                       const std::vector<Holder>& parts) {
  size_t last = 0;
  size_t owner = links.Is(path.front(), VertexKind::kRoot) ? 1 : 0;
  for (size_t i = owner + 1; i < path.size(); ++i) {
    if (parts[i].empty()) continue;  // It leads to a dictionary of attributes, or the like.
    void* object = links[path[owner]].object;
    if (parts[i].back().IsPrivate() && object != nullptr && !objects.HasUsersClass(object))
      last = i;
    owner = i;
  }
  return last;
}

const Root* UsersVariableFor(const Links& links, VertexId vertex) {
  for (const Links::Link& link : links.Into(vertex)) {
    const Vertex& holder = links[link.other];
    if (holder.kind == VertexKind::kRoot && holder.tier == Tier::kVariables) {
      return &links.AsRoot(link.other);
    }
  }
  return nullptr;
}

}  // namespace

void SkipPrivateSteps(const ScanResult& scan, ObjectHeap& objects, std::span<const VertexId> path,
                      std::vector<Holder>& parts) {
  const Links& links = scan.links;
  // A cycle is told in full, and so is the way to an exception's frames.
  const auto is_exception = [&](VertexId vertex) { return links[vertex].traits.exception; };
  if (scan.paths.IsGarbage(path.front()) || std::ranges::any_of(path, is_exception)) return;
  const size_t last = LastPrivateStep(links, objects, path, parts);
  for (size_t i = last; last > 0 && i < path.size() && links.Is(path[i], VertexKind::kObject);
       ++i) {
    void* object = links[path[i]].object;
    if (const Root* variable = UsersVariableFor(links, path[i])) {
      parts[i] = variable->name;
    } else if (objects.HasUsersClass(object)) {
      parts[i] = {{PathStep::Kind::kScope, objects.TypeName(object)}};
    } else {
      continue;
    }
    std::fill_n(parts.begin(), i, Holder());
    return;
  }
}

}  // namespace glassheap
