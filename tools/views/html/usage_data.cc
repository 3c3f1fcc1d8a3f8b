#include "tools/views/html/usage_data.h"

#include <array>
#include <string>

#include "allocator/findings/usage/curve.h"
#include "allocator/io/json.h"
#include "allocator/render/wording.h"
#include "allocator/snapshot/program_schema.h"

namespace glassheap {
namespace {

// Each is the number of a name, and 0 for a block that is not live.
Json ColumnsJson(const Usage& usage, const std::vector<const BlockRecord*>& blocks,
                 NameTable& names) {
  absl::flat_hash_map<const BlockRecord*, std::array<size_t, 5>> uses;
  for (const LiveBlock& block : usage.view().live) {
    const Share share = usage.ShareOf(block);
    const TensorRecord* tensor = usage.view().index.FactsOf(block.record->address).tensor;
    uses[block.record] = {
        names.Of(usage.NameOf(share, Grouping::kTag)),
        names.Of(usage.NameOf(share, Grouping::kModule)),
        names.Of(usage.NameOf(share, Grouping::kOperator)), names.Of(NameOf(share.role)),
        tensor == nullptr ? 0 : names.Of(ShapeText(tensor->dtype, tensor->shape))};
  }
  Json columns;
  size_t column = 0;
  for (const char* key : {"tag", "module", "operator", "role", "tensor"}) {
    columns[key] =
        ArrayOf(blocks, [&](const BlockRecord* block) { return uses[block].at(column); });
    ++column;
  }
  return columns;
}

}  // namespace

Json UsageJson(const DeviceView& view, const Breakdown& breakdown,
               const std::vector<const BlockRecord*>& blocks, NameTable& names) {
  const Usage usage(view);
  Json groups = Json::object();
  for (size_t by = 0; by < kGroupingNames.size(); ++by) {
    if (!breakdown.Tells(static_cast<Grouping>(by))) continue;
    groups[std::string(kGroupingNames.at(by))] =
        ArrayOf(breakdown.groups.at(by), [&](const Group& group) {
          return std::array<uint64_t, 3>{names.Of(group.name), group.live, group.at_peak};
        });
  }
  const auto point_json = [&](const CurvePoint& point) -> Json {
    return {{"roles", point.by_role},
            {"phase", Names(point.phase).at(static_cast<size_t>(point.phase))},
            {"layer", names.Of(point.layer)},
            {"module", names.Of(point.module)},
            {"operator", names.Of(point.op)},
            {"peak", point.peak}};
  };
  return {{"groups", std::move(groups)},
          {"blocks", ColumnsJson(usage, blocks, names)},
          {"roles", kRoleNames},
          {"curve", ArrayOf(CurveOfPeak(usage), point_json)}};
}

}  // namespace glassheap
