#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "allocator/base/settings.h"
#include "allocator/base/status_macros.h"
#include "allocator/io/system_error.h"
#include "tools/cli/verbs.h"
#include "tools/console/console.h"
#include "tools/console/output_file.h"
#include "tools/launch/child.h"
#include "tools/launch/environment.h"
#include "tools/launch/preload_check.h"
#include "tools/launch/variables.h"
#include "tools/views/run/run.h"

namespace glassheap {
namespace {

namespace fs = std::filesystem;

absl::Status About(std::string_view subject, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::InvalidArgumentError(absl::StrCat(subject, ": ", status.message()));
}

absl::Status MakeFolder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return absl::InvalidArgumentError("cannot be made a folder: " + error.message());
  return access(folder.c_str(), W_OK) == 0 ? absl::OkStatus() : SystemError("cannot be written");
}

absl::StatusOr<RunPlan> MakePlan(const RunOptions& options) {
  if (options.command.empty()) {
    return absl::InvalidArgumentError("no command to run; try `glassheap run -- python train.py`");
  }
  RunPlan plan = {
      .allocator = options.allocator, .devices = options.devices, .check = options.check};
  if (options.simulate) GLASSHEAP_TRY(ChooseDevice(*options.simulate, plan));
  if ((options.record || options.check) && !plan.glassheap()) {
    return absl::InvalidArgumentError(absl::StrCat(options.check ? "--check" : "--record",
                                                   " works only with --allocator glassheap"));
  }
  if (options.out == "" || options.record == "" || options.record == "-") {
    return absl::InvalidArgumentError("--out and --record each need a name");
  }
  GLASSHEAP_TRY(ParseSettings(GetVariable("GLASSHEAP")).status());
  if (plan.glassheap() || plan.simulated()) GLASSHEAP_TRY(CheckProgram(options.command.front()));
  if (options.out) {
    plan.out = fs::absolute(*options.out);
    GLASSHEAP_TRY(About(*options.out, MakeFolder(plan.out)));
  }
  if (options.record) {
    plan.record = fs::absolute(*options.record);
    GLASSHEAP_TRY(About(*options.record, CheckCanWrite(plan.record, options.force)));
  }
  return plan;
}

}  // namespace

int RunVerb(const RunOptions& options) {
  const absl::StatusOr<RunPlan> plan = MakePlan(options);
  if (!plan.ok()) return Fail(plan.status().message(), kExitUsage);
  const absl::StatusOr<ChildExit> ending = RunAndSummarize(*plan, options.command);
  if (!ending.ok()) return Fail(ending.status().message());
  return ExitLike(*ending);
}

}  // namespace glassheap
