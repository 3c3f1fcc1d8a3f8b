// What each live block is for.
#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "allocator/snapshot/site_kind.h"
#include "hooks/holders/rules/scan_result.h"

namespace glassheap {
namespace {

// The vertices' own memory, with that of their bases and of the tensors that they wrap.
VertexSet MemoryOf(const Links& links, std::vector<VertexId> starts) {
  return links.Below(std::move(starts), [&](VertexId, const Links::Link& link) {
    const Vertex& next = links[link.other];
    if (link.kind != EdgeKind::kPlain || next.kind == VertexKind::kNode) return false;
    // Beyond small containers lie a hook's closure, the model and all the rest.
    return next.kind != VertexKind::kObject || next.traits.sequence;
  });
}

std::vector<VertexId> TargetsOf(const Links& links, EdgeKind kind) {
  std::vector<VertexId> targets;
  for (const Reference& reference : links.graph().references) {
    if (reference.kind == kind) targets.push_back(reference.to);
  }
  return targets;
}

VertexSet OptimizerState(const Links& links) {
  std::vector<VertexId> entries;
  for (VertexId vertex = 0; vertex < links.size(); ++vertex) {
    if (!links[vertex].traits.optimizer_state) continue;
    for (const Links::Link& link : links.From(vertex)) entries.push_back(link.other);
  }
  return MemoryOf(links, std::move(entries));
}

VertexSet Activations(const Links& links) {
  std::vector<VertexId> starts = TargetsOf(links, EdgeKind::kSaved);
  for (VertexId vertex = 0; vertex < links.size(); ++vertex) {
    if (links[vertex].traits.differentiable) starts.push_back(vertex);
  }
  return MemoryOf(links, std::move(starts));
}

// For blocks that no known object explains: all of an optimizer's in C++, and temporaries. Whatever
// else a site suggests, the search would have seen.
Role RoleOfSite(const Site* site) {
  const Role guess = site != nullptr ? GuessRole(*site) : Role::kOther;
  return guess == Role::kGradients || guess == Role::kOptimizerState ? guess : Role::kOther;
}

}  // namespace

void AssignRoles(const Snapshot& snapshot, const std::vector<Address>& workspaces,
                 ScanResult& scan) {
  const Links& links = scan.links;
  const auto is_parameter = [&](VertexId vertex) { return links[vertex].traits.parameter; };
  const std::pair<Role, VertexSet> roles[] = {
      {Role::kParameters, MemoryOf(links, links.Select(is_parameter))},
      {Role::kGradients, MemoryOf(links, TargetsOf(links, EdgeKind::kGradient))},
      {Role::kOptimizerState, OptimizerState(links)},
      {Role::kActivations, Activations(links)}};
  absl::flat_hash_map<SiteId, Role> by_site;
  const auto role_of = [&](const ScannedBlock& block) {
    for (const auto& [role, members] : roles) {
      if (block.storage != kNoVertex && members[block.storage]) return role;
    }
    if (block.storage != kNoVertex && scan.paths.IsNamed(block.storage)) return Role::kOther;
    const auto [known, added] = by_site.try_emplace(block.record->site);
    if (added) known->second = RoleOfSite(FindSite(snapshot, block.record->site));
    return known->second;
  };
  for (ScannedBlock& block : scan.blocks) block.role = role_of(block);
  for (const Address address : workspaces) {
    const auto found = scan.index_of_block.find(address);
    if (found != scan.index_of_block.end()) scan.blocks[found->second].role = Role::kWorkspaces;
  }
}

// Of several tensors in one block the largest counts, and of a view and its flat base the view.
std::vector<TensorRecord> ListTensors(const ScanResult& scan) {
  constexpr size_t kMostTensors = 2048;
  const auto rank = [&](const TensorRecord* tensor) {
    return std::tuple(
        scan.BlockAt(tensor->block).record->size, tensor->block,
        std::reduce(tensor->shape.begin(), tensor->shape.end(), uint64_t{1}, std::multiplies()),
        tensor->shape.size());
  };
  std::vector<const TensorRecord*> all;
  for (const TensorRecord& tensor : scan.links.graph().shapes) {
    if (scan.index_of_block.contains(tensor.block)) all.push_back(&tensor);
  }
  std::ranges::stable_sort(all, std::greater(), rank);
  std::vector<TensorRecord> tensors;
  for (const TensorRecord* tensor : all) {
    if (tensors.size() == kMostTensors) break;
    if (tensors.empty() || tensors.back().block != tensor->block) tensors.push_back(*tensor);
  }
  return tensors;
}

std::vector<RoleBlocks> ListRoles(const ScanResult& scan) {
  std::vector<RoleBlocks> roles(static_cast<size_t>(Role::kOther) + 1);
  for (const ScannedBlock& block : scan.blocks) {
    RoleBlocks& list = roles[static_cast<size_t>(block.role)];
    list.role = block.role;
    list.blocks.push_back(block.record->address);
  }
  std::erase_if(roles, [](const RoleBlocks& list) { return list.blocks.empty(); });
  return roles;
}

}  // namespace glassheap
