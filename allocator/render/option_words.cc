#include "allocator/render/option_words.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "allocator/base/sizes.h"
#include "allocator/render/holding_words.h"
#include "allocator/render/wording.h"

namespace glassheap {
namespace {

using absl::StrCat;
using enum Framework;
using Kind = ProgramChange::Kind;

std::string CheckpointClause(const ProgramChange& change, Framework framework) {
  if (change.parts > 0) {
    return StrCat("checkpoint ", change.subject, " in ", change.parts,
                  " segments (checkpoint_sequential, use_reentrant=False)");
  }
  const std::string_view how =
      framework == kTrainer        ? "gradient_checkpointing=True in TrainingArguments"
      : framework == kTransformers ? "model.gradient_checkpointing_enable()"
                                   : "torch.utils.checkpoint, use_reentrant=False";
  return StrCat("checkpoint each of ", change.subject, " (", how, ")");
}

std::string BatchClause(const ProgramChange& change, const Advice& advice) {
  const uint64_t smaller = change.batch / change.parts;
  std::string text = change.batch == 0
                         ? StrCat("use a batch 1/", change.parts, " as large")
                         : StrCat("use a batch of ", smaller, " instead of ", change.batch);
  const uint64_t turns = change.batch == 0 ? change.parts : change.batch / smaller;
  if (advice.framework == kTrainer && change.batch > 0) {
    return StrCat(
        text, " (per_device_", advice.evaluating ? "eval" : "train", "_batch_size=", smaller,
        change.can_accumulate ? StrCat(", with ", turns, " times the gradient_accumulation_steps")
                              : "",
        ")");
  }
  if (!change.can_accumulate) return text;
  return advice.framework == kLightning
             ? StrCat(text, ", with ", turns, " times the Trainer's accumulate_grad_batches")
             : StrCat(text, ", and accumulate gradients over ", turns, " of them");
}

std::string LeanOptimizerClause(const ProgramChange& change, Framework framework) {
  if (framework == kTrainer && change.subject == "AdamW") {
    return "fuse the optimizer (optim=\"adamw_torch_fused\" in TrainingArguments, which sets "
           "fused=True)";
  }
  return StrCat("pass ", change.can_fuse ? "fused=True (or else foreach=False)" : "foreach=False",
                " to ", change.subject);
}

std::string DropClause(const Holding& holding) {
  std::string text(absl::StripSuffix(ActionText(holding), "."));
  if (!text.empty()) text[0] = absl::ascii_tolower(text[0]);
  return text;
}

std::string Clause(const ProgramChange& change, const Advice& advice) {
  const auto either = [&](std::string_view trainer, std::string_view lightning,
                          std::string_view plain = "") {
    return advice.framework == kTrainer     ? trainer
           : advice.framework == kLightning ? lightning
                                            : plain;
  };
  const std::string holder =
      Quoted(HolderText(ContainerOf(change.holding.holder)), "what keeps it");
  switch (change.kind) {
    case Kind::kDropUnneeded:
      return DropClause(change.holding);
    case Kind::kDropModelCopy:
      return StrCat("delete the second copy of a model that ", holder, " keeps (from ",
                    change.subject, "), or move it to the CPU");
    case Kind::kFreeLeftovers:
      return change.holding.holder.empty()
                 ? StrCat("free the tensors from ", change.subject, " before the next step")
                 : StrCat("free what ", holder, " keeps before the next step");
    case Kind::kNoGrad:
      return "since no backward pass follows, turn gradients off for this call (torch.no_grad())";
    case Kind::kZeroGradEarly:
      return StrCat("call zero_grad(set_to_none=True) right after the optimizer's step",
                    either("", " (in the optimizer_step hook)"),
                    ", so that the old gradients are gone before the forward pass");
    case Kind::kLeanOptimizer:
      return LeanOptimizerClause(change, advice.framework);
    case Kind::kNoCastCache:
      return "pass cache_enabled=False to autocast, which otherwise keeps a copy of every weight";
    case Kind::kKeepOnHost:
      return StrCat("make ", holder, " (from ", change.subject,
                    ") smaller, or keep it on the host and move one part at a time");
    case Kind::kCheckpoint:
      return CheckpointClause(change, advice.framework);
    case Kind::kSmallerBatch:
      return BatchClause(change, advice);
    case Kind::kChunkedLoss:
      return StrCat("compute the logits and the loss in ", change.parts,
                    " chunks, each under torch.utils.checkpoint",
                    either(" (or use a fused loss: use_liger_kernel=True)", ""));
    case Kind::kInPieces:
      return StrCat("compute the result at ", change.subject, " in ", change.parts,
                    " pieces, one at a time");
    case Kind::kLowerPrecision:
      return StrCat(
          "keep the model and its inputs in bfloat16",
          either(" (dtype=torch.bfloat16 in from_pretrained)", " (precision=\"bf16-true\")"));
    case Kind::kStatelessOptimizer:
      return StrCat("use an optimizer with next to no state",
                    either(" (optim=\"adafactor\")", ", such as SGD", ", such as SGD"));
    case Kind::kShard:
      return StrCat("shard the model over ", change.parts, " devices",
                    either(" (fsdp=\"full_shard auto_wrap\")", " (strategy=\"fsdp\")",
                           advice.framework == kCpp ? "" : " (fully_shard on each layer)"));
  }
  return "";
}

}  // namespace

std::string ChangeText(const Option& option, const Advice& advice) {
  std::string text;
  for (const ProgramChange& change : option.changes) {
    absl::StrAppend(&text, text.empty() ? "" : ", and ", Clause(change, advice));
  }
  return Sentence(text);
}

std::string OptionText(const Option& option, const Advice& advice) {
  std::string_view outcome =
      option.enough ? ", and the step should then fit." : ", which may not be enough.";
  return StrCat(ChangeText(option, advice), " That saves about ", FormatSize(option.saves),
                outcome);
}

std::string EstimateSentence(const StepEstimate& estimate) {
  std::string place;
  if (estimate.layer > 0)
    place = StrCat("layer ", estimate.layer, " of ", estimate.layers, " (", estimate.stack, ")");
  if (estimate.phase == Phase::kBackward || estimate.phase == Phase::kRecompute)
    place = "its backward pass";
  if (estimate.phase == Phase::kOptimizer) place = "the optimizer";
  return StrCat("Estimate: the whole step needs about ", FormatSize(estimate.needs), ", or ",
                FormatSize(estimate.ShortBy()), " more than there is",
                place.empty() ? "" : "; it broke off in ", place, ".");
}

}  // namespace glassheap
