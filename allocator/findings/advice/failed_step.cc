#include "allocator/findings/advice/failed_step.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "allocator/findings/advice/stages.h"

namespace glassheap {
namespace {

using enum Role;

class StepBuilder {
 public:
  explicit StepBuilder(const Usage& usage)
      : usage_(usage),
        view_(usage.view()),
        program_(view_.snapshot.program),
        history_(view_.device.blocks) {
    const std::vector<Turn>& turns = usage.roles().turns();
    const bool setting_up = usage.has_history() && Request().role == kParameters;
    if (!turns.empty() && !setting_up) turn_ = &turns.back();
  }

  FailedStep Build() && {
    if (turn_ != nullptr) model_.stages = SeenStages(usage_, *turn_);
    step_.in_model = !model_.stages.empty();
    AddLive();
    if (step_.in_model) {
      CompleteForward();
      AddGradients();
      AddUpdate();
    } else {
      AddBareRequest();
    }
    // Whatever the model has missed, the step needed this much.
    const auto reached =
        static_cast<double>(view_.heap.live) + static_cast<double>(view_.failure->bytes);
    model_.other += std::max(reached - model_.Peak(), 0.0);
    return std::move(step_);
  }

 private:
  const UsedBlock& Request() const { return usage_.roles().blocks().back(); }
  bool BrokeOffInForward() const { return Request().born < turn_->forward_end; }
  bool IsPastBackward() const { return !BrokeOffInForward() && !Request().label.InBackward(); }

  double& FigureFor(const UsedBlock& block) {
    if (block.role == kParameters) return model_.parameters;
    if (block.role == kOptimizerState) return model_.state;
    if (block.role == kGradients) return live_gradients_;
    if (block.role == kOptimizerTemporaries) return model_.update;
    if (!step_.in_model || !IsStaged(block)) return model_.other;
    if (block.born < turn_->start) {
      return block.role == kActivations && !block.in_model ? model_.input : model_.other;
    }
    return block.born < turn_->forward_end || block.label.InBackward() ? in_stages_ : model_.update;
  }

  void AddLive() {
    model_.other = static_cast<double>(view_.heap.live);
    for (const UsedBlock& block : usage_.roles().blocks()) {
      if (block.live == nullptr && !(block.request && step_.in_model)) continue;
      if (!block.request) model_.other -= static_cast<double>(block.size);
      FigureFor(block) += static_cast<double>(block.size);
      if (block.role == kWorkspaces) workspaces_ += static_cast<double>(block.size);
    }
  }

  // A part of the expression that failed, which no variable holds yet.
  bool IsOperand(const LiveBlock& block) const {
    const Holdings& holdings = view_.snapshot.holdings;
    return holdings.python && holdings.left_out.empty() &&
           usage_.ShareOf(block).role != kWorkspaces &&
           (block.holding == nullptr || block.holding->holder.empty()) &&
           view_.index.Where(block.record->site) == view_.index.Where(view_.failure->site);
  }

  // Without a history, the roles that were guessed are all there is.
  void AddBareRequest() {
    const auto request = static_cast<double>(view_.failure->bytes);
    model_.old_gradients = live_gradients_;
    if (usage_.has_history() && Request().role == kParameters) {
      step_.root = program_.running_model;
      const auto whole = static_cast<double>(usage_.modules()[step_.root].parameters);
      model_.parameters = std::max(model_.parameters + request, whole);
      return;
    }
    Stage stage = {.transient = request, .largest = request};
    for (const LiveBlock& block : view_.live) {
      const auto size = static_cast<double>(block.record->size);
      if (!usage_.has_history() && view_.RoleOf(block) == kActivations) {
        stage.saved += size;
      } else if (IsOperand(block)) {
        stage.transient += size;
      }
    }
    model_.other -= stage.saved + stage.transient - request;
    step_.in_model = stage.saved > 0;
    model_.stages = {stage};
  }

  bool BackwardFollows() const {
    const NextCalls& next = program_.next;
    LiveBlocks saved;
    for (const UsedBlock& block : usage_.roles().blocks()) {
      const bool counts =
          block.live != nullptr && block.born >= turn_->start && block.role == kActivations;
      if (counts) saved.push_back(const_cast<LiveBlock*>(block.live));  // NOLINT: it is only read.
    }
    if (!next.known || view_.HadBackward(saved) || next.backward_at_once) return true;
    if (!usage_.modules().RecordOf(step_.root).training) return false;
    const bool first_turn = std::ranges::none_of(view_.snapshot.sites, &Site::backward);
    return next.backward || (first_turn && !program_.optimizers.empty());
  }

  void CompleteForward() {
    std::vector<Stage>& stages = model_.stages;
    const ModuleTree& modules = usage_.modules();
    for (const Stage& stage : stages) {
      const ModuleId root = modules[stage.module].root;
      if (roots_.insert(root).second && (step_.root == 0 || modules[root].parameters > 0))
        step_.root = root;
    }
    const bool graph = std::ranges::any_of(usage_.roles().blocks(), [&](const UsedBlock& block) {
      return block.born >= turn_->start &&
             (block.role == kActivations || block.Was(Seen::kPacked) ||
              block.hints.compiled_for_backward);
    });
    const bool broke_off = BrokeOffInForward();
    model_.backward = broke_off ? graph && BackwardFollows() : true;
    step_.needless_graph = graph && !model_.backward;
    if (broke_off && stages.back().layer) step_.layer = stages.back().module;
    step_.whole = !broke_off || AddLaterStages(usage_, model_.backward, stages);
    FindLoss(usage_, broke_off, model_.backward, stages);
    // The backward pass has a thread of its own, and so gets workspaces of its own.
    const bool had_backward = std::ranges::any_of(view_.snapshot.sites, &Site::backward);
    const auto backwards = [](const UsedBlock& block) {
      return block.role == kWorkspaces && block.label.InBackward();
    };
    if (model_.backward && (!had_backward || Request().label.InBackward()) &&
        std::ranges::none_of(usage_.roles().blocks(), backwards)) {
      model_.other += workspaces_;
    }
  }

  double TrainableBytes() const {
    double of_modules = 0;
    for (const ModuleId root : roots_)
      of_modules += static_cast<double>(usage_.modules()[root].trainable);
    double of_optimizers = 0;
    for (const OptimizerRecord& optimizer : program_.optimizers)
      of_optimizers += static_cast<double>(optimizer.parameters);
    // Under FSDP, a module that is running shows its whole parameters and not its shard.
    const bool sharded = std::ranges::any_of(
        usage_.roles().blocks(), [](const UsedBlock& block) { return block.hints.gathers; });
    if (sharded && of_optimizers > 0) return of_optimizers;
    return step_.root != 0 ? of_modules : model_.parameters;
  }

  void AddGradients() {
    model_.gradients = std::max(TrainableBytes(), live_gradients_);
    const ModuleTree& modules = usage_.modules();
    absl::flat_hash_set<ModuleId> seen;
    double left = model_.gradients;
    for (Stage& stage : model_.stages) {
      const uint64_t own =
          stage.layer ? modules[stage.module].trainable : modules.RecordOf(stage.module).trainable;
      stage.gradients =
          seen.insert(stage.module).second ? std::min(static_cast<double>(own), left) : 0;
      left -= stage.gradients;
    }
    for (Stage& stage : model_.stages)
      stage.gradients += left / static_cast<double>(model_.stages.size());
    AddOldGradients();
  }

  void AddOldGradients() {
    bool used = false;
    bool dropped = false;
    for (const UsedBlock& block : usage_.roles().blocks()) {
      if (block.role != kGradients || !block.IsLiveAt(turn_->start)) continue;
      model_.old_gradients += static_cast<double>(block.size);
      used = used || block.born <= history_.updated;
      dropped = dropped || block.died != 0;
    }
    const bool zeroed_late =
        program_.next.zero_grad_first ||
        (history_.zeroed > turn_->start && history_.zeroed <= turn_->forward_end);
    const bool zeroed_in_place = used && !dropped && history_.zeroed >= history_.updated;
    if (model_.old_gradients > 0) {
      step_.stale_gradients = used || dropped || zeroed_late;
      model_.accumulates = !step_.stale_gradients || zeroed_in_place;
    } else if (model_.backward && (zeroed_late || program_.next.accumulates)) {
      model_.old_gradients = model_.gradients;  // From the next turn on.
      model_.accumulates = program_.next.accumulates;
      step_.stale_gradients = !model_.accumulates;
    }
  }

  void AddUpdate() {
    OptimizerNeeds all;
    for (const OptimizerRecord& optimizer : program_.optimizers) {
      const OptimizerNeeds needs = NeedsOf(optimizer);
      all.state += needs.state;
      all.update = std::max(all.update, needs.update);
      all.lean_update = std::max(all.lean_update, needs.lean_update);
    }
    if (model_.backward) {
      model_.state = std::max(model_.state, all.state);
      model_.update = std::max(model_.update, all.update);
    }
    const bool elsewhere = IsPastBackward() && !Request().InUpdate();
    step_.lean_update =
        all.update > all.lean_update && !elsewhere ? all.lean_update : model_.update;
  }

  const Usage& usage_;
  const DeviceView& view_;
  const ProgramState& program_;
  const BlockHistory& history_;
  const Turn* turn_ = nullptr;
  FailedStep step_;
  StepModel& model_ = step_.model;
  absl::flat_hash_set<ModuleId> roots_;  // Of the models that ran in the turn.
  double live_gradients_ = 0;
  double workspaces_ = 0;
  double in_stages_ = 0;  // Never read: the stages have already counted these bytes.
};

}  // namespace

FailedStep ModelFailedStep(const Usage& usage) { return StepBuilder(usage).Build(); }

}  // namespace glassheap
