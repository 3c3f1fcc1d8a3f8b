// A whole step as a few figures for each stage, from which its peak can be worked out with and
// without a change.
//
// The idea: memory rises through the forward pass by what each stage keeps, falls through the
// backward pass while gradients pile up, and has one more top in the update. So the peak is the
// highest of three kinds of moment, and a change only edits the figures:
//
//   stage i, forward    fixed + old gradients + kept by 1..i + transient of i
//   stage i, backward   fixed + saved by 1..i + gradients of i..n + backward of i
//   update              fixed + gradients + the optimizer's temporaries
//
// It stands for the steps to come and not only for the one that failed: an optimizer's state counts
// even if no update has made it yet.
#ifndef GLASSHEAP_ALLOCATOR_FINDINGS_ADVICE_STEP_MODEL_H_
#define GLASSHEAP_ALLOCATOR_FINDINGS_ADVICE_STEP_MODEL_H_

#include <vector>

#include "allocator/snapshot/block_history.h"

namespace glassheap {

// One repeated layer, or a run of allocations outside any. All figures are bytes.
struct Stage {
  // Multiplies the figures that grow with the batch.
  void Scale(double factor);
  bool HasCasts() const { return cached_casts + saved_casts > 0; }

  ModuleId module = 0;
  SiteId site = kUnknownSite;  // Of its first allocation.
  bool layer = false;
  bool loss = false;  // It computes logits, or the loss from them.
  bool checkpointed = false;
  bool resized = false;   // It was estimated from a layer of another size.
  bool measured = false;  // `backward` was seen and not estimated.

  double saved = 0;      // Until its backward pass.
  double held = 0;       // By the program, until the step ends.
  double transient = 0;  // Above all that is kept, at its highest.
  double backward = 0;   // The same in its backward pass.
  double largest = 0;    // Its largest block.
  double output = 0;
  double cached_casts = 0;  // Autocast's copies of weights that last until the forward pass ends,
  double saved_casts = 0;   // and those that last until their backward pass. Most do both.
  double gradients = 0;
};

struct StepModel {
  double Peak() const;
  double Fixed() const { return parameters + state + other; }

  double parameters = 0;
  double state = 0;
  double other = 0;  // Live throughout, whatever the batch.
  double input = 0;
  std::vector<Stage> stages;
  bool backward = false;
  double gradients = 0;
  double old_gradients = 0;  // Of the step before, live through the forward pass,
  bool accumulates = false;  // and through the backward pass too.
  double update = 0;         // Temporaries, after the backward pass.
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_FINDINGS_ADVICE_STEP_MODEL_H_
