#include "hooks/holders/rules/names.h"

#include <algorithm>

#include "hooks/holders/rules/private_paths.h"

namespace glassheap {
namespace {

using Kind = PathStep::Kind;

// Up to this many, named members are an object's fields rather than a collection's items.
constexpr uint32_t kMostFields = 12;
constexpr size_t kStepsAtEachEnd = 8;

Holder Join(std::vector<Holder> parts) {
  std::erase(parts, Holder());
  if (parts.size() > 2 * kStepsAtEachEnd + 1) {
    parts.erase(parts.begin() + kStepsAtEachEnd + 1, parts.end() - kStepsAtEachEnd);
    parts[kStepsAtEachEnd] = {{Kind::kOmitted}};
  }
  Holder joined;
  for (const Holder& part : parts) joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

std::vector<uint32_t> CountBranches(const Paths& paths, VertexId size) {
  std::vector<uint32_t> branches(size);
  for (auto vertex = paths.order().rbegin(); vertex != paths.order().rend(); ++vertex) {
    const VertexId parent = paths.parent(*vertex);
    const bool leads = branches[*vertex] > 0 || paths.endpoint(*vertex) == *vertex;
    if (parent != kNoVertex && leads) ++branches[parent];
  }
  return branches;
}

// Calls visit(parameter, module) with the module that has the best path among those that own it.
// The parameter's own shortest path often leads through an optimizer instead.
template <typename Visit>
void VisitParameters(const ScanResult& scan, const Visit& visit) {
  const Links& links = scan.links;
  VertexSet seen(links.size());
  for (const VertexId module : scan.paths.order()) {
    if (!links[module].traits.module || seen[module] || !scan.paths.IsNamed(module)) continue;
    seen[module] = true;
    for (std::vector<VertexId> stack = {module}; !stack.empty();) {
      const VertexId owner = stack.back();
      stack.pop_back();
      for (const Links::Link& link : links.From(owner)) {
        const Vertex& member = links[link.other];
        if (seen[link.other] || member.traits.sequence) continue;
        seen[link.other] = true;
        if (member.traits.parameter) visit(link.other, module);
        if (member.kind == VertexKind::kObject) stack.push_back(link.other);
      }
    }
  }
}

}  // namespace

Names::Names(const ScanResult& scan, ObjectHeap* objects)
    : scan_(scan),
      objects_(objects),
      branches_(CountBranches(scan.paths, scan.links.size())),
      positions_(scan.links.size()) {
  for (const VertexId vertex : scan.paths.order()) {
    Position& position = positions_[vertex];
    const VertexId parent = scan.paths.parent(vertex);
    if (parent == kNoVertex) {
      position.start = vertex;
      continue;
    }
    position = positions_[parent];
    ++position.depth;
    const Traits& traits = scan.links[parent].traits;
    if (branches_[parent] > (traits.sequence ? 1 : kMostFields) &&
        (position.container == kNoVertex || branches_[parent] > branches_[position.container])) {
      position.container = parent;
    }
    if (position.instance == kNoVertex && scan.paths.kept_by(parent) == KeptBy::kUnseen &&
        branches_[parent] > 0 && scan.links.Is(parent, VertexKind::kObject) &&
        objects->HasUsersClass(scan.links[parent].object)) {
      position.instance = parent;
    }
  }
  VisitParameters(
      scan, [&](VertexId parameter, VertexId module) { positions_[parameter].module = module; });
}

NameGroup Names::NameGroupOf(VertexId endpoint) const {
  const Position& position = positions_[endpoint];
  const Root* root = RootOf(endpoint);
  if (root != nullptr && root->keeper != HoldReason::kNone) return {position.start, 0};
  if (root == nullptr && position.instance != kNoVertex && !IsInLooseContainer(endpoint)) {
    return {position.instance, 0};
  }
  if (position.module != kNoVertex) return {position.module, 0};
  return {position.container == kNoVertex ? endpoint : position.container, position.depth};
}

const Root* Names::RootOf(VertexId vertex) const {
  const VertexId start = positions_[vertex].start;
  if (start == kNoVertex || !scan_.links.Is(start, VertexKind::kRoot)) return nullptr;
  return &scan_.links.AsRoot(start);
}

std::vector<Holder> Names::Steps(std::span<const VertexId> path) const {
  const Links& links = scan_.links;
  const std::span<const VertexId> whole = path;
  std::vector<Holder> parts;
  if (links.Is(path.front(), VertexKind::kRoot)) {
    const Root& root = links.AsRoot(path.front());
    if (root.keeper != HoldReason::kNone) return {root.name};
    parts = {root.name, {}};
    path = path.subspan(1);
  } else {
    parts.push_back({{Kind::kScope, objects_->TypeName(links[path.front()].object)}});
  }
  std::vector<void*> objects;
  for (const VertexId vertex : path) objects.push_back(links[vertex].object);
  for (Holder& step : objects_->StepsAlong(objects)) parts.push_back(std::move(step));
  SkipPrivateSteps(scan_, *objects_, whole, parts);
  return parts;
}

Holder Names::OfLoosePath(std::span<const VertexId> path) const {
  return objects_ == nullptr || path.empty() ? Holder() : Join(Steps(path));
}

Holder Names::OfPath(std::span<const VertexId> path) const {
  return path.size() > 1 && scan_.links.Is(path.front(), VertexKind::kRoot) ? OfLoosePath(path)
                                                                            : Holder();
}

bool Names::IsInLooseContainer(VertexId endpoint) const {
  const Position& position = positions_[endpoint];
  return position.container != kNoVertex && position.container != position.start &&
         position.module == kNoVertex && scan_.links.Is(position.container, VertexKind::kObject);
}

bool Names::HasName(VertexId endpoint) const {
  return RootOf(endpoint) != nullptr || IsInLooseContainer(endpoint) ||
         positions_[endpoint].instance != kNoVertex;
}

std::optional<double> Names::FilledShare(VertexId endpoint) const {
  const VertexId container = positions_[endpoint].container;
  if (container == kNoVertex || !scan_.links.Is(container, VertexKind::kObject)) {
    return std::nullopt;
  }
  const std::optional<uint64_t> bound = objects_->BoundOf(scan_.links[container].object);
  if (!bound || *bound == 0) return std::nullopt;
  return std::min(1.0, branches_[container] / static_cast<double>(*bound));
}

Holder Names::OfGradients(VertexId first, VertexId last) const {
  Holder holder = OfGroup(first, last);
  if (holder.empty()) {
    holder = {{Kind::kScope, "Tensor"}};
  } else if (positions_[first].module != kNoVertex) {
    holder.insert(holder.end(), {{Kind::kAttribute, "parameters()"}, {Kind::kAnyItem}});
  }
  holder.push_back({Kind::kAttribute, "grad"});
  return holder;
}

Holder Names::OfGroup(VertexId first, VertexId last) const {
  if (!HasName(first)) return {};
  const auto [owner, depth] = NameGroupOf(first);
  if (scan_.links.Is(owner, VertexKind::kRoot)) return RootOf(first)->name;
  if (depth == 0 && RootOf(first) == nullptr) return OfLoosePath({&owner, 1});
  if (depth == 0) return OfPath(scan_.paths.PathTo(owner));
  const auto parts_of = [&, container = owner](VertexId endpoint) {
    const std::vector<VertexId> path = scan_.paths.PathTo(endpoint);
    const size_t skipped = RootOf(endpoint) != nullptr ? 0 : positions_[container].depth - 1;
    return Steps(std::span(path).subspan(skipped));
  };
  std::vector<Holder> parts = parts_of(first);
  const std::vector<Holder> others = parts_of(last);
  for (size_t i = 0; i < std::min(parts.size(), others.size()); ++i) {
    if (parts[i] == others[i]) continue;
    const bool member = HasStep(parts[i], Kind::kAttribute) || HasStep(parts[i], Kind::kUnnamed);
    parts[i] = {member ? PathStep{Kind::kAttribute, "*"} : PathStep{Kind::kAnyItem}};
  }
  return Join(std::move(parts));
}

}  // namespace glassheap
