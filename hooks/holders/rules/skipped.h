// Guesses that a graph's backward pass was skipped, where the program could still start it.
//
// In C++ every graph is like that, since nothing tells what the code will do with a variable. So
// the guesses compare the present with the program's own past.
#ifndef GLASSHEAP_HOOKS_HOLDERS_RULES_SKIPPED_H_
#define GLASSHEAP_HOOKS_HOLDERS_RULES_SKIPPED_H_

#include <cstddef>
#include <optional>

#include "hooks/holders/rules/components.h"
#include "hooks/holders/torch/engine.h"

namespace glassheap {

class SkippedGuess {
 public:
  // `newest` is the graph that the calling thread added to last, or null. `older_passes` counts its
  // other graphs that share parameters with the forward pass under way.
  SkippedGuess(const Links& links, const CallerState& now, bool python, const Component* newest,
               size_t older_passes)
      : links_(links), now_(now), python_(python), newest_(newest), older_passes_(older_passes) {}

  // Those of the graphs whose step an exception broke off, if that step has begun anew.
  std::vector<const Component*> CutOffByError(const std::vector<Component>& graphs) const;

  std::optional<HoldReason> ForRetained(const Component& older) const;
  std::optional<HoldReason> ForNewest(const Component& graph) const;
  std::optional<HoldReason> ForOlder(const Component& graph) const;
  // During a backward pass, for a graph that the pass has not reached.
  std::optional<HoldReason> ForUnreached(const Component& graph) const;

 private:
  bool HadBackward() const { return now_.waits.longest_wait > 0; }
  bool WaitsAsUsual(const Component& graph) const;
  bool IsOfEarlierStep(const Component& graph) const;
  bool PrecedesCatch(const Component& graph) const;
  bool WasPassedOver(const Component& graph) const;
  bool IsLeftOver(const Component& graph) const;
  bool RunsAgain(const Component& graph) const;

  const Links& links_;
  const CallerState& now_;
  const bool python_;
  const Component* const newest_;
  const size_t older_passes_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_HOLDERS_RULES_SKIPPED_H_
