#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "allocator/base/sizes.h"
#include "allocator/render/holding_words.h"
#include "allocator/render/report_text.h"
#include "allocator/render/table.h"
#include "allocator/render/wording.h"
#include "tools/views/compare/diff.h"

namespace glassheap {
namespace {

constexpr size_t kMostRows = 12;  // Of each kind of change.

std::string Totals(const DeviceDiff& diff, const TextOptions& options) {
  Table table({{"", Table::Kind::kText}, {"before"}, {"after"}, {"change"}});
  for (const auto& [name, field] : {std::pair{"live", &Balance::live},
                                    {"pending", &Balance::pending},
                                    {"cached", &Balance::cached},
                                    {"reserved", &Balance::reserved}}) {
    const uint64_t before = diff.before.*field;
    const uint64_t after = diff.after.*field;
    if (before + after == 0 && field == &Balance::pending) continue;
    table.Add({name, FormatSize(before), FormatSize(after), FormatChange(before, after)});
  }
  table.Add({"peak", FormatSize(diff.peak_before), FormatSize(diff.peak_after),
             FormatChange(diff.peak_before, diff.peak_after)});
  return table.Text(options);
}

std::string Peaks(const DeviceDiff& diff, const TextOptions& options) {
  Table table({{std::string(NameOf(diff.by)), Table::Kind::kPath},
               {"before"},
               {"after"},
               {"change", Table::Kind::kNumber, Style::kLive}});
  size_t rows = 0;
  for (const auto& [before, after] : diff.groups) {
    if (before.at_peak == after.at_peak || ++rows > kMostRows) continue;
    table.Add({after.name, SizeOrZero(before.at_peak), SizeOrZero(after.at_peak),
               FormatChange(before.at_peak, after.at_peak)});
  }
  if (rows == 0) return "";
  std::vector<std::string> roles;
  for (size_t role = 0; role < kRoleNames.size(); ++role) {
    const uint64_t before = diff.roles_before.at(role);
    const uint64_t after = diff.roles_after.at(role);
    if (before != after)
      roles.push_back(
          absl::StrCat(RoleWords(static_cast<Role>(role)), " ", FormatChange(before, after)));
  }
  const std::string title =
      absl::StrCat("At the peak: ", FormatChange(diff.peak_before, diff.peak_after),
                   rows > kMostRows ? "; --json lists all rows" : "");
  return absl::StrCat(Heading(title, options), Paragraph(absl::StrJoin(roles, ", "), 2, options),
                      table.Text(options));
}

std::string Section(const DeviceDiff& diff, std::string_view name, const TextOptions& options) {
  Table table({{"change", Table::Kind::kNumber, Style::kLive},
               {"blocks"},
               {"live now"},
               {"site", Table::Kind::kPath},
               {"held by", Table::Kind::kText}});
  uint64_t sites = 0;
  uint64_t before = 0;
  uint64_t after = 0;
  for (const SiteChange& site : diff.sites) {
    if (site.Name() != name) continue;
    before += site.before.live;
    after += site.after.live;
    if (++sites > kMostRows) continue;
    table.Add({FormatChange(site.before.live, site.after.live),
               absl::StrFormat("%+d", Change(site.before.live_blocks, site.after.live_blocks)),
               site.after.live == 0 ? "" : FormatSize(site.after.live), site.after.where,
               HolderText(site.after.live == 0 ? site.before.holder : site.after.holder)});
  }
  if (sites == 0) return "";
  const std::string title =
      absl::StrCat(Count(sites, "site"), " ", name, ": ", FormatChange(before, after),
                   sites > kMostRows ? "; --json lists them all" : "");
  return Heading(title, options) + table.Text(options);
}

std::string DeviceText(const DeviceDiff& diff, const TextOptions& options) {
  std::string sections;
  for (const std::string_view name : {"appeared", "grew", "shrank", "went"}) {
    sections += Section(diff, name, options);
  }
  if (sections.empty()) sections = "\n" + Paragraph("No site's live bytes changed.", 0, options);
  sections += Peaks(diff, options);
  if (!diff.new_findings.empty()) sections += Heading("New findings", options);
  for (size_t i = 0; i < diff.new_findings.size(); ++i) {
    sections += FindingText(diff.new_findings[i], i + 1, options);
  }
  return Paragraph(absl::StrCat("GPU ", diff.index), 0, options, Style::kBold) +
         Totals(diff, options) + sections;
}

}  // namespace

std::string DiffText(const std::vector<DeviceDiff>& diff, const TextOptions& options) {
  if (diff.empty()) return Paragraph("Neither process had used a device.", 0, options);
  return absl::StrJoin(diff, "\n", [&](std::string* text, const DeviceDiff& device) {
    *text += DeviceText(device, options);
  });
}

}  // namespace glassheap
