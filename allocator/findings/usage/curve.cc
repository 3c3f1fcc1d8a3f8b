#include "allocator/findings/usage/curve.h"

#include <algorithm>

namespace glassheap {
namespace {

constexpr size_t kMostPoints = 480;

std::pair<Tick, Tick> StretchOfPeak(const Usage& usage) {
  const BlockHistory& history = usage.view().device.blocks;
  const std::vector<Turn>& turns = usage.roles().turns();
  std::pair<Tick, Tick> stretch = {0, turns.empty() ? history.now + 1 : turns.front().start};
  if (const Turn* turn = usage.roles().TurnAt(history.peak)) stretch = {turn->start, turn->end};
  return {std::max(stretch.first, history.peak_from),
          std::min(stretch.second, history.peak_to + 1)};
}

}  // namespace

std::vector<CurvePoint> CurveOfPeak(const Usage& usage) {
  const auto [from, to] = StretchOfPeak(usage);
  const std::vector<UsedBlock>& blocks = usage.roles().blocks();
  std::vector<Level> levels =
      LevelsOf(blocks, [](const UsedBlock& block) { return !block.request; });
  std::erase_if(levels, [from = from, to = to](const Level& level) {
    return level.block->born < from || level.block->born >= to;
  });
  const Tick peak = usage.view().device.blocks.peak;
  const size_t stride = levels.size() / kMostPoints + 1;
  std::vector<CurvePoint> curve;
  for (size_t first = 0; first < levels.size(); first += stride) {
    const auto stretch = std::span(levels).subspan(first, std::min(stride, levels.size() - first));
    const UsedBlock& cause = *std::ranges::max(stretch, {}, [&](const Level& level) {
                                return std::pair(level.block->born == peak, level.bytes);
                              }).block;
    const ModuleTree& modules = usage.modules();
    const Share share = {.site = cause.site, .label = cause.label, .labelled = true};
    const ModuleId id = cause.label.module;
    CurvePoint point = {.phase = cause.PhaseByRole(),
                        .op = usage.NameOf(share, Grouping::kOperator),
                        .peak = cause.born == peak};
    if (cause.in_model) {
      point.module = id != 0 ? modules.Path(id) : usage.NameOf(share, Grouping::kModule);
      point.layer = modules[id].layer != 0 ? modules.Path(modules[id].layer) : point.module;
    }
    for (const UsedBlock& block : blocks) {
      if (block.born > cause.born) break;
      if (!block.IsLiveAt(cause.born)) continue;
      point.by_role.at(static_cast<size_t>(usage.roles().RoleAt(block, cause.born))) += block.size;
    }
    curve.push_back(std::move(point));
  }
  return curve;
}

}  // namespace glassheap
