// `top` and `dump`, which talk to running processes.
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/io/json.h"
#include "allocator/render/dump.h"
#include "allocator/render/report_json.h"
#include "tools/cli/verbs.h"
#include "tools/console/console.h"
#include "tools/console/output_file.h"
#include "tools/console/terminal.h"
#include "tools/readers/dump/dump_reader.h"
#include "tools/views/top/board.h"
#include "tools/views/top/screen.h"

namespace glassheap {
namespace {

// The search for holders in a large job takes some seconds.
constexpr std::chrono::seconds kTimeout(30);

int FailOnProcess(pid_t pid, const absl::Status& status) {
  return Fail(absl::StrCat("process ", pid, ": ", status.message()));
}

std::string UnusedDumpName(pid_t pid) {
  for (int number = 1;; ++number) {
    std::string file = absl::StrCat("dump-", pid, "-", number, kDumpSuffix);
    if (access(file.c_str(), F_OK) != 0) return file;
  }
}

int ShowOnce(const std::vector<RunningJob>& jobs, bool json) {
  int status = 0;
  std::vector<Watched> processes;
  for (const RunningJob& job : jobs) {
    const auto reading = ReadJob(job, WatchRequest::kHolders, kTimeout);
    if (!reading.ok()) {
      status = FailOnProcess(job.pid, reading.status());
      continue;
    }
    processes.push_back({.job = job, .holders = *reading});
    processes.back().Add(*reading);
  }
  if (processes.empty()) return status;
  if (!json) return std::max(status, Print(BoardText(processes, TextOptionsFor(STDOUT_FILENO))));
  const Json reports =
      ArrayOf(processes, [](const Watched& one) { return ToJson(one.holders->report); });
  return std::max(status,
                  Print(JsonText({{"format", kReportFormat}, {"processes", reports}}) + "\n"));
}

}  // namespace

int TopVerb(const TopOptions& options) {
  const bool live = !options.once && !options.json && isatty(STDIN_FILENO) != 0 &&
                    DescribeTerminal(STDOUT_FILENO).interactive;
  const auto jobs = FindJobs(options.pid);
  // With no process named, the live view waits for some to start.
  if (!jobs.ok() && (options.pid || !live)) return Fail(jobs.status().message());
  if (!live) return ShowOnce(*jobs, options.json);
  const absl::Status status = RunScreen(options.pid);
  if (!status.ok()) return Fail(status.message());
  if (options.pid && !FindJobs(options.pid).ok())
    PrintError(absl::StrCat("process ", *options.pid, " has ended"));
  return 0;
}

int DumpVerb(const DumpOptions& options) {
  const auto jobs = FindJobs(options.pid);
  if (!jobs.ok()) return Fail(jobs.status().message());
  if (jobs->size() > 1) {
    const auto add_pid = [](std::string* text, const RunningJob& job) {
      absl::StrAppend(text, job.pid);
    };
    return Fail(absl::StrCat("process ", options.pid,
                             " has started several that run on Glassheap; name one of ",
                             absl::StrJoin(*jobs, ", ", add_pid)));
  }
  const RunningJob& job = jobs->front();
  const std::string file = options.file ? *options.file : UnusedDumpName(job.pid);
  absl::Status status = CheckCanWrite(file, options.force);
  if (!status.ok()) return FailOnFile(file, status);
  const absl::StatusOr<std::string> text = AskJob(job, WatchRequest::kDump, kTimeout);
  // A process that exits while it answers leaves half a dump.
  status = text.ok() ? ParseDump(*text).status() : text.status();
  if (!status.ok()) return FailOnProcess(job.pid, status);
  status = WriteOutput(file, *text, options.force);
  if (!status.ok()) return FailOnFile(file, status);
  if (file == "-") return 0;
  const int printed = Print(absl::StrCat("Wrote ", Printable(file), "\n"));
  SuggestNext({"report", file});
  return printed;
}

}  // namespace glassheap
