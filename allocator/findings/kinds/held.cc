// Live memory that the program no longer needs: garbage, exceptions, graphs.

#include "absl/container/btree_map.h"
#include "allocator/base/sizes.h"
#include "allocator/findings/analysis.h"

namespace glassheap {
namespace {

constexpr size_t kMostPerKind = 8;
constexpr uint64_t kAlwaysWorthNaming = 16 * kMiB;
constexpr uint64_t kNeverWorthNaming = 64 * kKiB;

FindingKind KindFor(HoldKind kind) {
  if (kind == HoldKind::kGarbage) return FindingKind::kGarbageCycle;
  return kind == HoldKind::kException ? FindingKind::kHeldByException
                                      : FindingKind::kLingeringGraph;
}

// Largest first. One run of the collector frees all garbage, so that is one group.
std::vector<LiveBlocks> GroupByCause(DeviceView& view, HoldKind kind) {
  absl::btree_map<Holder, LiveBlocks> by_root;
  for (LiveBlock* block : view.Unclaimed()) {
    if (block->holding == nullptr || block->holding->kind != kind) continue;
    by_root[kind == HoldKind::kGarbage ? Holder() : RootOf(block->holding->holder)].push_back(
        block);
  }
  BlockTally<LiveBlocks*> sizes;
  for (auto& [root, blocks] : by_root) sizes.Add(&blocks, BytesOf(blocks));
  std::vector<LiveBlocks> groups;
  for (const auto& [blocks, bytes] : sizes.Sorted()) {
    if (groups.size() < kMostPerKind) groups.push_back(std::move(*blocks));
  }
  return groups;
}

}  // namespace

void FindHeld(Analysis& analysis, HoldKind kind) {
  for (const LiveBlocks& blocks : GroupByCause(analysis.view, kind)) {
    const uint64_t bytes = BytesOf(blocks);
    if (bytes < kNeverWorthNaming || (bytes < kAlwaysWorthNaming && !analysis.Matters(bytes, 1))) {
      return;
    }
    const Holding& holding = *MainHolding(blocks);
    analysis.findings.push_back(
        {.kind = KindFor(kind),
         .bytes = bytes,
         .where = analysis.view.MainLine(blocks),
         .holder = holding.holder.empty() ? MainHolder(blocks, 50) : holding.holder,
         .enough = analysis.CoveredBy(blocks),
         .facts = HeldFacts{holding}});
    for (LiveBlock* block : blocks) block->claimed = true;
  }
}

}  // namespace glassheap
