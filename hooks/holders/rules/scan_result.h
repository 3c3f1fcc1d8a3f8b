// A reference graph beside the live blocks that it has to explain.
#ifndef GLASSHEAP_HOOKS_HOLDERS_RULES_SCAN_RESULT_H_
#define GLASSHEAP_HOOKS_HOLDERS_RULES_SCAN_RESULT_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/snapshot/snapshot.h"
#include "hooks/holders/graph/links.h"
#include "hooks/holders/graph/paths.h"

namespace glassheap {

struct ScannedBlock {
  const BlockRecord* record = nullptr;
  VertexId storage = kNoVertex;  // If the search came upon it.
  Role role = Role::kOther;
};

struct ScanResult {
  // The graph and the snapshot must outlive it.
  ScanResult(const ReferenceGraph& graph, const Snapshot& snapshot,
             const std::vector<Address>& workspaces);

  // Null unless the vertex is the storage of a live block.
  const ScannedBlock* BlockOf(VertexId vertex) const;
  const ScannedBlock& BlockAt(Address address) const { return blocks[index_of_block.at(address)]; }

  // What stays alive if only the links for which follow(vertex, link) holds are kept.
  template <typename Follow>
  VertexSet Survivors(const Follow& follow) const {
    const auto stays = [&](VertexId v) {
      return links.Is(v, VertexKind::kRoot) || links.HasUnseenHolder(v) || paths.IsGarbage(v);
    };
    return links.Below(links.Select(stays), follow);
  }

  Links links;
  Paths paths;
  std::vector<ScannedBlock> blocks;
  uint64_t live_bytes = 0;  // Of all the blocks.
  absl::flat_hash_map<Address, uint32_t> index_of_block;
};

// These are in roles.cc.
void AssignRoles(const Snapshot& snapshot, const std::vector<Address>& workspaces,
                 ScanResult& scan);
std::vector<RoleBlocks> ListRoles(const ScanResult& scan);
std::vector<TensorRecord> ListTensors(const ScanResult& scan);

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_HOLDERS_RULES_SCAN_RESULT_H_
