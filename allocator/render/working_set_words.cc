#include "allocator/render/working_set_words.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "allocator/base/sizes.h"
#include "allocator/render/holding_words.h"
#include "allocator/render/option_words.h"
#include "allocator/render/text.h"
#include "allocator/render/wording.h"

namespace glassheap {
namespace {

using absl::StrAppend;
using absl::StrCat;

// For a working set whose parts are too many or too small for any one change to be worked out.
std::string HowToShrink(const Finding& finding, const WorkingSetFacts& facts) {
  if (facts.largest == Role::kWorkspaces) {
    return "cuBLAS keeps a workspace for each thread and stream that multiplies matrices. Use "
           "fewer of those, or set a smaller CUBLAS_WORKSPACE_CONFIG.";
  }
  return StrCat("Make the tensors from ", finding.where,
                " smaller, or keep them on the host and move one part at a time.");
}

// The largest that nothing will read again, if there is any.
const ProgramChange* Unneeded(const Advice& advice) {
  const ProgramChange* largest = nullptr;
  for (const Option& option : advice.options) {
    for (const ProgramChange& change : option.changes) {
      if (change.kind > ProgramChange::Kind::kDropModelCopy) continue;
      if (largest == nullptr || change.bytes > largest->bytes) largest = &change;
    }
  }
  return largest;
}

// What the failed step has that an earlier one, which fitted, had not.
std::string AddedEvidence(const AddedFacts& added) {
  std::string text =
      StrCat("Step ", Grouped(added.step), " fitted with the same shapes. ",
             FormatSize(added.bytes), " is live now that was not then: ",
             added.IsPartOfTraining() ? RoleWords(added.role) : "memory", " from ", added.where);
  if (!added.holder.empty()) {
    StrAppend(&text, ", held by ", Quoted(HolderText(added.holder), ""));
  }
  return text + (added.concurrent ? ", while other threads run steps of their own." : ".");
}

std::string Verdict(const WorkingSetFacts& facts) {
  constexpr std::array kLeaks = {"PyTorch's snapshot does not say what holds this memory.",
                                 "No leak was seen, but the search was cut short.",
                                 "No leak was found: the job needs more than there is.",
                                 "The other findings are too small to explain the failure."};
  using Kind = ProgramChange::Kind;
  const auto& options = facts.advice.options;
  const Kind first = options.empty() ? Kind::kShard : options.front().changes.front().kind;
  if (facts.added && first > Kind::kDropModelCopy) return AddedEvidence(*facts.added);
  if (first == Kind::kNoGrad)
    return "The activations are saved for a backward pass that does not follow.";
  if (first == Kind::kZeroGradEarly)
    return "The gradients of one step stay live through the next one's forward pass.";
  if (const ProgramChange* change = Unneeded(facts.advice)) {
    const bool copy = change->kind == Kind::kDropModelCopy;
    return StrCat(FormatSize(change->bytes), " of it need not be live: ",
                  copy ? "it is a copy of a model that this step has not used"
                       : EvidenceText(change->holding),
                  ".");
  }
  return kLeaks.at(static_cast<size_t>(facts.leaks));
}

}  // namespace

FindingWords Words(const Finding& finding, const WorkingSetFacts& facts) {
  const Advice& advice = facts.advice;
  const bool workspaces = facts.largest == Role::kWorkspaces;
  FindingWords words = {Verdict(facts), advice.options.empty() || workspaces
                                            ? HowToShrink(finding, facts)
                                            : OptionText(advice.options.front(), advice)};
  if (facts.added && facts.added->concurrent) {
    words.advice = StrCat("Let fewer threads work on the device at once. Or else: ", words.advice);
  }
  if (advice.estimate) StrAppend(&words.evidence, " ", EstimateSentence(*advice.estimate));
  if (finding.bytes > 0) StrAppend(&words.evidence, " Live: ", RolesPhrase(facts.by_role), ".");
  return words;
}

std::vector<std::string> OtherOptions(const Finding& finding) {
  std::vector<std::string> texts;
  const auto* facts = std::get_if<WorkingSetFacts>(&finding.facts);
  for (size_t i = 1; facts != nullptr && i < facts->advice.options.size(); ++i) {
    texts.push_back("Or: " + OptionText(facts->advice.options[i], facts->advice));
  }
  return texts;
}

}  // namespace glassheap
