#include "allocator/snapshot/device_view.h"

#include "absl/container/flat_hash_set.h"

namespace glassheap {

SnapshotIndex::SnapshotIndex(const Snapshot& snapshot) : snapshot_(snapshot) {
  for (const Holding& holding : snapshot.holdings.held) {
    for (const Address block : holding.blocks) facts_[block].holding = &holding;
  }
  for (const RoleBlocks& role : snapshot.holdings.roles) {
    for (const Address block : role.blocks) facts_[block].role = role.role;
  }
  for (const TensorRecord& tensor : snapshot.holdings.tensors)
    facts_[tensor.block].tensor = &tensor;
  if (snapshot.holdings.python) return;
  for (const std::string& tag : snapshot.program.tags) tags_.push_back({{.name = tag}});
  for (const DeviceSnapshot& device : snapshot.devices) {
    for (const BlockLife& block : device.blocks.blocks) {
      if (block.died == 0 && block.label.tag != 0)
        facts_[block.address].tag = &tags_[block.label.tag - 1];
    }
  }
}

SnapshotIndex::Facts SnapshotIndex::FactsOf(Address block) const {
  const auto found = facts_.find(block);
  return found == facts_.end() ? Facts() : found->second;
}

std::string_view SnapshotIndex::Where(SiteId site) const { return WhereView(snapshot_, site); }

SiteKind SnapshotIndex::Kind(SiteId site) const {
  const Site* found = FindSite(snapshot_, site);
  return found == nullptr ? SiteKind::kPlain : TraitsOf(*found).kind;
}

Role SnapshotIndex::GuessedRole(SiteId site) const {
  const auto [entry, added] = guessed_roles_.try_emplace(site, Role::kOther);
  const Site* found = added ? FindSite(snapshot_, site) : nullptr;
  if (found != nullptr) entry->second = GuessRole(*found);
  return entry->second;
}

DeviceView::DeviceView(const SnapshotIndex& index, const DeviceSnapshot& device)
    : index(index),
      snapshot(index.snapshot()),
      device(device),
      heap(device.heap),
      failure(snapshot.failure && snapshot.failure->device == heap.device ? &*snapshot.failure
                                                                          : nullptr) {
  for (const PoolRecord& pool : heap.pools) pools.emplace(pool.id, &pool);
  for (const SegmentRecord& segment : heap.segments) {
    for (const BlockRecord& block : segment.blocks) {
      if (block.state != BlockState::kLive) continue;
      const SnapshotIndex::Facts facts = index.FactsOf(block.address);
      live.push_back(
          {.record = &block, .holding = facts.holding, .role = facts.role, .tag = facts.tag});
    }
  }
}

const PoolRecord* DeviceView::FindPool(PoolId id) const {
  const auto found = pools.find(id);
  return found == pools.end() ? nullptr : found->second;
}

const LiveBlock* DeviceView::FindLive(Address address) const {
  const auto found = std::ranges::lower_bound(
      live, address, {}, [](const LiveBlock& block) { return block.record->address; });
  return found != live.end() && found->record->address == address ? &*found : nullptr;
}

LiveBlocks DeviceView::Unclaimed() {
  LiveBlocks blocks;
  for (LiveBlock& block : live) {
    if (!block.claimed) blocks.push_back(&block);
  }
  return blocks;
}

Role DeviceView::RoleOf(const LiveBlock& block) const {
  const Role guess = index.GuessedRole(block.record->site);
  // A graph also saves its inputs, and a slice of a data set keeps the whole of it.
  const bool input = block.role == Role::kActivations && guess != Role::kActivations &&
                     block.holding != nullptr && block.holding->kind == HoldKind::kVariable &&
                     block.holding->nodes == 0;
  if (input) return Role::kOther;
  // Had it been a parameter's gradient, the search would have said so.
  const bool flowing = guess == Role::kGradients && !snapshot.holdings.roles.empty();
  return block.role.value_or(flowing ? Role::kActivations : guess);
}

bool DeviceView::HadBackward(const LiveBlocks& blocks) const {
  absl::flat_hash_set<uint64_t> trained;
  for (const Site& site : snapshot.sites) {
    if (site.backward) trained.insert(CallOf(site));
  }
  absl::flat_hash_set<SiteId> seen;
  return std::ranges::any_of(blocks, [&](const LiveBlock* block) {
    if (!seen.insert(block->record->site).second) return false;
    const Site* site = FindSite(snapshot, block->record->site);
    return site != nullptr && trained.contains(CallOf(*site));
  });
}

std::string DeviceView::MainLine(const LiveBlocks& blocks) const {
  BlockTally<SiteId> by_site;
  for (const LiveBlock* block : blocks) by_site.Add(block->record->site, block->record->size);
  BlockTally<std::string_view> by_line;
  for (const auto& [site, bytes] : by_site.Sorted()) by_line.Add(index.Where(site), bytes);
  return std::string(by_line.Largest().first);
}

uint64_t BytesOf(const LiveBlocks& blocks) {
  uint64_t bytes = 0;
  for (const LiveBlock* block : blocks) bytes += block->record->size;
  return bytes;
}

const Holding* MainHolding(const LiveBlocks& blocks) {
  BlockTally<const Holding*> by_holding;
  for (const LiveBlock* block : blocks) {
    if (block->holding != nullptr) by_holding.Add(block->holding, block->record->size);
  }
  return by_holding.Largest().first;
}

Holder MainHolder(const LiveBlocks& blocks, uint64_t percent) {
  BlockTally<Holder> shares;
  for (const LiveBlock* block : blocks) {
    if (const Holder* holder = block->holder()) shares.Add(*holder, block->record->size);
  }
  return MainHolder(shares.Sorted(), BytesOf(blocks), percent);
}

}  // namespace glassheap
