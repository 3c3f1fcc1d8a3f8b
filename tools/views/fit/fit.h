// `glassheap fit`: the largest number that fits a device, or the cards that a program fits.
#ifndef GLASSHEAP_TOOLS_VIEWS_FIT_FIT_H_
#define GLASSHEAP_TOOLS_VIEWS_FIT_FIT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "allocator/render/text.h"
#include "tools/views/fit/trial.h"

namespace glassheap {

struct CardVerdict {
  const sim::Card* card;
  FitTrial::Outcome outcome;
  uint64_t needed = 0;  // With that card's context; 0 if unknown.
  bool at_least = false;
};

struct FitResult {
  RunPlan plan;
  std::vector<std::string> command;  // With its {}.
  std::vector<FitTrial> trials;      // In the order in which they ran.
  // The trial that the answer rests on: the largest number's, or the one that measured the need.
  std::optional<size_t> shown;
  std::optional<size_t> too_large;  // That of the next number up.
  std::optional<size_t> broken;     // The one that ended the search early.
  std::vector<CardVerdict> cards;   // Without {}.

  bool Searches() const;
  std::optional<uint64_t> Largest() const;  // Only if the next one up was seen to fail.
  uint64_t Capacity() const;                // Of the device that was asked about. Needs `shown`.
  std::vector<std::string> CommandFor(std::optional<uint64_t> number) const;
};

// Tells `progress` of each trial before it starts, with no outcome yet, and again when it has
// ended.
using FitProgress = absl::FunctionRef<void(const FitTrial& trial, size_t index, bool ended)>;
absl::StatusOr<FitResult> FindFit(const RunPlan& plan, const std::vector<std::string>& command,
                                  FitProgress progress);

// "run 3: 12" and "fits, with 21.50 GiB".
std::string TrialTitle(const FitTrial& trial, size_t index);
std::string TrialResult(const FitTrial& trial);
std::string FitText(const FitResult& fit, const TextOptions& options);
std::string FitJson(const FitResult& fit);  // One object, with no line end.

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_VIEWS_FIT_FIT_H_
