#include "allocator/render/breakdown_text.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "allocator/base/sizes.h"
#include "allocator/render/table.h"
#include "allocator/render/wording.h"

namespace glassheap {
namespace {

using Kind = Table::Kind;

std::string Listing(std::string text, const std::vector<std::string>& items, size_t columns) {
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0 && text.size() + items[i].size() + 3 > columns) break;
    absl::StrAppend(&text, i == 0 ? "" : "; ", items[i]);
  }
  return items.empty() ? "" : text + ".";
}

// A name in brackets, such as kNoModule, stands for no module.
std::string ModuleOrLine(const LargeTensor& tensor) {
  return tensor.module.empty() || tensor.module.starts_with('(') ? tensor.where : tensor.module;
}

std::string TensorsText(const Breakdown& breakdown, const TextOptions& options, size_t rows) {
  Table table({{"size", Kind::kNumber, Style::kLive},
               {"count"},
               {"tensor", Kind::kText},
               {"module or line", Kind::kPath},
               {"role", Kind::kText}});
  for (const LargeTensor& tensor :
       std::span(breakdown.tensors).first(std::min(rows, breakdown.tensors.size()))) {
    table.Add({FormatSize(tensor.bytes), Grouped(tensor.count),
               ShapeText(tensor.dtype, tensor.shape), ModuleOrLine(tensor),
               std::string(RoleWords(tensor.role))});
  }
  return table.Text(options);
}

}  // namespace

std::string GroupsText(const Breakdown& breakdown, Grouping by, const TextOptions& options,
                       size_t rows) {
  const std::vector<Group>& groups = breakdown.By(by);
  const bool has_peak = std::ranges::any_of(groups, &Group::at_peak);
  Table table({{std::string(NameOf(by)), Kind::kPath},
               {"live", Kind::kNumber, Style::kLive},
               {"at the peak"}});
  const auto merge = [](const Group& group, Group& rest) {
    rest.live += group.live;
    rest.at_peak += group.at_peak;
  };
  AddRows(groups, rows, merge, [&](const Group& group) {
    table.Add({group.name, SizeOrZero(group.live), has_peak ? SizeOrZero(group.at_peak) : ""});
  });
  return table.Text(options);
}

std::string BreakdownText(const Breakdown& breakdown, const TextOptions& options, size_t rows) {
  std::string text;
  for (const auto& [by, heading] : {std::pair{Grouping::kTag, "Tags"},
                                    {Grouping::kModule, "Modules"},
                                    {Grouping::kOperator, "Operators"}}) {
    if (!breakdown.Tells(by)) continue;
    text += Heading(heading, options) + GroupsText(breakdown, by, options, rows);
  }
  if (!breakdown.tensors.empty())
    text += Heading("Largest live tensors", options) + TensorsText(breakdown, options, rows);
  return text;
}

std::string GroupsSentence(const Breakdown& breakdown, Grouping by, size_t columns) {
  if (!breakdown.Tells(by)) return "";
  std::vector<Group> groups = breakdown.By(by);
  std::ranges::stable_sort(groups, std::greater(), &Group::live);
  std::vector<std::string> items;
  for (const Group& group : groups) {
    if (group.live > 0) items.push_back(absl::StrCat(group.name, " ", FormatSize(group.live)));
  }
  return Listing(absl::StrCat("By ", NameOf(by), ": "), items, columns);
}

std::string TensorsSentence(const Breakdown& breakdown, size_t columns) {
  std::vector<std::string> items;
  items.reserve(breakdown.tensors.size());
  for (const LargeTensor& tensor : breakdown.tensors) {
    items.push_back(absl::StrCat(
        tensor.count > 1 ? absl::StrCat(tensor.count, " x ") : "", FormatSize(tensor.bytes), " ",
        ShapeText(tensor.dtype, tensor.shape), " from ", ModuleOrLine(tensor)));
  }
  return Listing("Largest tensors: ", items, columns);
}

}  // namespace glassheap
