// Memory in use, summed by line, module, operator, frame or tag.
#ifndef GLASSHEAP_ALLOCATOR_FINDINGS_USAGE_GROUPS_H_
#define GLASSHEAP_ALLOCATOR_FINDINGS_USAGE_GROUPS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/snapshot/holding.h"

namespace glassheap {

// Each is one way to name a block, in Usage::NameOf.
enum class Grouping : uint8_t { kLine, kModule, kOperator, kFrame, kTag };
inline constexpr std::array<std::string_view, 5> kGroupingNames = {"line", "module", "operator",
                                                                   "frame", "tag"};

constexpr std::string_view NameOf(Grouping by) {
  return kGroupingNames.at(static_cast<size_t>(by));
}
// `name` must be one of those.
constexpr Grouping GroupingNamed(std::string_view name) {
  return static_cast<Grouping>(std::ranges::find(kGroupingNames, name) - kGroupingNames.begin());
}

inline constexpr std::string_view kNoModule = "(no module)";
inline constexpr std::string_view kNoOperator = "(no operator)";
inline constexpr std::string_view kNoTag = "(no tag)";

struct Group {
  std::string name;
  uint64_t live = 0;
  uint64_t at_peak = 0;
};

struct LargeTensor {
  uint64_t bytes = 0;  // Of each one's block.
  uint64_t count = 0;  // Those that agree in all of this are one row.
  std::string dtype;
  std::vector<uint64_t> shape;
  std::string where;
  std::string module;
  std::string op;
  Role role = Role::kUnknown;
};

struct Breakdown {
  const std::vector<Group>& By(Grouping by) const { return groups.at(static_cast<size_t>(by)); }
  // Whether any block has a name of this kind.
  bool Tells(Grouping by) const;

  // Largest first. Each list adds up to what is live and, if its make-up is known, to the peak.
  std::array<std::vector<Group>, kGroupingNames.size()> groups;
  std::vector<LargeTensor> tensors;  // The largest first.
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_FINDINGS_USAGE_GROUPS_H_
