#include "allocator/render/report_text.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/sizes.h"
#include "allocator/render/breakdown_text.h"
#include "allocator/render/finding_words.h"
#include "allocator/render/holding_words.h"
#include "allocator/render/table.h"
#include "allocator/render/warnings.h"
#include "allocator/render/wording.h"
#include "allocator/render/working_set_words.h"

namespace glassheap {
namespace {

using Kind = Table::Kind;

std::string Title(const ProcessReport& report, const TextOptions& options) {
  constexpr std::array<std::string_view, kOccasionNames.size()> kWhen = {
      "",
      " at an OOM",
      " at exit",
      " on a signal",
      " at its first spill",
      " when corruption was found"};
  std::string title = report.origin == Origin::kPyTorch ? "PyTorch memory snapshot" : "Memory";
  if (report.pid != 0) absl::StrAppend(&title, " of process ", report.pid);
  if (report.rank) absl::StrAppend(&title, " (rank ", *report.rank, ")");
  title += kWhen.at(static_cast<size_t>(report.occasion));
  if (report.simulated) title += ", on a simulated device";
  std::string text = Paragraph(title, 0, options, Style::kBold);
  if (!report.command.empty()) {
    absl::StrAppend(&text,
                    Styled(KeepEnd(Printable(report.command), options.width), Style::kDim, options),
                    "\n");
  }
  std::string progress = SurvivalSentence(report);
  if (progress.empty() && report.steps > 0) progress = Count(report.steps, "step") + ".";
  if (report.host > 0 && report.steps > 0) {
    absl::StrAppend(&progress, " Host memory: ", FormatSize(report.host));
    if (report.host_bytes_per_step > 0) {
      absl::StrAppend(&progress, ", rising by ", SizePerStep(report.host_bytes_per_step),
                      " per step");
    }
    progress += ".";
  }
  return text + Paragraph(progress, 0, options);
}

std::string FailureText(const ProcessReport& report, const DeviceReport& device,
                        const TextOptions& options) {
  if (!device.failure) return "";
  const std::string text =
      absl::StrCat("A request for ", FormatSize(device.failure->bytes),
                   report.occasion == Occasion::kSpill ? " had to spill " : " failed ",
                   FailurePlace(report, device), ".");
  return absl::StrCat("\n", Paragraph(text, 0, options, Style::kAlarm),
                      Paragraph(RequestSentence(*device.failure), 0, options),
                      Paragraph(ShortfallSentence(*device.failure), 0, options));
}

std::string FindingsText(const DeviceReport& device, const TextOptions& options) {
  if (device.findings.empty()) {
    return "\n" + Paragraph(absl::StrCat("No findings on GPU ", device.index, "."), 0, options);
  }
  std::string text = Heading(absl::StrCat("Findings on GPU ", device.index), options);
  for (size_t i = 0; i < device.findings.size(); ++i) {
    text += FindingText(device.findings[i], i + 1, options);
  }
  return text;
}

std::string SitesText(const std::vector<SiteRow>& sites, const TextOptions& options, size_t rows) {
  if (sites.empty()) return "";
  Table table({{"site", Kind::kPath},
               {"live", Kind::kNumber, Style::kLive},
               {"pending", Kind::kNumber, Style::kPending},
               {"cached", Kind::kNumber, Style::kCached},
               {"spilled"},
               {"blocks"},
               {"held by", Kind::kText},
               {"source", Kind::kText, Style::kDim}});
  // A line with much in the cache and nothing live is as interesting as the reverse.
  std::vector<SiteRow> by_size = sites;
  std::ranges::stable_sort(by_size, std::greater(), [](const SiteRow& row) {
    return row.live + row.pending + row.cached + row.spilled;
  });
  const auto merge = [](const SiteRow& row, SiteRow& rest) {
    rest.live += row.live;
    rest.pending += row.pending;
    rest.cached += row.cached;
    rest.spilled += row.spilled;
    rest.live_blocks += row.live_blocks;
  };
  AddRows(by_size, rows, merge, [&](const SiteRow& row) {
    table.Add({row.where, SizeOrZero(row.live), SizeOrZero(row.pending), SizeOrZero(row.cached),
               row.spilled > 0 ? FormatSize(row.spilled) : "", Grouped(row.live_blocks),
               HolderText(row.holder), row.source});
  });
  return Heading("Sites", options) + table.Text(options);
}

std::string CacheText(const DeviceReport& device, const TextOptions& options, size_t rows) {
  if (device.balance.cached == 0) return "";
  Table table(
      {{"pinned by", Kind::kPath}, {"pinned", Kind::kNumber, Style::kCached}, {"own size"}});
  const auto merge = [](const Pin& pin, Pin& rest) {
    rest.pinned += pin.pinned;
    rest.bytes += pin.bytes;
  };
  AddRows(device.fragmentation.pins, rows, merge, [&](const Pin& pin) {
    table.Add({pin.where, FormatSize(pin.pinned), FormatSize(pin.bytes)});
  });
  return Heading("Fragmentation", options) + Paragraph(CacheSentence(device), 2, options) +
         table.Text(options);
}

std::string GrowthText(const DeviceReport& device, const TextOptions& options, size_t rows) {
  if (device.growing.empty()) return "";
  Table table({{"site", Kind::kPath},
               {"per step", Kind::kNumber, Style::kLive},
               {"blocks per step"},
               {"gained"},
               {"", Kind::kText}});
  const auto merge = [](const GrowingSite& site, GrowingSite& rest) {
    rest.bytes += site.bytes;
    rest.rate.bytes_per_step += site.rate.bytes_per_step;
    rest.rate.blocks_per_step += site.rate.blocks_per_step;
  };
  AddRows(device.growing, rows, merge, [&](const GrowingSite& site) {
    table.Add({site.where, SizePerStep(site.rate.bytes_per_step),
               BlocksPerStep(site.rate.blocks_per_step), FormatSize(site.bytes),
               site.intended ? "intended" : ""});
  });
  const std::optional<uint64_t> left = device.growing.front().rate.steps_left;
  const std::string outlook =
      left && !device.failure ? absl::StrCat(": about ", Count(*left, "step"), " left until OOM")
                              : "";
  return Heading("Growth" + outlook, options) + table.Text(options);
}

std::string SpillText(const DeviceReport& device, const TextOptions& options) {
  if (!device.spill) return "";
  return Heading("Spills", options) + Paragraph(SpillSentences(device), 2, options);
}

std::string OutsideText(const DeviceReport& device, const TextOptions& options) {
  if (device.processes.empty() && device.libraries.empty()) return "";
  Table table({{"taken by", Kind::kText}, {"size"}, {"at", Kind::kPath}});
  for (const OtherProcess& process : device.processes) {
    table.Add({ProcessName(process), FormatSize(process.bytes)});
  }
  for (const DeviceReport::Library& library : device.libraries) {
    table.Add({library.name, FormatSize(library.bytes), library.where});
  }
  return Heading("Outside the allocator", options) + table.Text(options);
}

std::string WorkingSetText(const WorkingSet& set, const TextOptions& options, size_t rows) {
  Table table(
      {{"site", Kind::kPath}, {"live", Kind::kNumber, Style::kLive}, {"role", Kind::kText}});
  const auto merge = [](const WorkingSetRow& row, WorkingSetRow& rest) { rest.bytes += row.bytes; };
  size_t added = 0;
  AddRows(set.rows, rows, merge, [&](const WorkingSetRow& row) {
    const bool rest = ++added > rows && added < set.rows.size();
    table.Add({row.where, FormatSize(row.bytes), rest ? "" : std::string(RoleWords(row.role))});
  });
  return Paragraph(RolesPhrase(set.by_role), 2, options) + table.Text(options);
}

}  // namespace

std::string FindingText(const Finding& finding, size_t number, const TextOptions& options) {
  const std::string headline = absl::StrCat(number, ". ", Headline(finding));
  std::string text = absl::StrCat(Paragraph(headline, 2, options, Style::kAlarm),
                                  Paragraph(WordsOf(finding).evidence, 5, options),
                                  Paragraph(FixText(finding), 5, options));
  for (const std::string& option : OtherOptions(finding)) text += Paragraph(option, 5, options);
  return text;
}

std::string BalanceText(const Balance& balance, const TextOptions& options) {
  Table table({{"", Kind::kText}, {}, {}, {"", Kind::kText, Style::kDim}});
  const uint64_t whole = std::max(balance.total, balance.reserved);
  const auto add = [&](const char* name, uint64_t bytes, const char* meaning) {
    const double share =
        static_cast<double>(bytes) / static_cast<double>(std::max<uint64_t>(whole, 1));
    table.Add({name, SizeOrZero(bytes), absl::StrFormat("%.0f%%", 100 * share), meaning});
  };
  add("live", balance.live, "tensors in use");
  add("pending", balance.pending, "freed, waiting for another stream");
  add("cached", balance.cached, "freed, kept for reuse");
  if (balance.total == 0) {
    add("reserved", balance.reserved, "all three");
  } else {
    const uint64_t elsewhere = balance.other_processes.value_or(0);
    add("outside", balance.outside - elsewhere,
        balance.other_processes ? "this process's context and libraries"
                                : "contexts, libraries and other processes");
    if (balance.other_processes) add("other processes", elsewhere, "");
    add("free", balance.free, "");
    add("device", balance.total, "");
  }
  if (balance.spilled > 0) add("spilled", balance.spilled, "tensors in host memory");
  if (balance.cap) add("cap", *balance.cap, "the most that this process may reserve");
  return table.Text(options);
}

std::string ReportByText(const ProcessReport& report, const TextOptions& options, size_t rows) {
  std::string text = Title(report, options);
  for (const DeviceReport& device : report.devices) {
    absl::StrAppend(
        &text, FailureText(report, device, options),
        Heading(absl::StrCat("GPU ", device.index, ": ", FormatSize(device.balance.live), " live, ",
                             FormatSize(device.peak_live), " at the peak"),
                options),
        GroupsText(device.breakdown, report.by, options, rows));
  }
  return text;
}

std::string ReportText(const ProcessReport& report, const TextOptions& options, size_t rows) {
  std::string text = Title(report, options);
  if (report.devices.empty()) text += Paragraph("No device memory was allocated.", 0, options);
  for (const DeviceReport& device : report.devices) {
    absl::StrAppend(&text, FailureText(report, device, options), FindingsText(device, options),
                    Heading(absl::StrCat("Balance of GPU ", device.index), options),
                    BalanceText(device.balance, options), SpillText(device, options),
                    SitesText(device.sites, options, rows), GrowthText(device, options, rows),
                    CacheText(device, options, rows / 3), OutsideText(device, options));
    const WorkingSet& set = device.working_set;
    if (set.bytes == 0) continue;
    text += Heading(absl::StrCat("Working set ", set.at_peak ? "at the peak" : "now", ": ",
                                 FormatSize(set.bytes)),
                    options);
    text += WorkingSetText(set, options, rows * 2 / 3);
    text += BreakdownText(device.breakdown, options, rows * 2 / 3);
  }
  const std::vector<std::string> notes = NotesOf(report);
  if (!notes.empty()) text += Heading("Notes", options);
  for (const std::string& note : notes) text += Paragraph(note, 2, options);
  return text;
}

}  // namespace glassheap
