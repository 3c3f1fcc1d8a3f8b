#include <array>

#include "allocator/io/json.h"
#include "tools/views/fit/fit.h"

namespace glassheap {
namespace {

constexpr int kFormat = 1;

std::string_view NameOf(FitTrial::Outcome outcome) {
  constexpr std::array<std::string_view, 4> kNames = {"fits", "too_large", "failed", "no_device"};
  return kNames.at(static_cast<size_t>(outcome));
}

Json CardName(const RunPlan& plan) { return plan.card ? Json(plan.card->name) : Json(); }
Json UnlessZero(uint64_t number) { return number == 0 ? Json() : Json(number); }

Json TrialJson(const FitTrial& trial) {
  return {{"number", OrNull(trial.number)},
          {"card", CardName(trial.plan)},
          {"enlarged", trial.enlarged},
          {"outcome", NameOf(trial.outcome)},
          {"needed", UnlessZero(trial.outcome == FitTrial::Outcome::kFits ? trial.Needed() : 0)},
          {"stopped_after", UnlessZero(trial.stopped_after)}};
}

Json CardJson(const CardVerdict& verdict) {
  return {{"card", verdict.card->name},
          {"outcome", NameOf(verdict.outcome)},
          {"needed", UnlessZero(verdict.needed)},
          {"at_least", verdict.at_least}};
}

Json UseJson(const UncomputedUse& use) {
  return {{"decided", use.ends_loop ? "loop" : "shape"},
          {"where", use.where},
          {"called_from", use.called_from.empty() ? Json() : Json(use.called_from)}};
}

void AddFigures(const FitResult& fit, Json& json) {
  const FitTrial& trial = fit.trials[*fit.shown];
  const uint64_t capacity = fit.Capacity();
  json["capacity"] = capacity;
  json["needed"] = trial.Needed();
  json["margin"] = static_cast<int64_t>(capacity) - static_cast<int64_t>(trial.Needed());
  json["at_least"] = trial.simulation.IsLowerBound();
  json["uncomputed"] = ArrayOf(trial.simulation.uncomputed, UseJson);
  for (size_t role = 0; role < kRoleNames.size(); ++role) {
    json["by_role"][std::string(kRoleNames.at(role))] = trial.device->working_set.by_role.at(role);
  }
}

}  // namespace

std::string FitJson(const FitResult& fit) {
  Json json = {{"format", kFormat},
               {"simulated", fit.plan.simulated()},
               {"card", CardName(fit.plan)},
               {"largest", OrNull(fit.Largest())},
               {"capacity", nullptr},
               {"needed", nullptr},
               {"margin", nullptr},
               {"at_least", false},
               {"uncomputed", Json::array()},
               {"by_role", nullptr},
               {"cards", ArrayOf(fit.cards, CardJson)},
               {"runs", ArrayOf(fit.trials, TrialJson)},
               {"error", nullptr}};
  if (fit.shown) AddFigures(fit, json);
  if (fit.broken) {
    const FitTrial& trial = fit.trials[*fit.broken];
    json["error"] = {{"status", trial.ending.status}, {"output", trial.last_output}};
  }
  return JsonText(std::move(json));
}

}  // namespace glassheap
