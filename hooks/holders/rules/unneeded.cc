// Memory that is in ordinary use, but that one small change would free.
#include <algorithm>
#include <optional>
#include <vector>

#include "allocator/base/sizes.h"
#include "allocator/snapshot/device_view.h"
#include "hooks/holders/rules/rules.h"

namespace glassheap {
namespace {

constexpr uint64_t kSmallViewShare = 4;  // Views of a quarter of a block, or less.
constexpr size_t kMostVariables = 6;     // Each may take a walk through the whole graph.
constexpr size_t kMostNames = 6;

// Whether all that the program can see of the block is a small part of it. A view's base is out of
// sight if only views refer to it.
bool IsKeptForSmallViews(const Links& links, const ScannedBlock& block) {
  if (links.HasUnseenHolder(block.storage)) return false;
  uint64_t visible = 0;
  for (const Links::Link& user : links.Into(block.storage)) {
    if (!links.Is(user.other, VertexKind::kTensor) || links.HasUnseenHolder(user.other)) {
      return false;
    }
    const bool only_a_base = std::ranges::all_of(links.Into(user.other), [&](const auto& link) {
      return links.Is(link.other, VertexKind::kTensor) && link.kind == EdgeKind::kPlain;
    });
    if (!only_a_base) visible += links[user.other].detail * kKiB;
  }
  return visible * kSmallViewShare <= block.record->requested;
}

void MarkSmallViews(const ScanResult& scan, Holding& holding) {
  uint64_t bytes = 0;
  uint64_t for_views = 0;
  for (const Address address : holding.blocks) {
    const ScannedBlock& block = scan.BlockAt(address);
    bytes += block.record->size;
    if (IsKeptForSmallViews(scan.links, block)) for_views += block.record->size;
  }
  if (for_views * 10 >= bytes * 9) holding.evidence.reason = HoldReason::kSmallViews;
}

// The variable, and the others that lead to its blocks, as `saved` does after weights =
// saved["model"].
std::vector<VertexId> NamesOf(VertexId variable, const std::vector<Holding*>& holdings,
                              const ScanResult& scan) {
  std::vector<VertexId> storages;
  for (const Holding* holding : holdings) {
    for (const Address block : holding->blocks) storages.push_back(scan.BlockAt(block).storage);
  }
  const VertexSet above = scan.links.Above(std::move(storages), kAnyLink);
  std::vector<VertexId> names = scan.links.Select([&](VertexId vertex) {
    return above[vertex] && vertex != variable && scan.links.Is(vertex, VertexKind::kRoot);
  });
  names.resize(std::min(names.size(), kMostNames));
  names.insert(names.begin(), variable);
  return names;
}

void MarkUnread(VertexId variable, const std::vector<Holding*>& holdings, RuleContext& context) {
  std::optional<HoldEvidence> evidence = context.objects->WhyUnread(variable);
  if (!evidence) return;
  const ScanResult& scan = context.scan;
  std::vector<VertexId> unread = NamesOf(variable, holdings, scan);
  std::erase_if(
      unread, [&](VertexId name) { return name != variable && !context.objects->WhyUnread(name); });
  const VertexSet survivors = scan.Survivors(
      [&](VertexId from, const Links::Link&) { return std::ranges::count(unread, from) == 0; });
  const auto survives = [&](Address block) { return survivors[scan.BlockAt(block).storage]; };
  for (Holding* holding : holdings) {
    if (std::ranges::any_of(holding->blocks, survives)) continue;
    holding->evidence = *evidence;
    for (const VertexId other : NamesOf(variable, {holding}, scan)) {
      if (other == variable || std::ranges::count(unread, other) == 0) continue;
      const Holder& name = scan.links.AsRoot(other).name;
      for (Holder* list : {&holding->holder, &holding->action.variable, &holding->evidence.subject})
        AppendPath(name, *list);
    }
  }
}

}  // namespace

HoldAction ActionFor(VertexId endpoint, const RuleContext& context) {
  const ScanResult& scan = context.scan;
  const Root* root = context.names.RootOf(endpoint);
  if (root == nullptr) return {};
  const auto is_shown = [&](VertexId vertex) { return scan.links[vertex].traits.shown; };
  return {.variable = root->name,
          .function = root->function,
          .notebook_output = scan.paths.kept_by(endpoint) == KeptBy::kInternal &&
                             std::ranges::any_of(scan.paths.PathTo(endpoint), is_shown)};
}

void MarkUnneeded(bool out_of_memory, RuleContext& context) {
  if (context.objects == nullptr) return;
  const ScanResult& scan = context.scan;
  BlockTally<VertexId> bytes_by_variable;
  absl::flat_hash_map<VertexId, std::vector<Holding*>> by_variable;
  for (Holding& holding : context.held) {
    if (holding.kind != HoldKind::kVariable || holding.blocks.empty()) continue;
    const VertexId endpoint = scan.paths.endpoint(scan.BlockAt(holding.blocks.front()).storage);
    holding.action = ActionFor(endpoint, context);
    if (holding.action.notebook_output) {
      holding.evidence.reason = HoldReason::kNotebookOutput;
    } else {
      MarkSmallViews(scan, holding);
    }
    if (holding.HasRemedy() || scan.paths.kept_by(endpoint) != KeptBy::kVariable) continue;
    const VertexId variable = scan.paths.PathTo(endpoint).front();
    by_variable[variable].push_back(&holding);
    for (const Address block : holding.blocks) {
      bytes_by_variable.Add(variable, scan.BlockAt(block).record->size);
    }
  }
  if (!out_of_memory) return;
  auto largest = bytes_by_variable.Sorted();
  largest.resize(std::min(largest.size(), kMostVariables));
  for (const auto& [variable, bytes] : largest) {
    MarkUnread(variable, by_variable[variable], context);
  }
}

}  // namespace glassheap
