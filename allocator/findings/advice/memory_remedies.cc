// The changes that let go of memory which the step does not need.
#include <algorithm>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "allocator/findings/advice/remedies.h"
#include "allocator/findings/rules.h"

namespace glassheap {
namespace {

using Kind = ProgramChange::Kind;
using Blocks = std::vector<const LiveBlock*>;

constexpr size_t kMostOfAKind = 3;
constexpr uint64_t kLeastPercent = 1;
constexpr uint64_t kLeastPercentOfData = 10;

uint64_t Sum(const Blocks& blocks) {
  uint64_t bytes = 0;
  for (const LiveBlock* block : blocks) bytes += block->record->size;
  return bytes;
}

class Finder {
 public:
  Finder(const Usage& usage, const FailedStep& step, std::vector<Remedy>& remedies)
      : usage_(usage), view_(usage.view()), step_(step), remedies_(remedies) {}

  void AddUnneeded() {
    // A CUDA graph reads tensors that the program seems to have done with.
    if (std::ranges::any_of(view_.heap.pools, &PoolRecord::graph)) return;
    BlockTally<HoldEvidence> by_reason;
    for (const LiveBlock& block : view_.live) {
      if (IsCandidate(block) && block.holding->HasRemedy() && !IsCastOfWeight(block))
        by_reason.Add(block.holding->evidence, block.record->size);
    }
    auto reasons = by_reason.Sorted();
    reasons.resize(std::min(reasons.size(), kMostOfAKind));
    for (const auto& reason : reasons) {
      Add(Kind::kDropUnneeded, kLeastPercent, Select([&](const LiveBlock& block) {
            return block.holding->HasRemedy() && !IsCastOfWeight(block) &&
                   block.holding->evidence == reason.first;
          }));
    }
  }

  // With all else that its variable keeps, such as the optimizer that goes with it.
  void AddModelCopies() {
    const absl::flat_hash_set<const LiveBlock*> idle = IdleParameters();
    absl::btree_map<Holder, Blocks> by_variable;
    for (const LiveBlock& block : view_.live) {
      if (IsCandidate(block) && !block.holding->holder.empty())
        by_variable[{block.holding->holder.front()}].push_back(&block);
    }
    const auto is_idle = [&](const LiveBlock* block) { return idle.contains(block); };
    size_t added = 0;
    for (auto& [variable, blocks] : by_variable) {
      const bool in_use = std::ranges::any_of(blocks, [&](const LiveBlock* block) {
        return RoleOf(*block) == Role::kParameters && !is_idle(block);
      });
      if (in_use)
        std::erase_if(blocks, [&](const LiveBlock* block) {
          return !is_idle(block) && RoleOf(*block) != Role::kOther;
        });
      if (std::ranges::none_of(blocks, is_idle) && !KeepWeights(blocks)) continue;
      if (added < kMostOfAKind && Add(Kind::kDropModelCopy, kLeastPercent, blocks)) ++added;
    }
  }

  void AddData() {
    const Blocks data = Select([&](const LiveBlock& block) {
      return RoleOf(block) == Role::kOther && block.holding->kind == HoldKind::kVariable &&
             !usage_.ShareOf(block).label.module;
    });
    BlockTally<const Holding*> by_holding;
    for (const LiveBlock* block : data) by_holding.Add(block->holding, block->record->size);
    Blocks largest = data;
    std::erase_if(largest, [main = by_holding.Largest().first](const LiveBlock* block) {
      return block->holding != main;
    });
    Add(Kind::kKeepOnHost, kLeastPercentOfData, largest);
  }

 private:
  bool IsCandidate(const LiveBlock& block) const {
    return !block.claimed && block.holding != nullptr && !taken_.contains(&block);
  }
  Role RoleOf(const LiveBlock& block) const { return usage_.ShareOf(block).role; }

  // The step's model has those, and knows how many of them a backward pass needs anyway.
  bool IsCastOfWeight(const LiveBlock& block) const {
    const Holder& holder = block.holding->holder;
    return step_.in_model && !holder.empty() &&
           holder.front() == PathStep{PathStep::Kind::kScope, "autocast"} &&
           usage_.ShareOf(block).label.module != 0;
  }

  Blocks Select(const auto& wanted) const {
    Blocks blocks;
    for (const LiveBlock& block : view_.live) {
      if (IsCandidate(block) && wanted(block)) blocks.push_back(&block);
    }
    return blocks;
  }

  // Those of a model that has not run lately, and those that newer ones have replaced: a model that
  // is built again has the same modules.
  absl::flat_hash_set<const LiveBlock*> IdleParameters() {
    const ModuleTree& modules = usage_.modules();
    const std::vector<UsedBlock>& blocks = usage_.roles().blocks();
    const std::vector<Turn>& turns = usage_.roles().turns();
    const Tick since =
        turns.empty() ? 0 : turns[turns.size() - std::min<size_t>(turns.size(), 3)].start;
    absl::flat_hash_map<ModuleId, int64_t> room = {{step_.root, modules[step_.root].parameters}};
    for (const UsedBlock& block : blocks) {
      const ModuleId root = modules[block.label.module].root;
      if (step_.in_model && block.in_model && block.born >= since)
        room.try_emplace(root, modules[root].parameters);
    }
    absl::flat_hash_set<const LiveBlock*> idle;
    for (auto block = blocks.rbegin(); block != blocks.rend() && step_.root != 0; ++block) {
      if (block->live == nullptr || block->role != Role::kParameters) continue;
      const ModuleId root = modules[block->label.module].root;
      if (root != 0 && room[root] <= 0) {
        idle.insert(block->live);
      } else {
        room[root] -= static_cast<int64_t>(std::min(block->live->record->requested, block->size));
        weights_.insert(block->live->record->requested);
        weight_bytes_ += block->live->record->size;
      }
    }
    return idle;
  }

  // Whether plain tensors among them have the sizes of nearly all the parameters, as those of a
  // copied state_dict() have. If so, only those stay in the list.
  bool KeepWeights(Blocks& blocks) const {
    std::erase_if(blocks, [&](const LiveBlock* block) {
      return RoleOf(*block) != Role::kOther || !weights_.contains(block->record->requested);
    });
    return blocks.size() > 1 && Sum(blocks) * 10 >= weight_bytes_ * 9;
  }

  bool Add(Kind kind, uint64_t least_percent, const Blocks& blocks) {
    const uint64_t bytes = Sum(blocks);
    if (!IsShare(bytes, least_percent, view_.heap.reserved)) return false;
    BlockTally<const Holding*> holdings;
    BlockTally<Holder> holders;
    BlockTally<std::string_view> lines;
    for (const LiveBlock* block : blocks) {
      holdings.Add(block->holding, block->record->size);
      holders.Add(block->holding->holder, block->record->size);
      lines.Add(view_.index.Where(block->record->site), block->record->size);
      taken_.insert(block);
    }
    ProgramChange change = {kind, *holdings.Largest().first, std::string(lines.Largest().first),
                            bytes};
    change.holding.blocks = {};
    if (Holder all = MainHolder(holders.Sorted(), bytes, 50); !all.empty())
      change.holding.holder = std::move(all);
    remedies_.push_back(
        {.change = std::move(change), .apply = [bytes](StepModel& changed, uint64_t) {
           changed.other -= static_cast<double>(bytes);
         }});
    return true;
  }

  const Usage& usage_;
  const DeviceView& view_;
  const FailedStep& step_;
  std::vector<Remedy>& remedies_;
  absl::flat_hash_set<const LiveBlock*> taken_;
  absl::flat_hash_set<uint64_t> weights_;  // The sizes of the parameters in use.
  uint64_t weight_bytes_ = 0;
};

}  // namespace

void AddMemoryRemedies(const Usage& usage, const FailedStep& step, std::vector<Remedy>& remedies) {
  Finder finder(usage, step, remedies);
  finder.AddUnneeded();
  finder.AddModelCopies();
  finder.AddData();
}

}  // namespace glassheap
