// Blocks that only exceptions keep.
#include <algorithm>
#include <map>

#include "hooks/holders/rules/rules.h"

namespace glassheap {
namespace {

using Kind = PathStep::Kind;

constexpr size_t kMostNames = 3;
constexpr size_t kMostEndpoints = 16;

struct Kept {
  std::vector<Address> blocks;
  std::map<VertexId, uint64_t> bytes_by_endpoint;
};

// Those that hold a fair share, the largest first.
std::vector<VertexId> LargestEndpoints(const Kept& kept) {
  std::vector<std::pair<VertexId, uint64_t>> all(kept.bytes_by_endpoint.begin(),
                                                 kept.bytes_by_endpoint.end());
  std::stable_sort(all.begin(), all.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<VertexId> largest;
  for (const auto& [endpoint, bytes] : all) {
    if (largest.size() < kMostEndpoints && bytes >= all.front().second / 4)
      largest.push_back(endpoint);
  }
  return largest;
}

bool StartsWith(const Holder& path, const Holder& start) {
  return std::ranges::mismatch(start, path).in1 == start.end();
}

// The path up to its last frame that a variable follows.
Holder FrameOf(const Holder& path) {
  const auto last = std::adjacent_find(path.rbegin(), path.rend(), [](auto& next, auto& step) {
    return (step.kind == Kind::kScope || step.kind == Kind::kUnnamed) && !next.IsItem();
  });
  return {path.begin(), last == path.rend() ? path.begin() : std::next(last).base()};
}

// The first path, and what others in the same frame add to it: .weights beside
// error.<attend>.scores. The same variable in the frames of many errors goes by one name.
std::pair<Holder, std::vector<Holder>> PathsTo(const std::vector<VertexId>& endpoints,
                                               const RuleContext& context) {
  const auto name = [&](VertexId endpoint) {
    return context.names.OfLoosePath(context.scan.paths.PathTo(endpoint));
  };
  Holder first = name(endpoints.front());
  const Holder frame = FrameOf(first);
  const Holder variable(first.begin() + std::ssize(frame), first.end());
  std::vector<Holder> siblings;
  for (const VertexId endpoint : std::span(endpoints).subspan(1)) {
    const Holder other = name(endpoint);
    if (StartsWith(other, frame)) {
      siblings.emplace_back(other.begin() + std::ssize(frame), other.end());
    } else if (Holder common = CommonHolder(first, other);
               common.size() >= variable.size() &&
               std::equal(variable.rbegin(), variable.rend(), common.rbegin())) {
      first = std::move(common);
    }
  }
  siblings.resize(std::min(siblings.size(), kMostNames - 1));
  return {std::move(first), std::move(siblings)};
}

bool IsBeingHandled(const Links& links, VertexId exception) {
  return std::ranges::any_of(links.Into(exception), [&](const Links::Link& link) {
    return links.Is(link.other, VertexKind::kRoot) && links.AsRoot(link.other).handling;
  });
}

HoldEvidence EvidenceFor(VertexId endpoint, const Holder& holder, const RuleContext& context) {
  const Links& links = context.scan.links;
  std::vector<VertexId> path = context.scan.paths.PathTo(endpoint);
  const auto is_exception = [&](VertexId vertex) { return links[vertex].traits.exception; };
  path.erase(std::ranges::find_if(path, is_exception) + 1, path.end());
  Holder variable = context.names.OfPath(path);
  HoldReason reason = HoldReason::kStoredError;
  if (ContainerOf(holder).size() < variable.size() && !StartsWith(holder, variable)) {
    variable = ContainerOf(holder);
    reason = HoldReason::kStoredErrors;
  }
  if (IsBeingHandled(links, path.back())) {
    reason = HoldReason::kHandledError;
  } else if (variable.size() > 1 && variable[0].name == "sys" &&
             variable[1].name.starts_with("last_")) {
    reason = HoldReason::kUncaughtError;
  }
  return {.reason = reason,
          .subject = std::move(variable),
          .error_type = context.objects->TypeName(links[path.back()].object)};
}

}  // namespace

void AddExceptions(RuleContext& context) {
  const Paths& paths = context.scan.paths;
  std::map<const Root*, Kept> by_variable;
  for (const ScannedBlock& block : context.scan.blocks) {
    const VertexId storage = block.storage;
    if (storage == kNoVertex || paths.IsOrdinary(storage) || paths.IsGarbage(storage)) continue;
    Kept& kept = by_variable[context.names.RootOf(storage)];
    kept.blocks.push_back(block.record->address);
    kept.bytes_by_endpoint[paths.endpoint(storage)] += block.record->size;
  }
  for (auto& [root, kept] : by_variable) {
    const std::vector<VertexId> endpoints = LargestEndpoints(kept);
    const auto [first, siblings] = PathsTo(endpoints, context);
    Holding holding{.kind = HoldKind::kException,
                    .holder = first,
                    .evidence = EvidenceFor(endpoints.front(), first, context),
                    .blocks = std::move(kept.blocks)};
    for (const Holder& sibling : siblings) AppendPath(sibling, holding.holder);
    context.held.push_back(std::move(holding));
  }
}

}  // namespace glassheap
