#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "allocator/base/sizes.h"
#include "allocator/render/finding_words.h"
#include "allocator/render/table.h"
#include "allocator/render/wording.h"
#include "tools/views/fit/fit.h"

namespace glassheap {
namespace {

using Outcome = FitTrial::Outcome;

std::string Margin(uint64_t needed, uint64_t capacity) {
  if (needed > capacity) return FormatSize(needed - capacity) + " short";
  const uint64_t margin = capacity - needed;
  return absl::StrCat(FormatSize(margin), " (", Percent(margin, capacity), ")");
}

std::string NeededText(const FitTrial& trial) {
  return (trial.simulation.IsLowerBound() ? "at least " : "") + FormatSize(trial.Needed());
}

std::string Refusal(const FitTrial& trial) {
  if (!trial.device || !trial.device->failure) return "a library found no memory";
  return absl::StrCat("a request for ", FormatSize(trial.device->failure->bytes), " failed at ",
                      trial.device->failure->where,
                      trial.survived ? ", though the program went on" : "");
}

class Writer {
 public:
  Writer(const FitResult& fit, const TextOptions& options)
      : fit_(fit), options_(options), shown_(fit.shown ? &fit.trials[*fit.shown] : nullptr) {}

  std::string Text() && {
    if (fit_.broken) {
      Broken(fit_.trials[*fit_.broken]);
      return std::move(text_);
    }
    fit_.Searches() ? Largest() : Need();
    const FitTrial& explained = shown_ != nullptr ? *shown_ : fit_.trials[*fit_.too_large];
    if (explained.device) Contents(*explained.device);
    Cards();
    Limits(explained);
    return std::move(text_);
  }

 private:
  void Title(std::string_view text, Style style) { text_ += Paragraph(text, 0, options_, style); }
  void Line(std::string_view text, Style style = Style::kPlain) {
    text_ += Paragraph(text, 2, options_, style);
  }

  std::string Device() const { return fit_.plan.simulated() ? DeviceWords(fit_.plan) : "this GPU"; }

  void Broken(const FitTrial& trial) {
    const std::string with = trial.number ? absl::StrCat(" with ", *trial.number) : "";
    Title(trial.outcome == Outcome::kNoDevice
              ? absl::StrCat("The program ran", with, ", but no process of it used the device.")
              : absl::StrCat("The program failed", with, ", but not for lack of device memory (",
                             TrialResult(trial), ")."),
          Style::kAlarm);
    if (shown_ != nullptr && shown_->number) {
      Line(absl::StrCat("The largest number that had fitted until then is ", *shown_->number, "."));
    }
    if (!fit_.plan.simulated() && !trial.device) {
      Line("If this machine has no GPU, name a card, as in --simulate rtx4090.");
    }
    if (trial.last_output.empty()) return;
    Line("Its last output:");
    for (const std::string_view line : absl::StrSplit(trial.last_output, '\n')) {
      absl::StrAppend(&text_, "    ", Printable(line), "\n");
    }
  }

  void Largest() {
    if (shown_ == nullptr) {
      Title(absl::StrCat("Not even 1 fits ", Device(), ": ", Refusal(fit_.trials[*fit_.too_large]),
                         "."),
            Style::kAlarm);
      return;
    }
    const uint64_t number = *shown_->number;
    if (!fit_.too_large) {
      Title(
          absl::StrCat("No number is too large for ", Device(), ": memory had stopped growing by ",
                       number, ". Does {} stand in the right place?"),
          Style::kAlarm);
    } else if (shown_->simulation.IsLowerBound()) {
      Title(absl::StrCat("The largest that may fit ", Device(), " is ", number, "."), Style::kBold);
    } else {
      Title(absl::StrCat("The largest that fits ", Device(), " is ", number,
                         EstimateWords(shown_->simulation), "."),
            Style::kBold);
    }
    Line(absl::StrCat("It needs ", NeededText(*shown_),
                      ". Margin: ", Margin(shown_->Needed(), fit_.Capacity()), "."));
    if (fit_.too_large) {
      Line(absl::StrCat("With ", number + 1, ", ", Refusal(fit_.trials[*fit_.too_large]), "."));
    }
  }

  void Need() {
    if (shown_ == nullptr) {
      const FitTrial& last = fit_.trials.back();
      Title(absl::StrCat("It does not fit ", Device(), last.enlarged ? ", nor any known card" : "",
                         ": ", Refusal(last), "."),
            Style::kAlarm);
      if (!last.enlarged) Line("To learn how much it needs, name a card, as in --simulate h100.");
    } else if (fit_.too_large) {
      Title(absl::StrCat("It needs ", NeededText(*shown_), ", and does not fit ", Device(), "."),
            Style::kAlarm);
    } else {
      Title(absl::StrCat("It needs ", NeededText(*shown_), " of ", Device(),
                         ". Margin: ", Margin(shown_->Needed(), fit_.Capacity()), "."),
            Style::kBold);
    }
  }

  void Contents(const DeviceReport& device) {
    constexpr size_t kMostFindings = 3;
    if (device.working_set.bytes > 0) Line(WorkingSetSentence(device.working_set));
    size_t shown = 0;
    for (const Finding& finding : device.findings) {
      if (finding.kind == FindingKind::kWorkingSet || ++shown > kMostFindings) continue;
      Line(Headline(finding), Style::kAlarm);
    }
  }

  void Cards() {
    if (shown_ == nullptr || fit_.cards.empty()) return;
    Table table({{"card", Table::Kind::kText}, {"total"}, {"needed"}, {"margin"}});
    std::vector<std::string_view> small;
    std::vector<std::string_view> failing;
    for (const auto& [card, outcome, needed, at_least] : fit_.cards) {
      if (outcome == Outcome::kFits) {
        table.Add({std::string(card->name), FormatSize(card->total()),
                   (at_least ? "at least " : "") + FormatSize(needed),
                   Margin(needed, card->total())});
      } else {
        (outcome == Outcome::kTooLarge ? small : failing).push_back(card->name);
      }
    }
    if (small.size() + failing.size() < fit_.cards.size()) {
      Line("These cards suffice:");
      text_ += table.Text(options_);
    }
    if (!small.empty()) Line(absl::StrCat("Too small: ", absl::StrJoin(small, ", "), "."));
    if (!failing.empty()) {
      Line(absl::StrCat("It fails for another reason on: ", absl::StrJoin(failing, ", "), "."));
    }
    if (!fit_.plan.simulated()) {
      Line("A card of another generation may pick other kernels; --simulate tries each.",
           Style::kDim);
    }
  }

  void Limits(const FitTrial& trial) {
    if (trial.stopped_after > 0) {
      Line(absl::StrCat("The run was stopped after ", Count(trial.stopped_after, "step"),
                        trial.ran_backward ? "" : " without a backward pass",
                        ", so what the program does later, such as ",
                        trial.ran_backward ? "evaluation" : "training", ", is not counted."));
    }
    if (fit_.plan.simulated()) {
      for (const std::string& doubt : DoubtsOf(trial.simulation, fit_.plan))
        Line(doubt, Style::kAlarm);
      Line(SimulationNote(trial.simulation, fit_.plan), Style::kDim);
    }
    Line("This holds on Glassheap. PyTorch's own allocator may need more.", Style::kDim);
  }

  const FitResult& fit_;
  const TextOptions& options_;
  const FitTrial* shown_;
  std::string text_;
};

}  // namespace

std::string TrialTitle(const FitTrial& trial, size_t index) {
  std::string text = absl::StrCat("run ", index + 1);
  if (trial.number) absl::StrAppend(&text, " with ", *trial.number);
  if (!trial.number && trial.plan.card) absl::StrAppend(&text, " on ", trial.plan.card->name);
  return trial.enlarged ? absl::StrCat(text, ", on a device enlarged to measure the need") : text;
}

std::string TrialResult(const FitTrial& trial) {
  if (trial.ending.interruption != 0) return "interrupted";
  switch (trial.outcome) {
    case Outcome::kFits:
      return absl::StrCat(trial.enlarged ? "needs " : "fits, with ", NeededText(trial));
    case Outcome::kTooLarge:
      return "out of memory";
    case Outcome::kNoDevice:
      return "did not use the device";
    case Outcome::kFailed:
      break;
  }
  return trial.ending.signal != 0 ? absl::StrCat("ended by signal ", trial.ending.signal)
                                  : absl::StrCat("exit status ", trial.ending.status);
}

std::string FitText(const FitResult& fit, const TextOptions& options) {
  return Writer(fit, options).Text();
}

}  // namespace glassheap
