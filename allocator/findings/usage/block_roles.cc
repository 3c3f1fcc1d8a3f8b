#include "allocator/findings/usage/block_roles.h"

#include <algorithm>
#include <optional>
#include <queue>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "allocator/base/sizes.h"
#include "allocator/snapshot/workspace.h"

namespace glassheap {
namespace {

using enum Role;

struct Context {
  const DeviceView& view;
  bool has_modules = false;  // Some block is known to be a module's parameter.
  bool in_compiled = false;  // The request failed inside a compiled forward pass.
};

std::optional<Role> FoundRole(const UsedBlock& block) {
  return block.live != nullptr ? block.live->role : std::nullopt;
}

const Holding* HoldingOf(const UsedBlock& block) {
  return block.live != nullptr ? block.live->holding : nullptr;
}

std::string_view OperatorOf(const UsedBlock& block, const ProgramState& program) {
  return block.label.op != 0 ? std::string_view(program.operators[block.label.op - 1]) : "";
}

// The search also gives this role to a backward pass's blocks for which it found no holder.
bool IsFoundGradient(const UsedBlock& block) {
  return FoundRole(block) == kGradients && HoldingOf(block) != nullptr;
}

bool IsHeldAsCache(const UsedBlock& block) {
  const Holding* holding = HoldingOf(block);
  return holding != nullptr && std::ranges::any_of(holding->holder, [](const PathStep& step) {
           return absl::StrContains(absl::AsciiStrToLower(step.name), "cache") ||
                  step.name == "past_key_values";
         });
}

// A C++ optimizer's step cannot be seen to end. It makes its state in the shape of a parameter.
Role RoleInOptimizer(const UsedBlock& block, const ProgramState& program) {
  if (block.label.phase == Phase::kOptimizer) {
    const bool state = block.Was(Seen::kOutlivedUpdate);
    if (state || !block.request) return state ? kOptimizerState : kOptimizerTemporaries;
  }
  const std::string_view op = OperatorOf(block, program);
  return op.ends_with("_like") || op == "aten::clone" ? kOptimizerState : kOptimizerTemporaries;
}

Role RoleInBackward(const UsedBlock& block) {
  if (block.Was(Seen::kSaved | Seen::kPacked)) return kActivations;
  const bool brief = block.label.phase == Phase::kRecompute || block.Was(Seen::kFreedInBackward);
  return brief ? kTemporaries : kGradients;
}

// Where no module or search tells: a leaf of the graph, or else what moving a model allocated.
bool IsUnlistedParameter(const UsedBlock& block, const Context& context) {
  if (block.in_model || block.Was(Seen::kBuffer)) return false;
  if (block.Was(Seen::kLeaf) && !context.has_modules) return true;
  const bool searched = block.live != nullptr && context.view.snapshot.holdings.python &&
                        FoundRole(block) == kOther && HoldingOf(block) != nullptr;
  return block.hints.guess == kParameters && !searched;
}

Role RoleOf(const UsedBlock& block, const Context& context) {
  const Snapshot& snapshot = context.view.snapshot;
  if (FoundRole(block) == kWorkspaces || block.hints.guess == kWorkspaces ||
      OperatorOf(block, snapshot.program) == kWorkspaceOperator)
    return kWorkspaces;
  if (block.hints.gathers) return kTemporaries;
  if (IsFoundGradient(block)) return kGradients;
  if (block.Was(Seen::kParameter) || FoundRole(block) == kParameters) return kParameters;
  if (block.Was(Seen::kOptimizerState)) return kOptimizerState;
  if (block.label.phase == Phase::kOptimizer || block.hints.guess == kOptimizerState) {
    return RoleInOptimizer(block, snapshot.program);
  }
  if (block.Was(Seen::kCastWeight | Seen::kCastCached)) return kCaches;
  if (block.label.InBackward()) return RoleInBackward(block);
  if (IsUnlistedParameter(block, context)) return kParameters;
  if (block.Was(Seen::kBuffer)) return IsHeldAsCache(block) ? kCaches : kOther;
  // A compiled graph saves all its tensors at its end, and drops the others as early as it can.
  const bool about_to_be_saved =
      context.in_compiled && block.hints.compiled_for_backward && block.live != nullptr;
  if (block.Was(Seen::kSaved | Seen::kFreedInBackward) || block.InGraph() || about_to_be_saved) {
    return kActivations;
  }
  return block.hints.fills_cache || IsHeldAsCache(block) ? kCaches : kTemporaries;
}

}  // namespace

bool UsedBlock::InGraph() const {
  const Holding* holding = HoldingOf(*this);
  return holding != nullptr && live->role == kActivations && Was(Seen::kSaved | Seen::kPacked) &&
         (holding->kind == HoldKind::kGraph || holding->kind == HoldKind::kLingeringGraph);
}

std::vector<Level> LevelsOf(std::span<const UsedBlock> blocks,
                            absl::FunctionRef<bool(const UsedBlock&)> counts) {
  using Death = std::pair<Tick, uint64_t>;
  std::priority_queue<Death, std::vector<Death>, std::greater<>> deaths;
  std::vector<Level> levels;
  uint64_t bytes = 0;
  for (const UsedBlock& block : blocks) {
    if (!counts(block)) continue;
    for (; !deaths.empty() && deaths.top().first < block.born; deaths.pop())
      bytes -= deaths.top().second;
    if (block.died != 0) deaths.emplace(block.died, block.size);
    levels.push_back({&block, bytes += block.size});
  }
  return levels;
}

BlockRoles::BlockRoles(const DeviceView& view) : now_(view.device.blocks.now) {
  Context context = {view};
  absl::flat_hash_map<SiteId, SiteHints> hints;
  const auto add = [&](const BlockLife& life) -> UsedBlock& {
    const auto [known, added] = hints.try_emplace(life.site);
    if (const Site* site = added ? FindSite(view.snapshot, life.site) : nullptr)
      known->second = HintsOf(*site);
    const bool owned = life.Was(Seen::kParameter | Seen::kBuffer | Seen::kOptimizerState);
    context.has_modules = context.has_modules || life.Was(Seen::kParameter);
    return blocks_.emplace_back(
        UsedBlock{life, nullptr, kUnknown, known->second,
                  !owned && (life.label.module != 0 || known->second.in_model)});
  };
  for (const BlockLife& life : view.device.blocks.blocks)
    add(life).live = view.FindLive(life.address);
  if (view.failure != nullptr && !blocks_.empty()) {
    add({.size = view.failure->bytes,
         .born = now_ + 1,
         .site = view.failure->site,
         .label = view.snapshot.program.request})
        .request = true;
    context.in_compiled = blocks_.back().hints.compiled_for_backward;
  }
  for (UsedBlock& block : blocks_) block.role = RoleOf(block, context);
  FindTurns(now_ + 2);
  SettleGradients();
}

// A turn begins with a model's first allocation after a backward pass or an update. Where there is
// neither, it begins when that same allocation comes again and no graph is left of the turn before.
void BlockRoles::FindTurns(Tick end) {
  const bool has_model = std::ranges::any_of(blocks_, &UsedBlock::in_model);
  std::pair<SiteId, ModuleId> opening;
  std::pair<SiteId, ModuleId> previous;
  Tick saved_until = 0;
  for (const UsedBlock& block : blocks_) {
    if (block.label.InBackward() || block.InUpdate()) {
      if (turns_.empty()) continue;
      turns_.back().forward_end = std::min(turns_.back().forward_end, block.born);
      if (!block.InUpdate())
        turns_.back().backward_end = std::max(block.born, turns_.back().backward_end);
      continue;
    }
    if (block.role == kParameters || !(has_model ? block.in_model : block.role == kActivations))
      continue;
    const std::pair place(block.site, block.label.module);
    const bool again = place == opening && previous != opening && saved_until < block.born;
    if (turns_.empty() || turns_.back().forward_end < end || again) {
      turns_.push_back({.start = block.born, .forward_end = end});
      opening = place;
      saved_until = 0;
    }
    previous = place;
    if (block.role == kActivations)
      saved_until = std::max(saved_until, block.died == 0 ? end : block.died);
  }
  for (size_t i = 0; i < turns_.size(); ++i) {
    turns_[i].end = i + 1 < turns_.size() ? turns_[i + 1].start : end;
    turns_[i].forward_end = std::min(turns_[i].forward_end, turns_[i].end);
  }
}

// A backward pass that is under way has not yet shown which of its blocks will outlive it. A
// gradient has the size of its leaf, and each leaf has one.
void BlockRoles::SettleGradients() {
  if (blocks_.empty() || !blocks_.back().request || !blocks_.back().label.InBackward()) return;
  const Tick start = turns_.empty() ? 0 : turns_.back().start;
  absl::flat_hash_map<uint64_t, int64_t> wanted;
  for (const UsedBlock& block : blocks_) {
    if (block.died != 0) continue;
    if (block.Was(Seen::kLeaf)) ++wanted[block.size];
    if (block.role == kGradients && (block.born < start || IsFoundGradient(block)))
      --wanted[block.size];
  }
  for (UsedBlock& block : blocks_) {
    if (block.role != kGradients || block.died != 0 || block.born < start || IsFoundGradient(block))
      continue;
    if (--wanted[RoundUp(block.size, 512)] < 0) block.role = kTemporaries;
  }
}

const Turn* BlockRoles::TurnAt(Tick time) const {
  const auto after = std::ranges::upper_bound(turns_, time, {}, &Turn::start);
  return after == turns_.begin() ? nullptr : &after[-1];
}

Role BlockRoles::RoleAt(const UsedBlock& block, Tick time) const {
  if ((block.role != kActivations && block.role != kTemporaries) || block.hints.gathers ||
      block.Was(Seen::kFreedInBackward) || block.InGraph()) {
    return block.role;
  }
  const Turn* turn = TurnAt(time);
  if (turn == nullptr) {
    const bool lasting = block.died == 0 || (block.died - block.born) * 2 > now_;
    return lasting ? kOther : kTemporaries;
  }
  if (block.role == kTemporaries) return block.born < turn->start ? kOther : kTemporaries;
  const bool left_over = block.born < turn->start && block.in_model;
  return left_over || (turn->backward_end != 0 && time > turn->backward_end) ? kOther
                                                                             : kActivations;
}

}  // namespace glassheap
