// The holders of blocks that are in ordinary use.
#include <algorithm>
#include <map>
#include <tuple>

#include "allocator/base/sizes.h"
#include "hooks/holders/rules/rules.h"

namespace glassheap {
namespace {

constexpr size_t kMostHolders = 48;
constexpr size_t kNodesWorthAHolding = 1000;
constexpr uint32_t kPassesOfAChain = 3;
constexpr size_t kMostOwners = 3;

struct Group {
  bool graph = false;
  bool gradients = false;  // It is the graph of the endpoints' .grad.
  VertexId first = kNoVertex;
  VertexId last = kNoVertex;
  uint64_t bytes = 0;
  std::vector<Address> blocks;
  std::vector<VertexId> nodes;

  // Many small things matter too: they are what growth looks like early on.
  uint64_t Weight() const { return bytes + 64 * kKiB * blocks.size() + 4 * kKiB * nodes.size(); }
};

class Grouping {
 public:
  explicit Grouping(const RuleContext& context) : context_(context) {}

  // What has no name makes one group for graphs, and one for the rest.
  Group& GroupOf(VertexId vertex) {
    const Paths& paths = context_.scan.paths;
    const VertexId endpoint = paths.endpoint(vertex);
    const NameGroup name = context_.names.HasName(endpoint) ? context_.names.NameGroupOf(endpoint)
                                                            : NameGroup{kNoVertex, 0};
    const bool graph = paths.ThroughGraph(vertex);
    const bool gradients = paths.ThroughGradientsGraph(vertex);
    const auto [place, added] =
        places_.try_emplace(std::tuple(name, graph, gradients), groups_.size());
    if (added) groups_.push_back({graph, gradients, endpoint, endpoint});
    Group& group = groups_[place->second];
    group.first = std::min(group.first, endpoint);
    group.last = std::max(group.last, endpoint);
    return group;
  }

  std::vector<Group> Largest() && {
    std::erase_if(groups_, [](const Group& group) {
      return group.blocks.empty() && group.nodes.size() < kNodesWorthAHolding;
    });
    std::ranges::stable_sort(groups_, std::greater(), &Group::Weight);
    groups_.resize(std::min(groups_.size(), kMostHolders));
    return std::move(groups_);
  }

 private:
  const RuleContext& context_;
  std::vector<Group> groups_;
  absl::flat_hash_map<std::tuple<NameGroup, bool, bool>, size_t> places_;
};

// A graph that is carried from step to step dies only if all who carry it let go. Those are the
// variables that last as long as its owner, and lead to its older half too.
void AddOtherOwners(const Group& group, const RuleContext& context, Holding& holding) {
  const ScanResult& scan = context.scan;
  const Links& links = scan.links;
  const Names& names = context.names;
  const Root* owner = names.RootOf(group.first);
  if (owner == nullptr || owner->keeper != HoldReason::kNone || holding.blocks.empty()) return;
  std::vector<const ScannedBlock*> blocks;
  for (const Address address : holding.blocks) blocks.push_back(&scan.BlockAt(address));
  const auto middle = blocks.begin() + std::ssize(blocks) / 2;
  std::ranges::nth_element(blocks, middle, {},
                           [](const auto* block) { return block->record->step; });
  const VertexSet above = links.Above({(*middle)->storage}, [&](VertexId, const Links::Link& link) {
    return scan.paths.endpoint(link.other) != kNoVertex && !links[link.other].traits.parameter;
  });
  std::map<NameGroup, std::pair<VertexId, VertexId>> others;
  for (const VertexId vertex : links.Select([&](VertexId v) { return above[v]; })) {
    const Root* root = names.RootOf(vertex);
    if (scan.paths.endpoint(vertex) != vertex || root == nullptr ||
        root->lifetime != owner->lifetime || root->keeper != HoldReason::kNone) {
      continue;
    }
    others.try_emplace(names.NameGroupOf(vertex), vertex, vertex).first->second.second = vertex;
  }
  if (const auto own = others.extract(names.NameGroupOf(group.first))) {
    holding.holder = names.OfGroup(std::min(own.mapped().first, group.first),
                                   std::max(own.mapped().second, group.last));
  }
  if (others.size() >= kMostOwners) return;
  for (const auto& [name, ends] : others) {
    AppendPath(names.OfGroup(ends.first, ends.second), holding.holder);
  }
}

Holding HoldingOf(Group group, const RuleContext& context) {
  const Names& names = context.names;
  Holding holding = {.kind = group.graph ? HoldKind::kGraph : HoldKind::kVariable,
                     .holder = group.gradients ? names.OfGradients(group.first, group.last)
                                               : names.OfGroup(group.first, group.last),
                     .blocks = std::move(group.blocks),
                     .nodes = group.nodes.size(),
                     .passes = CountPasses(context.scan, group.nodes)};
  holding.action.cpp = context.objects == nullptr;
  if (const Root* root = names.RootOf(group.first)) {
    holding.evidence.reason = root->keeper;
    holding.per_turn = root->per_turn;
  }
  if (group.gradients) {
    holding.evidence.reason = HoldReason::kGradientsGraph;
  } else if (holding.passes >= kPassesOfAChain) {
    AddOtherOwners(group, context, holding);
  }
  if (const std::optional<double> share = names.FilledShare(group.first)) {
    constexpr double kMost = 1e18;
    const double room = static_cast<double>(group.bytes) * (1 / *share - 1);
    holding.room = static_cast<uint64_t>(std::min(room, kMost));
  }
  return holding;
}

}  // namespace

void AddOrdinary(const VertexSet& lingering, RuleContext& context) {
  const ScanResult& scan = context.scan;
  Grouping grouping(context);
  for (const ScannedBlock& block : scan.blocks) {
    const VertexId storage = block.storage;
    if (storage == kNoVertex || !scan.paths.IsOrdinary(storage) || lingering[storage]) continue;
    Group& group = grouping.GroupOf(storage);
    group.bytes += block.record->size;
    group.blocks.push_back(block.record->address);
  }
  for (VertexId vertex = 0; vertex < scan.links.size(); ++vertex) {
    if (scan.links.Is(vertex, VertexKind::kNode) && scan.paths.IsOrdinary(vertex)) {
      grouping.GroupOf(vertex).nodes.push_back(vertex);
    }
  }
  for (Group& group : std::move(grouping).Largest()) {
    Holding holding = HoldingOf(std::move(group), context);
    if (holding.holder.empty() && holding.kind != HoldKind::kGraph) continue;
    context.held.push_back(std::move(holding));
  }
}

}  // namespace glassheap
