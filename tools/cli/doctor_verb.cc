#include "tools/cli/verbs.h"
#include "tools/console/console.h"
#include "tools/launch/child.h"
#include "tools/launch/environment.h"
#include "tools/launch/installation.h"

namespace glassheap {

int DoctorVerb(const DoctorOptions& options) {
  RunPlan plan = {.devices = 2};  // So that the check of peers runs too.
  const absl::Status chosen =
      options.simulate ? ChooseDevice(*options.simulate, plan) : absl::OkStatus();
  if (!chosen.ok()) return Fail(chosen.message(), kExitUsage);
  const auto program = FindInstalled("glassheap/glassheap-doctor", "`glassheap doctor`");
  absl::Status status = program.status();
  if (options.simulate) status.Update(PrepareSimulation(plan));
  if (!status.ok()) return Fail(status.message());
  std::vector<std::string> command = {*program, options.json ? "json" : "text"};
  command.insert(command.end(), options.checks.begin(), options.checks.end());
  return Exec(command);
}

}  // namespace glassheap
