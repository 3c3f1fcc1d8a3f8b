// One device of a snapshot, with what is known of each live block gathered in one place.
#ifndef GLASSHEAP_ALLOCATOR_SNAPSHOT_DEVICE_VIEW_H_
#define GLASSHEAP_ALLOCATOR_SNAPSHOT_DEVICE_VIEW_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/snapshot/site_kind.h"
#include "allocator/snapshot/snapshot.h"

namespace glassheap {

// Shared by the devices of one snapshot, which must outlive it.
class SnapshotIndex {
 public:
  struct Facts {
    const Holding* holding = nullptr;
    std::optional<Role> role;
    const Holder* tag = nullptr;
    const TensorRecord* tensor = nullptr;
  };

  explicit SnapshotIndex(const Snapshot& snapshot);

  const Snapshot& snapshot() const { return snapshot_; }
  Facts FactsOf(Address block) const;
  std::string_view Where(SiteId site) const;
  SiteKind Kind(SiteId site) const;
  Role GuessedRole(SiteId site) const;

 private:
  const Snapshot& snapshot_;
  std::vector<Holder> tags_;
  absl::flat_hash_map<Address, Facts> facts_;
  mutable absl::flat_hash_map<SiteId, Role> guessed_roles_;
};

struct LiveBlock {
  // The name of what holds it, or else its tag. Null if nothing is known.
  const Holder* holder() const {
    return holding != nullptr && (tag == nullptr || !holding->holder.empty()) ? &holding->holder
                                                                              : tag;
  }

  const BlockRecord* record = nullptr;
  const Holding* holding = nullptr;
  std::optional<Role> role;     // As seen, not guessed.
  const Holder* tag = nullptr;  // Only in C++, where variables have no names.
  bool claimed = false;         // A finding already accounts for it.
};

using LiveBlocks = std::vector<LiveBlock*>;

struct DeviceView {
  DeviceView(const SnapshotIndex& index, const DeviceSnapshot& device);

  const PoolRecord* FindPool(PoolId id) const;       // Null if it is not listed.
  const LiveBlock* FindLive(Address address) const;  // Null if no live block starts there.
  LiveBlocks Unclaimed();
  Role RoleOf(const LiveBlock& block) const;
  // Whether a backward pass is known to have followed one of the calls that made these blocks.
  bool HadBackward(const LiveBlocks& blocks) const;
  // The line that allocated most of these bytes.
  std::string MainLine(const LiveBlocks& blocks) const;

  const SnapshotIndex& index;
  const Snapshot& snapshot;
  const DeviceSnapshot& device;
  const HeapSnapshot& heap;
  const FailedRequest* failure;  // Null unless it was on this device.
  std::vector<LiveBlock> live;   // In address order.
  absl::flat_hash_map<PoolId, const PoolRecord*> pools;
};

uint64_t BytesOf(const LiveBlocks& blocks);

// The holder of most of these bytes, or null.
const Holding* MainHolding(const LiveBlocks& blocks);

// One name for the holders of most of these bytes; empty if it covers less than `percent` of them.
Holder MainHolder(const LiveBlocks& blocks, uint64_t percent);

// Sums by key. Ties go to the key that came first, so a report does not depend on hashing.
template <typename Key>
class BlockTally {
 public:
  using Entry = std::pair<Key, uint64_t>;

  void Add(const Key& key, uint64_t amount) {
    const auto [place, added] = places_.try_emplace(key, entries_.size());
    if (added) entries_.emplace_back(key, 0);
    entries_[place->second].second += amount;
  }

  Entry Largest() const {
    return entries_.empty() ? Entry() : *std::ranges::max_element(entries_, {}, &Entry::second);
  }

  std::vector<Entry> Sorted() const {
    std::vector<Entry> sorted = entries_;
    std::ranges::stable_sort(sorted, std::greater(), &Entry::second);
    return sorted;
  }

 private:
  absl::flat_hash_map<Key, size_t> places_;
  std::vector<Entry> entries_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_SNAPSHOT_DEVICE_VIEW_H_
