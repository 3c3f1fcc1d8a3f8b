#include "tools/launch/environment.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "allocator/base/sizes.h"
#include "allocator/base/status_macros.h"
#include "tools/launch/installation.h"
#include "tools/launch/variables.h"

namespace glassheap {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPreloadLibrary = "libglassheap_preload.so";

// After the user's own libraries, because a sanitizer's runtime insists on being first.
absl::Status Preload(std::string_view name, std::string_view needed_by) {
  GLASSHEAP_ASSIGN(const fs::path library, FindInstalled(name, needed_by));
  const std::string& path = library.native();
  if (path.find_first_of(":;$") != std::string::npos) {
    return absl::FailedPreconditionError(
        absl::StrCat("the dynamic loader cannot preload ", path,
                     "; install Glassheap under a path without ':', ';' or '$'"));
  }
  if (absl::StrContains(path, ' ')) {
    // LD_PRELOAD is split at spaces and has no quoting. LD_LIBRARY_PATH is not split there.
    const std::string old = GetVariable("LD_LIBRARY_PATH");
    SetVariable("LD_LIBRARY_PATH", library.parent_path().native() + (old.empty() ? "" : ":") + old);
    AppendToVariable("LD_PRELOAD", ":", library.filename().native());
  } else {
    AppendToVariable("LD_PRELOAD", ":", path);
  }
  return absl::OkStatus();
}

void DropOuterPreload() {
  const auto is_users = [](std::string_view library) {
    return !library.empty() && !library.ends_with(kPreloadLibrary);
  };
  const std::string libraries = GetVariable("LD_PRELOAD");
  if (!absl::StrContains(libraries, kPreloadLibrary)) return;
  SetVariable("LD_PRELOAD",
              absl::StrJoin(absl::StrSplit(libraries, absl::ByAnyChar(": "), is_users), ":"));
}

}  // namespace

absl::Status ChooseDevice(const std::string& text, RunPlan& plan) {
  constexpr uint64_t kSmallest = 2 * kMiB;  // One page.
  const auto plain = [](std::string_view name) {
    return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", ""}, {"_", ""}, {" ", ""}});
  };
  std::vector<std::string_view> names;
  for (const sim::Card& card : sim::kCards) {
    names.push_back(card.name);
    if (plain(card.name) == plain(text)) plan.card = &card;
  }
  const absl::StatusOr<uint64_t> bytes = plan.card ? plan.card->total() : ParseSize(text);
  plan.simulated_bytes = bytes.value_or(0);
  if (plan.simulated_bytes >= kSmallest) return absl::OkStatus();
  std::ranges::sort(names);
  return absl::InvalidArgumentError(absl::StrCat(
      "--simulate: ",
      bytes.ok()
          ? "a device of " + FormatSize(*bytes) + " can hold nothing; give a unit, as in 24GiB"
          : bytes.status().message(),
      ". The known cards are ", absl::StrJoin(names, ", ")));
}

absl::Status PrepareSimulation(const RunPlan& plan) {
  absl::Status status;
  status.Update(Preload("glassheap/sim/libcuda.so.1", "--simulate"));
  status.Update(Preload("glassheap/sim/libnvidia-ml.so.1", "--simulate"));
  // Triton looks for the driver through ldconfig, which does not know the simulated one.
  if (const auto folder = FindInstalled("glassheap/sim", "--simulate"); folder.ok()) {
    setenv("TRITON_LIBCUDA_PATH", folder->c_str(), /*replace=*/0);
  }
  SetVariable("GLASSHEAP_SIM_MEMORY", absl::StrCat(plan.simulated_bytes));
  SetVariable("GLASSHEAP_SIM_DEVICES", absl::StrCat(plan.devices));
  SetVariable(sim::kCardVariable, plan.card ? std::string(plan.card->name) : "");
  SetVariable("GLASSHEAP_SIM_VALUES", plan.stand_ins() ? "1" : "");
  return status;
}

absl::Status PrepareEnvironment(const RunPlan& plan) {
  absl::Status status;
  DropOuterPreload();
  if (plan.simulated()) status = PrepareSimulation(plan);
  if (plan.glassheap()) {
    status.Update(FindInstalled("libglassheap.so", "`glassheap run`").status());
    status.Update(Preload(absl::StrCat("glassheap/", kPreloadLibrary), "`glassheap run`"));
  } else {
    ChooseSegments(plan.allocator == "expandable");
  }
  if (plan.check) AppendToVariable("GLASSHEAP", ",", "check=1");
  if (plan.trial_steps) AppendToVariable("GLASSHEAP", ",", "spill=0");  // What spills does not fit.
  SetVariable("GLASSHEAP_RUN", plan.glassheap() ? "1" : "");
  SetVariable("GLASSHEAP_RUN_OUT", plan.out);
  SetVariable("GLASSHEAP_RUN_RECORD", plan.record);
  SetVariable("GLASSHEAP_RUN_SCRATCH", plan.scratch);
  SetVariable("GLASSHEAP_RUN_TRIAL", plan.trial_steps ? absl::StrCat(*plan.trial_steps) : "");
  return status;
}

}  // namespace glassheap
