// The changes to how a step is computed.
#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/str_join.h"
#include "allocator/findings/advice/remedies.h"
#include "allocator/findings/advice/stages.h"

namespace glassheap {
namespace {

using Kind = ProgramChange::Kind;

constexpr uint64_t kMostParts = 64;
constexpr uint64_t kLossChunks = 8;
constexpr uint32_t kFullPrecision = 4;

// Without a graph a stage's tensors pass, and about two of its largest are live at once.
void SaveNothing(Stage& stage) {
  stage.transient += std::min(stage.saved + stage.output, 2 * stage.largest);
  stage.saved = 0;
  stage.saved_casts = 0;
}

// One checkpoint keeps its output, and computes all the rest again in its backward pass.
void Checkpoint(std::span<Stage> stages) {
  double recomputed = 0;
  for (Stage& stage : stages) {
    recomputed += stage.saved + stage.saved_casts;
    stage.backward += recomputed;
    SaveNothing(stage);
  }
  stages.back().saved = stages.back().output;
  stages.back().transient = std::max(stages.back().transient - stages.back().output, 0.0);
}

// A layer that has parts is a checkpoint by itself. Single operators are cut into segments, of
// which checkpoint_sequential leaves the last as it is.
void AddCheckpoints(const Usage& usage, const StepModel& model, std::vector<Remedy>& remedies) {
  const ModuleTree& modules = usage.modules();
  std::vector<size_t> blocks;
  std::vector<size_t> singles;
  BlockTally<std::string> stacks;
  BlockTally<std::string> sequences;
  for (size_t i = 0; i < model.stages.size(); ++i) {
    const Stage& stage = model.stages[i];
    if (stage.checkpointed || stage.loss || !stage.layer) continue;
    const auto saved = static_cast<uint64_t>(stage.saved);
    const bool single = modules[stage.module].children.empty();
    (single ? singles : blocks).push_back(i);
    (single ? sequences : stacks)
        .Add(modules.FoldedPath(single ? modules.RecordOf(stage.module).parent : stage.module),
             saved);
  }
  if (blocks.size() > 1) {
    std::vector<std::string> names;
    for (const auto& [name, bytes] : stacks.Sorted()) names.push_back(name);
    remedies.push_back(
        {.change = {.kind = Kind::kCheckpoint, .subject = absl::StrJoin(names, ", ")},
         .apply = [blocks](StepModel& changed, uint64_t /*parts*/) {
           for (const size_t i : blocks) Checkpoint({&changed.stages[i], 1});
         }});
  } else if (singles.size() > 3) {
    const auto saves = [&](size_t i) { return model.stages[i].saved > 0; };
    const auto segments =
        std::lround(std::sqrt(static_cast<double>(std::ranges::count_if(singles, saves))));
    remedies.push_back({.change = {.kind = Kind::kCheckpoint, .subject = sequences.Largest().first},
                        .parts = {static_cast<uint64_t>(std::max(segments, 2L))},
                        .apply = [singles](StepModel& changed, uint64_t parts) {
                          const size_t length = singles.size() / parts;
                          for (size_t first = 0; first < (parts - 1) * length; first += length) {
                            Checkpoint({&changed.stages[singles[first]],
                                        &changed.stages[singles[first + length - 1]] + 1});
                          }
                        }});
  }
}

// The leading dimension of most of the step's tensors. Matrix products flatten theirs, so those
// with more dimensions know better.
uint64_t BatchOf(const Usage& usage) {
  const Snapshot& snapshot = usage.view().snapshot;
  if (snapshot.program.trainer_batch > 0) return snapshot.program.trainer_batch;
  if (usage.roles().turns().empty()) return 0;
  BlockTally<uint64_t> flat;
  BlockTally<uint64_t> deep;
  for (const UsedBlock& block : usage.roles().blocks()) {
    const TensorRecord* tensor = usage.view().index.FactsOf(block.address).tensor;
    if (tensor == nullptr || !IsStaged(block) || block.Was(Seen::kCastWeight) ||
        block.born < usage.roles().turns().back().start || tensor->shape.size() < 2) {
      continue;
    }
    const std::vector<uint64_t>& shape = tensor->shape;
    // Queries, keys and values that one product gave lie stacked along the first dimension.
    const bool stacked = shape.size() == 5 && shape[0] == 3;
    (shape.size() > 2 ? deep : flat).Add(shape[stacked ? 1 : 0], block.size);
  }
  // Attention flattens the heads into the batch, so the least that others are multiples of counts.
  uint64_t batch = deep.Largest().first;
  for (const auto& [size, bytes] : deep.Sorted()) {
    if (size > 0 && batch % size == 0 && bytes * 20 > deep.Largest().second) batch = size;
  }
  const auto [rows, flat_bytes] = flat.Largest();
  const bool flattened = batch > 0 && rows % batch == 0;
  return flattened || deep.Largest().second * 20 > flat_bytes ? batch : rows;
}

void AddSmallerBatch(const Usage& usage, const FailedStep& step, std::vector<Remedy>& remedies) {
  const uint64_t batch = step.in_model ? BatchOf(usage) : 0;
  Remedy remedy = {
      .change = {.kind = step.in_model ? Kind::kSmallerBatch : Kind::kInPieces,
                 .subject = std::string(usage.view().index.Where(usage.view().failure->site)),
                 .batch = batch},
      .parts = {}};
  for (uint64_t parts = 2; parts <= kMostParts && (batch == 0 || parts < 2 * batch); parts *= 2) {
    remedy.parts.push_back(batch == 0 ? parts : std::min(parts, batch));
  }
  remedy.apply = [batch](StepModel& changed, uint64_t parts) {
    const uint64_t smaller = batch / parts;
    const double factor = batch == 0 ? 1 / static_cast<double>(parts)
                                     : static_cast<double>(smaller) / static_cast<double>(batch);
    for (Stage& stage : changed.stages) stage.Scale(factor);
    changed.input *= factor;
  };
  if (!remedy.parts.empty() && !step.model.stages.empty()) remedies.push_back(std::move(remedy));
}

// Each chunk is a checkpoint, so only one chunk's tensors are ever live.
void ChunkLoss(StepModel& model, uint64_t parts) {
  double saved = 0;
  for (Stage& stage : model.stages) {
    if (!stage.loss) continue;
    saved += stage.saved;
    stage.transient += saved + stage.held;
    stage.backward += saved;
    stage.saved = stage.held = 0;
    stage.Scale(1 / static_cast<double>(parts));
    stage.backward += stage.gradients;  // A chunk's, before it is added to the others'.
  }
}

// A cast that is not saved then passes with its stage.
void DropCastCache(StepModel& model) {
  for (Stage& stage : model.stages) {
    stage.transient += std::max(stage.cached_casts - stage.saved_casts, 0.0);
    stage.cached_casts = 0;
  }
}

void HalvePrecision(StepModel& model, uint64_t /*parts*/) {
  const bool autocast = std::ranges::any_of(model.stages, &Stage::HasCasts);
  for (double* figure : {&model.parameters, &model.state, &model.gradients, &model.old_gradients,
                         &model.update, &model.input})
    *figure /= 2;
  for (Stage& stage : model.stages) {
    if (!autocast) stage.Scale(0.5);
    stage.gradients /= 2;
    stage.cached_casts = stage.saved_casts = 0;
  }
}

void AddLastResorts(const Usage& usage, const FailedStep& step, std::vector<Remedy>& remedies) {
  const ModuleTree& modules = usage.modules();
  BlockTally<uint32_t> by_element;
  double largest_part = 0;
  for (const ModuleId id : modules.in_order()) {
    if (modules[id].root != step.root) continue;
    by_element.Add(modules.RecordOf(id).element_bytes, modules.RecordOf(id).parameters);
    largest_part =
        std::max(largest_part,
                 static_cast<double>(modules[id].layer == id ? modules[id].parameters
                                                             : modules.RecordOf(id).parameters));
  }
  if (by_element.Largest().first >= kFullPrecision) {
    remedies.push_back({.change = {.kind = Kind::kLowerPrecision}, .apply = HalvePrecision});
  }
  if (step.model.state > 0) {
    remedies.push_back(
        {.change = {.kind = Kind::kStatelessOptimizer},
         .apply = [](StepModel& changed, uint64_t) { changed.state = changed.update = 0; }});
  }
  if (step.model.parameters == 0) return;
  // The layer that is running, and the next, are whole on each device.
  remedies.push_back({.change = {.kind = Kind::kShard},
                      .parts = {2, 4, 8},
                      .apply = [largest_part](StepModel& changed, uint64_t parts) {
                        const auto devices = static_cast<double>(parts);
                        for (double* figure :
                             {&changed.parameters, &changed.state, &changed.gradients,
                              &changed.old_gradients, &changed.update})
                          *figure /= devices;
                        for (Stage& stage : changed.stages) {
                          stage.gradients /= devices;
                          stage.transient += 2 * largest_part;
                          stage.backward += 3 * largest_part;
                        }
                      }});
}

}  // namespace

void AddStepRemedies(const Usage& usage, const FailedStep& step, std::vector<Remedy>& remedies) {
  const StepModel& model = step.model;
  const auto add = [&](ProgramChange change, auto edit) {
    remedies.push_back({.change = std::move(change),
                        .apply = [edit](StepModel& changed, uint64_t) { edit(changed); }});
  };
  if (step.needless_graph) {
    add({.kind = Kind::kNoGrad},
        [](StepModel& changed) { std::ranges::for_each(changed.stages, SaveNothing); });
  }
  if (step.stale_gradients) {
    add({.kind = Kind::kZeroGradEarly}, [](StepModel& changed) {
      changed.old_gradients = 0;
      changed.accumulates = false;
    });
  }
  if (const auto& optimizers = usage.view().snapshot.program.optimizers;
      step.lean_update < model.update) {
    const OptimizerRecord& optimizer = *std::ranges::max_element(
        optimizers, {}, [](const auto& one) { return NeedsOf(one).update; });
    const bool fuse = NeedsOf(optimizer).can_fuse;
    add({.kind = Kind::kLeanOptimizer, .subject = optimizer.type, .can_fuse = fuse},
        [update = fuse ? 0 : step.lean_update](StepModel& changed) { changed.update = update; });
  }
  add({.kind = Kind::kNoCastCache}, DropCastCache);
  if (model.backward) AddCheckpoints(usage, model, remedies);
  AddSmallerBatch(usage, step, remedies);
  if (model.backward && std::ranges::any_of(model.stages, &Stage::loss)) {
    remedies.push_back({.change = {.kind = Kind::kChunkedLoss},
                        .parts = {kLossChunks, 4 * kLossChunks},
                        .apply = ChunkLoss});
  }
  AddLastResorts(usage, step, remedies);
}

}  // namespace glassheap
