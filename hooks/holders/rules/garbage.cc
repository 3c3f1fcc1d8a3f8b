// Blocks that only unreachable cycles keep.
#include <algorithm>

#include "hooks/holders/rules/rules.h"

namespace glassheap {
namespace {

struct Cycle {
  std::vector<VertexId> loop;  // It ends where it begins.
  std::vector<VertexId> tail;  // From the loop's first vertex to the storage.
};

// Whatever refers to garbage is garbage, and something does, so going up must come round.
Cycle CycleAbove(const Links& links, VertexId storage) {
  std::vector<VertexId> walk;
  absl::flat_hash_map<VertexId, size_t> places;
  VertexId vertex = storage;
  while (places.try_emplace(vertex, walk.size()).second) {
    walk.push_back(vertex);
    if (links.Into(vertex).empty()) return {};  // Another thread is just freeing it.
    vertex = links.Into(vertex).front().other;
  }
  const auto entry = walk.rend() - static_cast<ptrdiff_t>(places[vertex]) - 1;
  Cycle cycle{.loop = {vertex}, .tail = {entry, walk.rend()}};
  cycle.loop.insert(cycle.loop.end(), walk.rbegin(), entry + 1);
  return cycle;
}

// An object says more than the dictionary of its attributes.
void StartAtOwner(Cycle& cycle) {
  cycle.loop.pop_back();
  cycle.tail.insert(cycle.tail.begin(), cycle.loop.back());
  cycle.loop.insert(cycle.loop.begin(), cycle.tail.front());
}

// Whether holds(vertex, kind) for one of the loop's links.
template <typename Predicate>
bool HasLink(const Links& links, const Cycle& cycle, const Predicate& holds) {
  const auto is_such = [&](VertexId from, VertexId to) {
    return std::ranges::any_of(links.From(from), [&](const Links::Link& link) {
      return link.other == to && holds(from, link.kind);
    });
  };
  return std::ranges::adjacent_find(cycle.loop, is_such) != cycle.loop.end();
}

void Describe(const Cycle& cycle, const RuleContext& context, Holding& holding) {
  const Links& links = context.scan.links;
  const auto in_loop = [&](const auto& holds) {
    return std::ranges::any_of(cycle.loop, [&](VertexId vertex) { return holds(links[vertex]); });
  };
  const auto endpoint = std::ranges::find_if(
      cycle.tail, [&](VertexId vertex) { return !links.Is(vertex, VertexKind::kObject); });
  holding.holder = context.names.OfLoosePath({cycle.tail.begin(), endpoint + 1});
  holding.evidence = {
      .reason = HoldReason::kCycle,
      .subject = context.names.OfLoosePath(cycle.loop),
      .collector_disabled = context.objects != nullptr && !context.objects->CollectorIsEnabled()};
  holding.action.cpp = context.objects == nullptr;
  if (HasLink(links, cycle, [&](VertexId from, EdgeKind kind) {
        return kind == EdgeKind::kSaved && links[from].traits.hooked;
      })) {
    holding.evidence = {HoldReason::kCycleThroughPackHook};
    holding.holder = {{PathStep::Kind::kScope, "saved_tensors_hooks"}};
  } else if (HasLink(links, cycle,
                     [](VertexId, EdgeKind kind) { return kind == EdgeKind::kGradient; }) &&
             in_loop([](const Vertex& vertex) { return vertex.kind == VertexKind::kNode; })) {
    holding.evidence = {HoldReason::kGradientsGraph};
    holding.holder = {{PathStep::Kind::kScope, "Tensor"}, {PathStep::Kind::kAttribute, "grad"}};
  } else if (in_loop([](const Vertex& vertex) { return vertex.kind == VertexKind::kNode; })) {
    holding.evidence.reason = HoldReason::kCycleThroughNode;
  } else if (in_loop([](const Vertex& vertex) { return vertex.traits.exception; })) {
    holding.evidence.reason = HoldReason::kCycleThroughError;
  }
}

}  // namespace

void AddGarbage(RuleContext& context) {
  Holding holding{.kind = HoldKind::kGarbage};
  const ScannedBlock* largest = nullptr;
  for (const ScannedBlock& block : context.scan.blocks) {
    if (block.storage == kNoVertex || !context.scan.paths.IsGarbage(block.storage)) continue;
    holding.blocks.push_back(block.record->address);
    if (largest == nullptr || block.record->size > largest->record->size) largest = &block;
  }
  if (largest == nullptr) return;
  Cycle cycle = CycleAbove(context.scan.links, largest->storage);
  if (cycle.loop.empty()) return;
  void* first = context.scan.links[cycle.loop.front()].object;
  if (first != nullptr && context.objects->TypeName(first) == "dict") StartAtOwner(cycle);
  Describe(cycle, context, holding);
  context.held.push_back(std::move(holding));
}

}  // namespace glassheap
