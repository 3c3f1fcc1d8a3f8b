#include "tools/views/run/run.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "allocator/base/status_macros.h"
#include "tools/console/console.h"
#include "tools/launch/scratch.h"
#include "tools/views/run/summary.h"

namespace glassheap {
namespace {

namespace fs = std::filesystem;

bool HasCorruption(const RunOutcome& outcome) {
  for (const FileReport& filed : outcome.reports) {
    for (const DeviceReport& device : filed.report.devices) {
      if (std::ranges::count(device.findings, FindingKind::kCorruption, &Finding::kind) > 0)
        return true;
    }
  }
  return false;
}

}  // namespace

absl::StatusOr<ChildExit> RunAndSummarize(RunPlan plan, const std::vector<std::string>& command) {
  const Scratch scratch;  // Only a job whose status depends on it is refused for the lack of one.
  if (plan.check && scratch.path().empty()) {
    return absl::InternalError("--check needs a temporary folder, and none could be made");
  }
  plan.scratch = scratch.path();
  GLASSHEAP_TRY(PrepareEnvironment(plan));
  // The recorder never overwrites, so --force is carried out here.
  if (std::error_code ignored; fs::is_regular_file(plan.record, ignored)) {
    fs::remove(plan.record, ignored);
  }
  absl::StatusOr<ChildExit> ending = RunChild(command);
  if (ending.ok() && ending->started) {
    // The program's status must get out even if nobody reads standard error any more.
    (void)std::signal(SIGPIPE, SIG_IGN);
    const FinishedRun run = {plan, command, *ending, CollectOutcome(plan.scratch)};
    absl::FPrintF(stderr, "%s", RunSummary(run, TextOptionsFor(STDERR_FILENO)));
    if (plan.check && ending->status == 0 && HasCorruption(run.outcome))
      ending->status = kExitFinding;
  }
  return ending;
}

}  // namespace glassheap
