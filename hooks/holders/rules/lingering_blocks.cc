// Blocks that releasing lingering graphs would free.
#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "hooks/holders/rules/rules.h"

namespace glassheap {
namespace {

constexpr size_t kMostNames = 3;

// A variable, or a group of them, through which Python holds the graphs.
struct Entry {
  std::vector<VertexId> path;  // To its first endpoint.
  VertexId last = kNoVertex;
};

// All must let go before the graphs die. The best paths come first.
std::vector<Entry> EntriesOf(const LingeringGraphs& graphs, const RuleContext& context) {
  const Links& links = context.scan.links;
  const Paths& paths = context.scan.paths;
  const VertexSet above = links.Above(graphs.nodes, [&](VertexId, const Links::Link& link) {
    return links[link.other].kind > VertexKind::kObject && !links[link.other].traits.leaf;
  });
  std::vector<Entry> entries;
  std::map<NameGroup, size_t> places;
  std::vector<Entry> aliases;
  for (const VertexId endpoint : paths.order()) {
    if (!above[endpoint] || paths.endpoint(endpoint) != endpoint || !paths.IsNamed(endpoint))
      continue;
    const auto [place, added] =
        places.try_emplace(context.names.NameGroupOf(endpoint), entries.size());
    if (added) entries.push_back({.path = paths.PathTo(endpoint)});
    entries[place->second].last = endpoint;
    if (!added) continue;
    const KeptBy farthest = links[endpoint].traits.shown ? KeptBy::kInternal : KeptBy::kLibrary;
    for (const Links::Link& link : links.Into(endpoint)) {
      if (link.other == paths.parent(endpoint) || paths.endpoint(link.other) != kNoVertex ||
          paths.kept_by(link.other) > farthest || aliases.size() >= kMostNames) {
        continue;
      }
      aliases.push_back({.path = paths.PathTo(link.other), .last = endpoint});
      aliases.back().path.push_back(endpoint);
    }
  }
  entries.insert(entries.end(), aliases.begin(), aliases.end());
  return entries;
}

Holder HolderOf(const std::vector<Entry>& entries, const Names& names) {
  Holder holder;
  std::vector<Holder> listed;
  for (const Entry& entry : entries) {
    if (listed.size() == kMostNames) {
      AppendPath({{PathStep::Kind::kMore, std::to_string(entries.size() - kMostNames)}}, holder);
      break;
    }
    Holder path = entry.path.back() == entry.last ? names.OfPath(entry.path)
                                                  : names.OfGroup(entry.path.back(), entry.last);
    if (std::ranges::count(listed, path) > 0) continue;
    AppendPath(path, holder);
    listed.push_back(std::move(path));
  }
  return holder;
}

HoldEvidence WhyUnused(const std::vector<Entry>& entries, const Lingering& lingering) {
  for (const Entry& entry : entries) {
    for (const UnusedReference& unused : lingering.unused) {
      const std::array link = {unused.from, unused.to};
      if (!std::ranges::search(entry.path, link).empty()) return unused.evidence;
    }
  }
  return {HoldReason::kUnused};
}

// What stays alive when the lingering nodes let go of what they saved, and a deleted model's of its
// parameters.
VertexSet Survivors(const Lingering& lingering, const ScanResult& scan) {
  VertexSet letting_go(scan.links.size());
  for (const LingeringGraphs& graphs : lingering.graphs) {
    for (const VertexId node : graphs.nodes) letting_go[node] = true;
  }
  return scan.Survivors([&](VertexId from, const Links::Link& link) {
    return !letting_go[from] || (link.kind != EdgeKind::kSaved && !scan.links[from].traits.leaf);
  });
}

// If a .grad keeps most of the graphs, that is the holder, and create_graph is the cause.
bool SetGradientsAsHolder(const LingeringGraphs& graphs, const RuleContext& context,
                          Holding& holding) {
  const Paths& paths = context.scan.paths;
  std::vector<VertexId> nodes = graphs.nodes;
  std::erase_if(nodes, [&](VertexId node) { return !paths.ThroughGradientsGraph(node); });
  if (nodes.size() * 2 < graphs.nodes.size()) return false;
  const VertexId endpoint = paths.endpoint(nodes.front());
  holding.holder = context.names.OfGradients(endpoint, endpoint);
  holding.evidence = {HoldReason::kGradientsGraph};
  return true;
}

void SetHolder(const LingeringGraphs& graphs, const Lingering& lingering,
               const RuleContext& context, Holding& holding) {
  if (graphs.reason != HoldReason::kDeletedModel && SetGradientsAsHolder(graphs, context, holding))
    return;
  const std::vector<Entry> entries = EntriesOf(graphs, context);
  holding.holder = HolderOf(entries, context.names);
  holding.evidence = graphs.reason == HoldReason::kUnused ? WhyUnused(entries, lingering)
                                                          : HoldEvidence{graphs.reason};
  if (!entries.empty()) holding.action = ActionFor(entries.front().path.back(), context);
}

}  // namespace

VertexSet AddLingering(const Lingering& lingering, RuleContext& context) {
  const ScanResult& scan = context.scan;
  VertexSet claimed(scan.links.size());
  if (lingering.graphs.empty()) return claimed;
  const VertexSet survivors = Survivors(lingering, scan);
  for (const LingeringGraphs& graphs : lingering.graphs) {
    const VertexSet freed = scan.links.Below(
        graphs.nodes, [&](VertexId, const Links::Link& link) { return !survivors[link.other]; });
    Holding holding{.kind = HoldKind::kLingeringGraph, .nodes = graphs.nodes.size()};
    for (const ScannedBlock& block : scan.blocks) {
      const VertexId storage = block.storage;
      if (storage == kNoVertex || !freed[storage] || claimed[storage]) continue;
      claimed[storage] = true;
      holding.blocks.push_back(block.record->address);
    }
    if (holding.blocks.empty()) continue;
    holding.passes = CountPasses(scan, graphs.nodes);
    SetHolder(graphs, lingering, context, holding);
    holding.action.cpp = context.objects == nullptr;
    context.held.push_back(std::move(holding));
  }
  return claimed;
}

}  // namespace glassheap
