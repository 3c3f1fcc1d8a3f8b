#include "hooks/holders/rules/skipped.h"

#include <algorithm>

namespace glassheap {

// Until the first backward pass, a model's layers may pass for steps.
bool SkippedGuess::IsOfEarlierStep(const Component& graph) const {
  return (HadBackward() || now_.in_backward) && uint64_t{graph.step} + 1 < now_.step;
}

// Micro-batches may pass for steps too. But then graphs are used to waiting for much more work than
// their own, and this one has not yet waited longer.
bool SkippedGuess::WaitsAsUsual(const Component& graph) const {
  const NodeNumber& first = links_.NumberOf(graph.oldest);
  const BackwardWaits waits = BackwardWaitsOf(first.thread);
  const uint64_t made = first.thread == now_.thread ? now_.nodes_made : waits.made_at_backward;
  const uint64_t own = links_.NumberOf(graph.newest).sequence - first.sequence;
  return made <= first.sequence + waits.longest_wait && own < waits.longest_wait / 3 * 2;
}

bool SkippedGuess::PrecedesCatch(const Component& graph) const {
  const NodeNumber& last = links_.NumberOf(graph.newest);
  return std::ranges::any_of(now_.catches, [&](const NodeNumber& next) {
    return next.thread == last.thread && last.sequence < next.sequence;
  });
}

std::vector<const Component*> SkippedGuess::CutOffByError(
    const std::vector<Component>& graphs) const {
  std::vector<const Component*> before;
  for (const Component& graph : graphs) {
    if (now_.out_of_memory && PrecedesCatch(graph)) before.push_back(&graph);
  }
  const bool begun_anew = std::ranges::any_of(before, [&](const Component* graph) {
    return IsOfEarlierStep(*graph) || (graph != newest_ && RunsAgain(*graph));
  });
  return begun_anew ? before : std::vector<const Component*>();
}

std::optional<HoldReason> SkippedGuess::ForRetained(const Component& older) const {
  const bool replaced = !python_ && now_.out_of_memory && RunsAgain(older);
  return replaced ? std::optional(HoldReason::kRetained) : std::nullopt;
}

// It is from an earlier step, and most of it has no counterpart in a step that fitted.
bool SkippedGuess::IsLeftOver(const Component& graph) const {
  if (!IsOfEarlierStep(graph) || WaitsAsUsual(graph)) return false;
  uint64_t saved = 0;
  for (const auto& [site, bytes] : graph.sites) saved += bytes;
  uint64_t added = 0;
  for (const SiteUsage& usage : now_.added) {
    const auto found = graph.sites.find(usage.site);
    if (found != graph.sites.end()) added += std::min(usage.bytes, found->second);
  }
  return added * 2 > saved;
}

// Several whole steps have run since it was made. In Python their updates would have made it stale,
// but LibTorch's SGD changes weights without a trace. A graph of the first step proves nothing: the
// program may always keep one for that long.
bool SkippedGuess::WasPassedOver(const Component& graph) const {
  constexpr uint64_t kSteps = 3;
  const uint64_t waited = now_.nodes_made - links_.NumberOf(graph.oldest).sequence;
  return !python_ && HadBackward() && graph.step > 0 && graph.step + kSteps < now_.step &&
         waited > now_.waits.longest_wait;
}

bool SkippedGuess::RunsAgain(const Component& graph) const {
  const auto is_in_graph = [&](const auto& entry) { return graph.sites.contains(entry.first); };
  return graph.sites.contains(now_.failed_site) ||
         (newest_ != nullptr && std::ranges::any_of(newest_->sites, is_in_graph));
}

// The newest graph is the forward pass under way, unless a new step began without touching it.
std::optional<HoldReason> SkippedGuess::ForNewest(const Component& graph) const {
  if (python_ || older_passes_ > 0) return std::nullopt;
  if (IsLeftOver(graph)) return HoldReason::kLeftOver;
  if (links_[graph.newest].traits.consumed) return std::nullopt;
  if (now_.in_handler) return HoldReason::kInHandler;
  const bool left_behind = now_.out_of_memory && HadBackward() && graph.step < now_.step &&
                           graph.sites.contains(now_.failed_site);
  return left_behind ? std::optional(HoldReason::kRepeated) : std::nullopt;
}

std::optional<HoldReason> SkippedGuess::ForOlder(const Component& graph) const {
  if (!now_.out_of_memory) return std::nullopt;
  const uint64_t oldest = links_.NumberOf(graph.oldest).sequence;
  if (now_.waits.IsOverdue(oldest, now_.nodes_made)) return HoldReason::kOverdue;
  if (IsLeftOver(graph)) return HoldReason::kLeftOver;
  if (WasPassedOver(graph)) return HoldReason::kOverdue;
  // Several such graphs are being collected, as micro-batches are.
  if (python_ || older_passes_ != 1) return std::nullopt;
  if (now_.in_handler) return HoldReason::kInHandler;
  if (HadBackward() || links_[graph.newest].traits.starts_sum) return std::nullopt;
  return RunsAgain(graph) ? std::optional(HoldReason::kRepeated) : std::nullopt;
}

std::optional<HoldReason> SkippedGuess::ForUnreached(const Component& graph) const {
  return IsLeftOver(graph) ? std::optional(HoldReason::kLeftOver) : std::nullopt;
}

}  // namespace glassheap
