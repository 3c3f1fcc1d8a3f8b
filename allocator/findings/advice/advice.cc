#include "allocator/findings/advice/advice.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "allocator/findings/advice/remedies.h"

namespace glassheap {
namespace {

using Kind = ProgramChange::Kind;

// An estimate has to leave room for its own error, which lies in the part that was not seen, and
// for the rounding to pages.
constexpr double kErrorOfEstimate = 0.06;
constexpr double kErrorOfResized = 0.25;
constexpr double kWaste = 0.005;
constexpr double kLeastSaving = 0.01;
constexpr int kMostTogether = 3;
constexpr size_t kMostCombinations = 2;
constexpr size_t kMostOptions = 8;
// More stages than this are many passes of one model, and combining changes would take too long.
constexpr size_t kMostStagesToCombine = 5000;

// How much a user would mind it. Two of one sort still come before one of the next.
double CostOf(const ProgramChange& change) {
  const auto rank = static_cast<double>(change.kind);
  if (change.kind < Kind::kKeepOnHost) return 1;
  const double depth =
      change.kind == Kind::kCheckpoint ? 0 : std::log2(static_cast<double>(change.parts + 1)) / 8;
  return (change.kind < Kind::kLowerPrecision ? rank : 4 * rank) + depth;
}

uint64_t Bytes(double bytes) { return static_cast<uint64_t>(std::clamp(bytes, 0.0, 0x1p63)); }

struct Trial {
  uint32_t members = 0;  // A bit for each remedy.
  Option option;
  bool fits = false;
  double cost = 0;

  bool IsLastResort() const { return option.changes.back().kind >= Kind::kLowerPrecision; }
};

class Search {
 public:
  Search(const FailedStep& step, std::vector<Remedy> remedies, double available)
      : step_(step),
        remedies_(std::move(remedies)),
        available_(available),
        peak_(step.model.Peak()) {
    std::ranges::stable_sort(remedies_, {},
                             [](const Remedy& remedy) { return remedy.change.kind; });
  }

  std::vector<Option> Run() const {
    std::vector<Trial> trials;
    std::vector<uint32_t> sufficient;
    const int most = step_.model.stages.size() <= kMostStagesToCombine ? kMostTogether : 1;
    for (int count = 1; count <= most; ++count) {
      for (uint32_t members = 1; members < 1U << remedies_.size(); ++members) {
        const auto is_part = [&](uint32_t smaller) { return (members & smaller) == smaller; };
        if (std::popcount(members) != count || std::ranges::any_of(sufficient, is_part)) continue;
        Trial trial = Try(members);
        if (trial.fits) sufficient.push_back(members);
        if (trial.fits ||
            (count == 1 && static_cast<double>(trial.option.saves) >= kLeastSaving * peak_)) {
          trials.push_back(std::move(trial));
        }
      }
    }
    return Ranked(std::move(trials));
  }

 private:
  bool Fits(const StepModel& model) const {
    const double peak = model.Peak();
    const double changing = peak - model.Fixed() - model.gradients;
    const bool rough = std::ranges::any_of(model.stages, &Stage::resized);
    return peak + (rough ? kErrorOfResized : kErrorOfEstimate) * std::max(changing, 0.0) <=
           available_ * (1 - kWaste);
  }

  // Takes all its remedies equally far, and no further than is needed. What cannot fit is given at
  // its mildest.
  Trial Try(uint32_t members) const {
    Trial mildest;
    for (size_t depth = 0;; ++depth) {
      StepModel model = step_.model;
      Trial trial = {.members = members};
      bool can_go_on = false;
      for (size_t i = 0; i < remedies_.size(); ++i) {
        if ((members >> i & 1U) == 0) continue;
        const Remedy& remedy = remedies_[i];
        ProgramChange& change = trial.option.changes.emplace_back(remedy.change);
        change.parts = remedy.parts[std::min(depth, remedy.parts.size() - 1)];
        can_go_on = can_go_on || depth + 1 < remedy.parts.size();
        remedy.apply(model, change.parts);
        trial.cost += CostOf(change);
      }
      trial.fits = Fits(model);
      trial.option.saves = Bytes(peak_ - model.Peak());
      trial.option.enough = trial.fits && step_.whole;
      NoteAccumulation(std::move(model), trial.option);
      if (trial.fits) return trial;
      if (depth == 0) mildest = std::move(trial);
      if (!can_go_on) return mildest;
    }
  }

  // Accumulating keeps the gradients through each forward pass, which may undo what a batch saves.
  void NoteAccumulation(StepModel model, Option& option) const {
    const auto batch = std::ranges::find(option.changes, Kind::kSmallerBatch, &ProgramChange::kind);
    if (batch == option.changes.end() || !model.backward) return;
    const double without = model.Peak();
    model.accumulates = true;
    model.old_gradients = model.gradients;
    batch->can_accumulate =
        Fits(model) && model.Peak() - without < static_cast<double>(option.saves) / 10;
  }

  static std::vector<Option> Ranked(std::vector<Trial> trials) {
    const bool ordinary_fits = std::ranges::any_of(
        trials, [](const Trial& trial) { return trial.fits && !trial.IsLastResort(); });
    const bool any_fits = std::ranges::any_of(trials, &Trial::fits);
    std::ranges::stable_sort(trials, {}, [&](const Trial& trial) {
      return std::tuple(ordinary_fits && trial.IsLastResort(), !trial.fits, trial.IsLastResort(),
                        any_fits ? trial.cost : 0, UINT64_MAX - trial.option.saves);
    });
    std::vector<Option> options;
    size_t combinations = 0;
    for (Trial& trial : trials) {
      // Where one change is enough, or an ordinary set, no other set is worth reading.
      const bool several = trial.option.changes.size() > 1;
      const bool outdone =
          !options.empty() && (options.front().changes.size() == 1 || trial.IsLastResort());
      if (several && (outdone || ++combinations > kMostCombinations)) continue;
      if (options.size() < kMostOptions) options.push_back(std::move(trial.option));
    }
    return options;
  }

  const FailedStep& step_;
  std::vector<Remedy> remedies_;
  const double available_;
  const double peak_;
};

// Gradients and optimizer state are no leftovers, since training needs them. A line that already
// has a better remedy gets no second one.
void AddLeftovers(const AddedFacts& added, std::vector<Remedy>& remedies) {
  const auto same = [&](const Remedy& remedy) {
    return remedy.change.subject == added.where && remedy.change.kind != Kind::kKeepOnHost;
  };
  if (added.IsPartOfTraining() || added.concurrent || std::ranges::any_of(remedies, same)) return;
  std::erase_if(remedies,
                [&](const Remedy& remedy) { return remedy.change.subject == added.where; });
  remedies.push_back(
      {.change = {Kind::kFreeLeftovers, {.holder = added.holder}, added.where, added.bytes},
       .apply = [bytes = added.bytes](StepModel& changed, uint64_t) {
         changed.other -= static_cast<double>(bytes);
       }});
}

Framework FrameworkOf(const DeviceView& view) {
  if (!view.snapshot.holdings.python && view.snapshot.origin == Origin::kGlassheap)
    return Framework::kCpp;
  const Site* site = FindSite(view.snapshot, view.failure->site);
  if (site == nullptr) return Framework::kPython;
  if (RunsIn(*site, "transformers/trainer.py")) return Framework::kTrainer;
  if (RunsIn(*site, "lightning/pytorch/") || RunsIn(*site, "pytorch_lightning/"))
    return Framework::kLightning;
  return RunsIn(*site, "transformers/models/") ? Framework::kTransformers : Framework::kPython;
}

StepEstimate EstimateOf(const Usage& usage, const FailedStep& step, uint64_t available) {
  const UsedBlock& request = usage.roles().blocks().back();
  StepEstimate estimate = {Bytes(step.model.Peak()), available, request.PhaseByRole()};
  if (step.layer == 0) return estimate;
  const std::vector<ModuleId> stack = usage.modules().StackOf(step.layer);
  estimate.stack = usage.modules().Path(usage.modules().RecordOf(step.layer).parent);
  estimate.layer = std::ranges::find(stack, step.layer) - stack.begin() + 1;
  estimate.layers = stack.size();
  return estimate;
}

}  // namespace

Advice AdviseOn(const Usage& usage, uint64_t spare, const std::optional<AddedFacts>& added) {
  const FailedStep step = ModelFailedStep(usage);
  std::vector<Remedy> remedies;
  AddMemoryRemedies(usage, step, remedies);
  if (added) AddLeftovers(*added, remedies);
  AddStepRemedies(usage, step, remedies);
  const uint64_t available = usage.view().heap.live + spare;
  Advice advice = {
      .options = Search(step, std::move(remedies), static_cast<double>(available)).Run(),
      .framework = FrameworkOf(usage.view()),
      .evaluating = !step.model.backward};
  if (step.whole) advice.estimate = EstimateOf(usage, step, available);
  return advice;
}

}  // namespace glassheap
