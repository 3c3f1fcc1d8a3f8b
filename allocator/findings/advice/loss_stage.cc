// The logits and their loss. With a large vocabulary they may outweigh all the layers, and no layer
// that ran before them tells how large they are.
#include <algorithm>
#include <ranges>
#include <span>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "allocator/findings/advice/stages.h"

namespace glassheap {
namespace {

constexpr uint64_t kRowsForEachColumn = 4;
constexpr double kHalfPrecision = 2;

bool IsEmbedding(const ModuleRecord& record) { return absl::StrContains(record.type, "Embedding"); }

// The model's last matrix, if it gives many more numbers than it takes.
ModuleId HeadOf(const ModuleTree& modules, ModuleId root) {
  for (const ModuleId id : std::views::reverse(modules.in_order())) {
    const ModuleRecord& record = modules.RecordOf(id);
    if (modules[id].root != root || record.rows == 0 || IsEmbedding(record)) continue;
    const bool inside_layer = modules[id].layer != 0 && modules[id].layer != id;
    return !inside_layer && !absl::StrContains(record.type, "Conv") &&
                   record.rows / kRowsForEachColumn > record.columns
               ? id
               : 0;
  }
  return 0;
}

// How many tokens the embedding of the same vocabulary has looked up. A head without one may take a
// single row for each sample.
double TokensFor(const ModuleRecord& head, const Usage& usage) {
  double tokens = 0;
  for (const UsedBlock& block : usage.roles().blocks()) {
    const ModuleRecord& record = usage.modules().RecordOf(block.label.module);
    if (block.born < usage.roles().turns().back().start || !IsStaged(block) ||
        !IsEmbedding(record) || record.rows * 2 < head.rows ||
        record.columns * record.element_bytes == 0) {
      continue;
    }
    tokens = std::max(tokens, static_cast<double>(block.size) /
                                  static_cast<double>(record.columns * record.element_bytes));
  }
  return tokens;
}

double LargestOfLoss(const Usage& usage) {
  const std::vector<std::string>& operators = usage.view().snapshot.program.operators;
  double largest = 0;
  for (const UsedBlock& block : usage.roles().blocks()) {
    if (block.born < usage.roles().turns().back().start || block.label.op == 0) continue;
    const std::string& op = operators[block.label.op - 1];
    if (absl::StrContains(op, "cross_entropy") || absl::StrContains(op, "log_softmax")) {
      largest = std::max(largest, static_cast<double>(block.size));
    }
  }
  return largest;
}

// A compiled graph has autocast's casts built in, so only its tensors' types show them.
bool CompiledInHalfPrecision(const Usage& usage) {
  absl::flat_hash_set<Address> halves;
  for (const TensorRecord& tensor : usage.view().snapshot.holdings.tensors) {
    if (tensor.dtype.ends_with("float16")) halves.insert(tensor.block);
  }
  return std::ranges::any_of(usage.roles().blocks(), [&](const UsedBlock& block) {
    return block.hints.compiled_for_backward && halves.contains(block.address);
  });
}

// Whether only an argument of PyTorch's loss function holds them, as in cross_entropy(model(x), y).
bool LogitsAreNameless(const Usage& usage, const Site& site, double logits) {
  return std::ranges::any_of(usage.view().live, [&](const LiveBlock& block) {
    if (static_cast<double>(block.record->size) < logits || block.holding == nullptr ||
        block.holding->holder.empty()) {
      return false;
    }
    const PathStep& root = block.holding->holder.front();
    return root.kind == PathStep::Kind::kScope &&
           std::ranges::any_of(site.frames, [&](const Frame& frame) {
             return frame.function == root.name && frame.file.ends_with("torch/nn/functional.py");
           });
  });
}

// Half-precision logits are copied to float32 first. The loss saves their logarithms, and its
// backward pass has two gradients of that size. A Trainer drops the logits themselves; a loop
// seldom does.
Stage LossOf(double logits, double full, bool backward, bool trainer, bool nameless) {
  if (!backward) {
    // A Trainer computes the loss when it evaluates too. Other programs may not.
    const double in_loss = trainer ? (full > logits ? 2 * full : full) : 0;
    return {.loss = true, .held = logits, .transient = in_loss, .largest = logits};
  }
  const double held = trainer || nameless ? 0 : logits;
  return {.loss = true,
          .saved = full,
          .held = held,
          .transient = logits - held + (full > logits ? full : 0),
          .backward = 2 * full,
          .largest = full};
}

}  // namespace

void FindLoss(const Usage& usage, bool broke_off, bool backward, std::vector<Stage>& stages) {
  const Site* site = FindSite(usage.view().snapshot, usage.view().failure->site);
  const auto runs_in = [&](std::string_view path) {
    return site != nullptr && RunsIn(*site, path);
  };
  // Generating takes the logits of one token.
  if (stages.empty() || runs_in("transformers/generation/")) return;
  const ModuleTree& modules = usage.modules();
  const auto in_model = std::find_if(stages.rbegin(), stages.rend(), [&](const Stage& stage) {
    return !modules[modules[stage.module].root].children.empty() && stage.module != 0;
  });
  const ModuleId head =
      in_model != stages.rend() ? HeadOf(modules, modules[in_model->module].root) : 0;
  const auto of_head = std::ranges::find(std::views::reverse(stages), head, &Stage::module);
  const double in_loss = LargestOfLoss(usage);
  auto first = stages.end();
  if (head != 0 && of_head != stages.rend()) {
    first = std::prev(of_head.base());
  } else if (in_loss > 0) {
    const auto is_large = [&](const Stage& stage) {
      return !stage.layer && stage.largest * 2 >= in_loss;
    };
    first = std::find_if(std::find_if(stages.rbegin(), stages.rend(), is_large), stages.rend(),
                         std::not_fn(is_large))
                .base();
  }
  const std::span<Stage> of_loss(first, stages.end());
  for (Stage& stage : of_loss) stage.loss = true;
  if (!broke_off || std::ranges::any_of(of_loss, &Stage::measured)) return;

  const ModuleRecord& record = modules.RecordOf(head);
  const bool casts = std::ranges::any_of(stages, &Stage::HasCasts) ||
                     (record.element_bytes > kHalfPrecision && CompiledInHalfPrecision(usage));
  const bool half = casts || record.element_bytes == kHalfPrecision;
  double logits = of_loss.empty() ? 0 : of_loss.front().largest;
  if (of_loss.empty() && head != 0) {
    logits = TokensFor(record, usage) * static_cast<double>(record.rows) *
             (half ? kHalfPrecision : record.element_bytes);
  }
  if (logits == 0) return;
  const bool widened = half && (casts || runs_in("/transformers/"));
  double full = widened ? 2 * logits : logits;
  for (const Stage& stage : of_loss) full = std::max(full, stage.largest);
  Stage loss = LossOf(logits, full, backward, runs_in("transformers/trainer.py"),
                      site != nullptr && LogitsAreNameless(usage, *site, logits));
  // Autocast widens the logarithms and not the logits, so only one gradient is of full size.
  if (backward && casts && !runs_in("/transformers/") && full > logits) {
    loss.saved += logits;
    loss.backward = full;
    loss.transient -= full;
  }
  double top = 0;
  double kept = 0;
  for (const Stage& stage : of_loss) {
    kept += stage.saved + stage.held;
    top = std::max(top, kept + stage.transient);
  }
  loss.transient = std::max(loss.transient, top - loss.saved - loss.held);
  loss.module = head;
  if (casts && record.element_bytes > kHalfPrecision) {
    loss.saved_casts =
        static_cast<double>(record.rows) * static_cast<double>(record.columns) * kHalfPrecision;
  }
  stages.erase(first, stages.end());
  stages.push_back(loss);
}

}  // namespace glassheap
