#include "tools/views/fit/fit.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "allocator/base/status_macros.h"
#include "tools/views/fit/search.h"

namespace glassheap {
namespace {

using Outcome = FitTrial::Outcome;

constexpr std::string_view kPlace = "{}";
constexpr uint64_t kEnlargement = 4;

RunPlan Enlarged(RunPlan plan, uint64_t bytes) {
  plan.simulated_bytes = std::max(plan.simulated_bytes, bytes);
  return plan;
}

class Finder {
 public:
  Finder(FitResult& fit, FitProgress progress) : fit_(fit), progress_(progress) {}

  absl::Status FindLargest() {
    Search search(/*may_enlarge=*/fit_.plan.simulated());
    for (std::optional<Probe> probe; !fit_.broken && (probe = search.Next());) {
      const uint64_t bytes = probe->enlarged ? kEnlargement * fit_.plan.simulated_bytes : 0;
      GLASSHEAP_TRY(Run(Enlarged(fit_.plan, bytes), probe->number, probe->enlarged));
      if (EndIfBroken()) break;
      const Measurement measurement = Measure(fit_.trials.back());
      search.Add(*probe, measurement);
      if (measurement.fits == true) fit_.shown = Last();
      if (measurement.fits == false) fit_.too_large = Last();
    }
    if (!search.confirmed()) fit_.too_large.reset();
    return absl::OkStatus();
  }

  absl::Status FindCards() {
    GLASSHEAP_TRY(Run(fit_.plan));
    if (EndIfBroken()) return absl::OkStatus();
    if (fit_.trials.back().outcome == Outcome::kTooLarge) {
      fit_.too_large = Last();
      if (!fit_.plan.simulated()) return absl::OkStatus();
      GLASSHEAP_TRY(Run(Enlarged(fit_.plan, 2 * sim::kCards.back().total()), std::nullopt, true));
      if (EndIfBroken()) return absl::OkStatus();
    }
    const size_t first = Last();
    if (fit_.trials[first].outcome == Outcome::kFits) fit_.shown = first;
    if (!fit_.plan.simulated()) {
      for (const sim::Card& card : sim::kCards)
        fit_.cards.push_back(Judge(card, fit_.trials[first]));
      return absl::OkStatus();
    }

    // The capability decides which kernels PyTorch picks, and so how much memory it takes.
    std::map<int, size_t> by_capability;
    by_capability[(fit_.plan.card ? *fit_.plan.card : sim::kUnnamedCard).capability] = first;
    for (auto card = sim::kCards.rbegin(); card != sim::kCards.rend() && !fit_.broken; ++card) {
      if (!by_capability.contains(card->capability) && MayHold(*card)) {
        RunPlan plan = fit_.plan;
        plan.card = &*card;
        plan.simulated_bytes = card->total();
        GLASSHEAP_TRY(Run(plan));
        if (fit_.trials.back().ending.interruption != 0) fit_.broken = Last();
        by_capability[card->capability] = Last();
      }
      const auto found = by_capability.find(card->capability);
      fit_.cards.insert(fit_.cards.begin(), found != by_capability.end()
                                                ? Judge(*card, fit_.trials[found->second])
                                                : CardVerdict{&*card, Outcome::kTooLarge});
    }
    return absl::OkStatus();
  }

 private:
  size_t Last() const { return fit_.trials.size() - 1; }

  absl::Status Run(const RunPlan& plan, std::optional<uint64_t> number = {},
                   bool enlarged = false) {
    progress_({.plan = plan, .number = number, .enlarged = enlarged}, fit_.trials.size(), false);
    GLASSHEAP_ASSIGN(FitTrial trial, RunTrial(plan, fit_.CommandFor(number)));
    trial.number = number;
    trial.enlarged = enlarged;
    progress_(trial, fit_.trials.size(), true);
    fit_.trials.push_back(std::move(trial));
    return absl::OkStatus();
  }

  bool EndIfBroken() {
    const Outcome outcome = fit_.trials.back().outcome;
    if (outcome == Outcome::kFailed || outcome == Outcome::kNoDevice) fit_.broken = Last();
    return fit_.broken.has_value();
  }

  Measurement Measure(const FitTrial& trial) const {
    if (trial.outcome == Outcome::kTooLarge) {
      const bool known = !trial.enlarged && trial.device && trial.device->failure;
      return {.fits = false, .short_by = known ? trial.device->failure->short_by : 0};
    }
    // What the heap wastes is left out, since it jumps about and would tilt the line.
    const DeviceReport& device = *trial.device;
    const uint64_t needed = device.peak_live + device.balance.outside;
    if (!trial.enlarged) return {.fits = true, .needed = needed, .budget = trial.Capacity()};
    // If it never held more than the real size, the device would have refused it nothing. A cap is
    // a share of the size, and so was larger too.
    const bool within = device.peak_reserved + device.balance.outside <= fit_.plan.simulated_bytes;
    return {.fits = within && !device.balance.cap ? std::optional(true) : std::nullopt,
            .needed = needed};
  }

  // A card that cannot hold even the weights and the optimizer's state is not worth a run.
  bool MayHold(const sim::Card& card) const {
    if (!fit_.shown) return false;
    const BytesByRole& roles = fit_.trials[*fit_.shown].device->working_set.by_role;
    const auto of = [&](Role role) { return roles.at(static_cast<size_t>(role)); };
    return of(Role::kParameters) + of(Role::kOptimizerState) <= card.usable();
  }

  // A trial on another size leaves at least a hundredth of the need for what the heap wastes.
  static CardVerdict Judge(const sim::Card& card, const FitTrial& trial) {
    if (trial.outcome != Outcome::kFits) return {&card, trial.outcome};
    const uint64_t live = trial.device->peak_live;
    const uint64_t needed = trial.device->peak_needed;
    const bool ran_on_it = trial.plan.card == &card && !trial.enlarged;
    const bool fits = ran_on_it || std::max(needed, live + live / 100) <= card.usable();
    return {&card, fits ? Outcome::kFits : Outcome::kTooLarge, needed + card.context(),
            trial.simulation.IsLowerBound()};
  }

  FitResult& fit_;
  FitProgress progress_;
};

}  // namespace

bool FitResult::Searches() const {
  return std::ranges::any_of(command, [](auto& word) { return absl::StrContains(word, kPlace); });
}

std::optional<uint64_t> FitResult::Largest() const {
  return shown && too_large && !broken ? trials[*shown].number : std::nullopt;
}

uint64_t FitResult::Capacity() const {
  const FitTrial& trial = trials[*shown];
  return trial.enlarged ? plan.simulated_bytes : trial.Capacity();
}

std::vector<std::string> FitResult::CommandFor(std::optional<uint64_t> number) const {
  std::vector<std::string> words = command;
  if (!number) return words;
  for (std::string& word : words) absl::StrReplaceAll({{kPlace, absl::StrCat(*number)}}, &word);
  return words;
}

absl::StatusOr<FitResult> FindFit(const RunPlan& plan, const std::vector<std::string>& command,
                                  FitProgress progress) {
  FitResult fit = {.plan = plan, .command = command};
  Finder finder(fit, progress);
  GLASSHEAP_TRY(fit.Searches() ? finder.FindLargest() : finder.FindCards());
  return fit;
}

}  // namespace glassheap
