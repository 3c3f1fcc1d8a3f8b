// Sums a turn's blocks up into stages.
#include <algorithm>
#include <span>

#include "allocator/findings/advice/stages.h"

namespace glassheap {
namespace {

// A backward function has the gradient that it was given and the one that it computes, and summing
// up a bias's takes scratch space of about that size.
constexpr double kGradientsInFlight = 3;
// Of what a layer allocates, where a reentrant checkpoint hides which tensors it would save.
constexpr double kUsualShareSaved = 0.6;

bool IsCast(const UsedBlock& block) { return block.Was(Seen::kCastWeight); }

class StageReader {
 public:
  StageReader(const Usage& usage, const Turn& turn) : modules_(usage.modules()), turn_(turn) {
    const std::vector<UsedBlock>& all = usage.roles().blocks();
    blocks_ = {std::ranges::lower_bound(all, turn.start, {}, &UsedBlock::born),
               std::ranges::lower_bound(all, turn.end, {}, &UsedBlock::born)};
    broke_off_ =
        !blocks_.empty() && blocks_.back().request && blocks_.back().born < turn.forward_end;
  }

  std::vector<Stage> Read() && {
    for (const UsedBlock& block : blocks_) {
      if (block.born >= turn_.forward_end || !IsStaged(block)) continue;
      if (BeginsStage(block)) Begin(block);
      members_.back().push_back(&block);
    }
    for (size_t i = 0; i < stages_.size(); ++i) Sum(i);
    Measure();
    return std::move(stages_);
  }

 private:
  ModuleId PartOf(const UsedBlock& block) const {
    const ModuleId layer = modules_[block.label.module].layer;
    return layer != 0 ? layer : block.label.module;
  }

  // What comes between two layers of a stack, as in relu(layer(x)), goes with the first.
  bool BeginsStage(const UsedBlock& block) const {
    if (stages_.empty()) return true;
    const Stage& stage = stages_.back();
    const ModuleId part = PartOf(block);
    if (part == stage.module) return part == 0 && block.site != stage.site;
    return modules_[part].layer != 0 || !more_layers_follow_;
  }

  void Begin(const UsedBlock& block) {
    const ModuleId part = PartOf(block);
    const bool layer = modules_[part].layer != 0;
    stages_.push_back({.module = part, .site = block.site, .layer = layer});
    members_.emplace_back();
    const std::vector<ModuleId>& siblings = modules_[modules_.RecordOf(part).parent].children;
    more_layers_follow_ =
        layer && std::any_of(std::ranges::upper_bound(siblings, part), siblings.end(),
                             [&](ModuleId later) { return modules_[later].layer != 0; });
  }

  void Sum(size_t index) {
    Stage& stage = stages_[index];
    const bool last = index + 1 == stages_.size();
    const Tick end = last ? turn_.forward_end - 1 : members_[index + 1].front()->born;
    const auto outlives = [](const UsedBlock* block, Tick time) {
      return block->died == 0 || block->died > time;
    };
    double packed = 0;
    double allocated = 0;
    double last_held = 0;
    for (const UsedBlock* block : members_[index]) {
      const auto size = static_cast<double>(block->size);
      const bool kept =
          outlives(block, turn_.forward_end - 1) || block->Was(Seen::kFreedInBackward);
      if (IsCast(*block)) {
        if (block->Was(Seen::kCastCached)) stage.cached_casts += size;
        if (kept && block->Was(Seen::kSaved)) stage.saved_casts += size;
        continue;
      }
      stage.checkpointed = stage.checkpointed || block->hints.checkpointed;
      stage.largest = std::max(stage.largest, size);
      allocated += size;
      if (!kept && block->Was(Seen::kPacked)) packed += size;
      const bool held = kept && block->role != Role::kActivations;
      if (outlives(block, end) && block->role != Role::kCaches) {
        stage.output = size;
        last_held = held ? size : 0;
      }
      // In the stage that broke off, the rest is still being worked on.
      if (held && !(broke_off_ && last && block->role != Role::kCaches)) stage.held += size;
      if (kept && !held) stage.saved += size;
    }
    // So is that stage's input.
    if (broke_off_ && index + 2 == stages_.size()) stage.held -= last_held;
    stage.backward = kGradientsInFlight * stage.largest;
    if (stage.checkpointed) stage.backward += packed > 0 ? packed : kUsualShareSaved * allocated;
  }

  // Sets each stage's tops, from the levels that memory really reached.
  void Measure() {
    std::vector<double> kept;
    std::vector<double> saved;
    absl::flat_hash_map<ModuleId, size_t> latest_of;
    for (const Stage& stage : stages_) {
      latest_of[stage.module] = kept.size();
      kept.push_back((kept.empty() ? 0 : kept.back()) + stage.saved + stage.held);
      saved.push_back((saved.empty() ? 0 : saved.back()) + stage.saved);
    }
    if (stages_.empty()) return;
    std::vector<double> tops(stages_.size(), -1);
    size_t forward = 0;
    size_t backward = stages_.size() - 1;
    for (const auto& [block, bytes] :
         LevelsOf(blocks_, [](const UsedBlock& b) { return IsStaged(b) && !IsCast(b); })) {
      const auto level = static_cast<double>(bytes);
      if (block->born < turn_.forward_end) {
        while (forward + 1 < stages_.size() && members_[forward + 1].front()->born <= block->born)
          ++forward;
        stages_[forward].transient = std::max(stages_[forward].transient, level - kept[forward]);
      } else if (block->label.InBackward()) {
        const auto own = latest_of.find(PartOf(*block));
        if (own != latest_of.end() && own->first != 0 && own->second < backward)
          backward = own->second;
        tops[backward] =
            std::max({tops[backward], level - saved[backward] - (kept.back() - saved.back()), 0.0});
      }
    }
    const bool cut_short = blocks_.back().request && blocks_.back().label.InBackward();
    for (size_t i = 0; i < stages_.size(); ++i) {
      if (tops[i] < 0) continue;
      stages_[i].measured = stages_[i].module != 0 && !(cut_short && i == backward);
      stages_[i].backward = stages_[i].measured ? tops[i] : std::max(tops[i], stages_[i].backward);
    }
  }

  const ModuleTree& modules_;
  const Turn& turn_;
  std::span<const UsedBlock> blocks_;
  bool broke_off_ = false;
  bool more_layers_follow_ = false;
  std::vector<Stage> stages_;
  std::vector<std::vector<const UsedBlock*>> members_;  // Of each stage.
};

}  // namespace

bool IsStaged(const UsedBlock& block) {
  const bool short_lived = block.role == Role::kActivations || block.role == Role::kTemporaries ||
                           block.role == Role::kCaches;
  return short_lived && !block.hints.gathers && !block.Was(Seen::kBuffer);
}

std::vector<Stage> SeenStages(const Usage& usage, const Turn& turn) {
  return StageReader(usage, turn).Read();
}

}  // namespace glassheap
