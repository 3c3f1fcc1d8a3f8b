#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/settings.h"
#include "tools/cli/verbs.h"
#include "tools/console/console.h"
#include "tools/launch/preload_check.h"
#include "tools/launch/variables.h"
#include "tools/views/fit/fit.h"

namespace glassheap {
namespace {

void Warn(const RunPlan& plan) {
  const std::string warning = absl::StrCat(
      "glassheap: fit runs the program several times and stops it part way. ",
      plan.simulated() ? "The trial runs compute nonsense, and the" : "The",
      " program's own outputs, such as checkpoints and logs, will be written as usual, over any of "
      "the same name.");
  absl::FPrintF(stderr, "%s", Paragraph(warning, 0, TextOptionsFor(STDERR_FILENO), Style::kAlarm));
}

void ShowProgress(const FitTrial& trial, size_t index, bool ended) {
  if (ended) {
    absl::FPrintF(stderr, "%s\n", TrialResult(trial));
  } else {
    absl::FPrintF(stderr, "glassheap: %s: ", TrialTitle(trial, index));
  }
}

void SuggestRun(const FitResult& fit, const FitOptions& options) {
  std::vector<std::string> words = {"run", "--out", "dumps"};
  if (options.simulate) words.insert(words.end(), {"--simulate", *options.simulate});
  if (options.devices > 1) words.insert(words.end(), {"--devices", absl::StrCat(options.devices)});
  words.emplace_back("--");
  const FitTrial& trial =
      fit.trials[fit.broken.value_or(fit.shown.value_or(fit.trials.size() - 1))];
  for (const std::string& word : fit.CommandFor(trial.number)) words.push_back(word);
  SuggestNext(words);
}

}  // namespace

int FitVerb(const FitOptions& options) {
  RunPlan plan = {
      .allocator = "glassheap", .devices = options.devices, .trial_steps = options.steps};
  absl::Status status = options.simulate ? ChooseDevice(*options.simulate, plan) : absl::OkStatus();
  if (options.command.empty()) {
    status = absl::InvalidArgumentError(
        "no command to run; try `glassheap fit --simulate rtx4090 -- python train.py --batch {}`");
  }
  status.Update(ParseSettings(GetVariable("GLASSHEAP")).status());
  if (status.ok()) status = CheckProgram(options.command.front());
  if (!status.ok()) return Fail(status.message(), kExitUsage);
  Warn(plan);
  const absl::StatusOr<FitResult> fit = FindFit(plan, options.command, ShowProgress);
  if (!fit.ok()) return Fail(fit.status().message());
  if (const int signal = fit->trials.back().ending.interruption; signal != 0) {
    return ExitLike({.status = kExitFailure, .signal = signal});
  }
  const int printed =
      Print(options.json ? FitJson(*fit) + "\n" : FitText(*fit, TextOptionsFor(STDOUT_FILENO)));
  if (!options.json) SuggestRun(*fit, options);
  if (fit->broken || (fit->Searches() && !fit->too_large)) return kExitFailure;
  return fit->shown ? printed : kExitFinding;
}

}  // namespace glassheap
