// Estimates the stages that a forward pass did not get to.
//
// The idea: what has not run yet is mostly a repeat of something that has. The best pattern is the
// turn before, if it took the same way. In a first turn, each layer still to come is taken to be
// like the latest finished layer of its class. Failing both, the pass has come as far as the share
// of the parameters that it has used.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "absl/strings/match.h"
#include "allocator/findings/advice/stages.h"

namespace glassheap {
namespace {

constexpr double kSameSize = 0.05;
constexpr double kMostUnseen = 8;  // Times what was seen.

// The stage that broke off would have come to at least as much as its pattern.
void Complete(Stage& stage, const Stage& pattern) {
  const double top = stage.saved + stage.held + stage.transient;
  for (double Stage::*figure : {&Stage::saved, &Stage::held, &Stage::backward, &Stage::largest,
                                &Stage::cached_casts, &Stage::saved_casts}) {
    stage.*figure = std::max(stage.*figure, pattern.*figure);
  }
  stage.output = pattern.output;
  stage.transient = std::max(pattern.transient, top - stage.saved - stage.held);
}

bool SamePlace(const Stage& a, const Stage& b) {
  return a.module == b.module && (a.module != 0 || a.site == b.site);
}

bool FromTurnBefore(const Usage& usage, bool backward, bool any_size, std::vector<Stage>& stages) {
  const std::vector<Turn>& turns = usage.roles().turns();
  if (turns.size() < 2) return false;
  const Turn& turn = turns[turns.size() - 2];
  if (turn.start < usage.view().device.blocks.recent_from || (turn.backward_end != 0) != backward)
    return false;
  std::vector<Stage> before = SeenStages(usage, turn);
  if (before.size() < stages.size() ||
      !std::equal(stages.begin(), stages.end(), before.begin(), SamePlace))
    return false;
  double seen_now = 0;
  double seen_before = 0;
  for (size_t i = 0; i < std::max<size_t>(stages.size() - 1, 1); ++i) {
    seen_now += stages[i].largest;
    seen_before += before[i].largest;
  }
  const double scale = seen_before > 0 ? seen_now / seen_before : 1;
  if (!any_size && std::abs(scale - 1) > kSameSize) return false;
  for (Stage& stage : before) stage.Scale(scale);
  Complete(before[stages.size() - 1], stages.back());
  stages = std::move(before);
  return true;
}

// Among `finished`, the latest of the same class, and if possible of the same size.
const Stage* PatternFor(ModuleId layer, const ModuleTree& modules,
                        std::span<const Stage> finished) {
  const Stage* best = nullptr;
  int best_likeness = 0;
  for (const Stage& stage : std::views::reverse(finished)) {
    if (!stage.layer) continue;
    const bool same_class = modules.RecordOf(stage.module).type == modules.RecordOf(layer).type;
    const bool blocks = !modules[stage.module].children.empty() && !modules[layer].children.empty();
    const bool same_size = modules[stage.module].parameters == modules[layer].parameters;
    if (same_class && same_size) return &stage;
    const int likeness = same_class ? 2 : (blocks ? 1 : 0);
    if (likeness > best_likeness) std::tie(best, best_likeness) = std::pair(&stage, likeness);
  }
  return best;
}

// What the weights in a layer say of its tensors' sizes.
struct Channels {
  double all = 0;
  double last = 0;  // Of its output.
  double inputs = 0;
  bool convolves = false;
};

Channels ChannelsOf(ModuleId layer, const ModuleTree& modules) {
  Channels channels;
  for (const ModuleId id : std::span(modules.in_order()).subspan(modules[layer].order)) {
    if (modules[id].layer != layer) break;
    const ModuleRecord& record = modules.RecordOf(id);
    const auto rows = static_cast<double>(record.rows);
    channels.all += rows;
    channels.inputs += static_cast<double>(record.columns);
    if (rows > 0) channels.last = rows;
    channels.convolves = channels.convolves || absl::StrContains(record.type, "Conv2d");
  }
  return channels;
}

// Activations go with the channels. Convolutions, and blocks that get wider, as a rule trade
// resolution for width: with twice the channels, an image has half the height and half the width.
double SizeRatio(ModuleId layer, ModuleId pattern, const ModuleTree& modules) {
  const Channels wanted = ChannelsOf(layer, modules);
  const Channels known = ChannelsOf(pattern, modules);
  if (wanted.all == 0 || known.all == 0) return 1;
  // FSDP leaves a block that is not running only a part of its rows.
  const bool block = wanted.all > wanted.last;
  if (block && wanted.inputs == known.inputs) return 1;
  const double narrower = known.last / wanted.last;
  const bool trades = (wanted.convolves && known.convolves) || (block && narrower < 1);
  return wanted.all / known.all * (trades ? narrower * narrower : 1);
}

enum class LayersSeen : uint8_t { kNone, kNoneFinished, kOneFinished };

LayersSeen FromLayers(const ModuleTree& modules, std::vector<Stage>& stages) {
  const auto latest =
      std::find_if(stages.rbegin(), stages.rend(), [](const Stage& stage) { return stage.layer; });
  if (latest == stages.rend()) return LayersSeen::kNone;
  const ModuleId current = latest->module;
  absl::flat_hash_map<ModuleId, size_t> calls;
  for (const Stage& stage : stages) ++calls[stage.module];
  std::vector<Stage> patterns(stages.begin(), stages.end() - 1);
  bool finished_one = true;
  if (stages.back().layer) {
    const Stage* found = PatternFor(current, modules, patterns);
    finished_one = found != nullptr || modules[current].children.empty();
    if (found != nullptr) {
      Stage pattern = *found;
      if (modules[current].parameters > 0)
        pattern.Scale(SizeRatio(current, pattern.module, modules));
      Complete(stages.back(), pattern);
    }
    patterns.insert(patterns.begin(), stages.back());
  }
  double scale = 1;  // A layer without parameters keeps the size of its input.
  for (const ModuleId id : std::span(modules.in_order()).subspan(modules[current].order + 1)) {
    if (modules[id].root != modules[current].root) break;
    if (modules[id].layer != id || calls[id] >= calls[current]) continue;
    const Stage* pattern = PatternFor(id, modules, patterns);
    if (pattern == nullptr) continue;
    if (modules[id].parameters > 0) scale = SizeRatio(id, pattern->module, modules);
    stages.push_back(*pattern);
    stages.back().module = id;
    stages.back().Scale(scale);
    stages.back().resized = scale != 1;
  }
  return finished_one ? LayersSeen::kOneFinished : LayersSeen::kNoneFinished;
}

void FromParametersUsed(const Usage& usage, std::vector<Stage>& stages) {
  double all = 0;
  double used = 0;
  for (const UsedBlock& block : usage.roles().blocks()) {
    if (block.role != Role::kParameters || block.died != 0) continue;
    const ModuleRecord& owner = usage.modules().RecordOf(block.label.module);
    if (owner.parameters > 0 && owner.trainable == 0) continue;
    all += static_cast<double>(block.size);
    if (block.Was(Seen::kLeaf)) used += static_cast<double>(block.size);
  }
  if (used == 0) return;
  const size_t seen = stages.size() - 1;
  const auto more =
      static_cast<size_t>(std::min(all / used - 1, kMostUnseen) * static_cast<double>(seen));
  for (size_t i = 0; i < more; ++i) stages.push_back(stages[i % seen]);
}

}  // namespace

bool AddLaterStages(const Usage& usage, bool backward, std::vector<Stage>& stages) {
  if (stages.empty()) return false;
  // Attention grows faster than its input, so at another size the layers of this turn know better.
  const bool has_layers = std::ranges::count_if(stages, &Stage::layer) > 1;
  if (FromTurnBefore(usage, backward, /*any_size=*/!has_layers, stages)) return true;
  const LayersSeen seen = FromLayers(usage.modules(), stages);
  if (seen == LayersSeen::kNone) FromParametersUsed(usage, stages);
  return seen == LayersSeen::kOneFinished;
}

}  // namespace glassheap
