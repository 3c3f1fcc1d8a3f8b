#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/render/finding_words.h"
#include "allocator/render/report_text.h"
#include "tools/cli/verbs.h"
#include "tools/console/console.h"
#include "tools/readers/load.h"
#include "tools/replay/history/history_replay.h"
#include "tools/views/compare/ranks.h"

namespace glassheap {
namespace {

bool KindsAreKnown(const std::vector<std::string>& kinds) {
  return std::ranges::all_of(kinds, [](const std::string& kind) {
    if (kind == "any" || std::ranges::count(kFindingKindNames, kind) > 0) return true;
    PrintError(absl::StrCat("--fail-on: '", kind, "' is no kind of finding; the kinds are any, ",
                            absl::StrJoin(kFindingKindNames, ", ")));
    return false;
  });
}

int CheckFindings(const std::vector<FileReport>& reports, const std::vector<std::string>& kinds) {
  int status = 0;
  for (const FileReport& filed : reports) {
    for (const DeviceReport& device : filed.report.devices) {
      for (const Finding& finding : device.findings) {
        // A working set is a fault only where it did not fit.
        const bool fault = finding.kind != FindingKind::kWorkingSet || device.failure;
        const bool asked_about = std::ranges::count(kinds, NameOf(finding.kind)) > 0 ||
                                 (fault && std::ranges::count(kinds, "any") > 0);
        if (!asked_about) continue;
        PrintError(absl::StrCat(NameOfFile(filed.file), ": ", Headline(finding)));
        status = kExitFinding;
      }
    }
  }
  return status;
}

std::string Text(const Job& job, size_t files, const std::vector<HistoryReplay>& replays,
                 bool grouped) {
  const TextOptions options = TextOptionsFor(STDOUT_FILENO);
  const FileReport& shown = *job.processes.front().shown;
  std::string text;
  if (job.processes.size() > 1) text = JobText(job, options) + "\n";
  if (files > 1) text += Paragraph("From " + shown.file + ":", 0, options, Style::kDim);
  if (grouped) return text + ReportByText(shown.report, options);
  text += ReportText(shown.report, options);
  for (const HistoryReplay& replay : replays) text += "\n" + HistoryText(replay, options);
  return text;
}

}  // namespace

int ReportVerb(const ReportOptions& options) {
  if (!KindsAreKnown(options.fail_on)) return kExitUsage;
  std::vector<FileReport> reports;
  std::vector<HistoryReplay> replays;
  int status = 0;
  for (const std::string& path : options.files) {
    const absl::StatusOr<std::vector<std::string>> files = SnapshotsAt(path);
    if (!files.ok()) status = FailOnFile(path, files.status());
    for (const std::string& file : files.value_or(std::vector<std::string>())) {
      // One rank's bad file fails the command, but does not hide what the others have to say.
      const absl::StatusOr<LoadedFile> loaded = LoadSnapshot(file);
      if (!loaded.ok()) {
        status = FailOnFile(file, loaded.status());
        continue;
      }
      reports.emplace_back(file, loaded->snapshot);
      if (options.by) reports.back().report.by = GroupingNamed(*options.by);
      if (options.files.size() == 1 && files->size() == 1) replays = ReplayHistories(*loaded);
    }
  }
  if (reports.empty()) return status;

  const Job job = CompareRanks(reports);
  if (!options.json) {
    status |= Print(Text(job, reports.size(), replays, options.by.has_value()));
    SuggestNext({"map", job.processes.front().shown->file, "--html", "map.html"});
  } else if (reports.size() > 1 || options.files.size() > 1) {
    status |= Print(JobJson(job, reports) + "\n");
  } else {
    status |= Print(ReportJsonWithHistories(reports.front().report, replays) + "\n");
  }
  const int verdict = CheckFindings(reports, options.fail_on);
  return status != 0 ? status : verdict;
}

}  // namespace glassheap
