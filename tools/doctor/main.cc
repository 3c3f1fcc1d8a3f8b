// The program that `glassheap doctor` becomes, since the command itself is built without CUDA.
// Usage: glassheap-doctor text|json [CHECK]...
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tools/console/console.h"
#include "tools/doctor/output.h"
#include "tools/doctor/run_checks.h"

namespace glassheap::doctor {
namespace {

int Main(std::span<const std::string> arguments) {
  if (arguments.empty()) return Fail("run this program as `glassheap doctor`", kExitUsage);
  (void)std::signal(SIGCHLD, SIG_DFL);  // If the caller ignores it, no child can be waited for.
  const absl::StatusOr<Results> results = RunChecks(arguments.subspan(1));
  if (absl::IsInvalidArgument(results.status())) {
    return Fail(results.status().message(), kExitUsage);
  }
  if (!results.ok()) {
    return Fail(
        absl::StrCat("no GPU can be used, so nothing was checked: ", results.status().message(),
                     ". `glassheap doctor --simulate 24GiB` shows the checks without one"));
  }
  const int status =
      Print(arguments.front() == "json" ? ResultsJson(*results)
                                        : ResultsText(*results, TextOptionsFor(STDOUT_FILENO)));
  const auto failed = [](const CheckResult& check) {
    return check.outcome.verdict == Verdict::kFailed;
  };
  return status == 0 && std::ranges::any_of(results->checks, failed) ? kExitFinding : status;
}

}  // namespace
}  // namespace glassheap::doctor

int main(int argc, char** argv) {
  try {
    return glassheap::doctor::Main(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    glassheap::PrintError(error.what());
  }
  return glassheap::kExitFailure;
}
