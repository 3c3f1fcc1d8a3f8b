// The step in which a request failed, as it would have gone on a device with room.
#ifndef GLASSHEAP_ALLOCATOR_FINDINGS_ADVICE_FAILED_STEP_H_
#define GLASSHEAP_ALLOCATOR_FINDINGS_ADVICE_FAILED_STEP_H_

#include "allocator/findings/advice/step_model.h"
#include "allocator/findings/usage/usage.h"

namespace glassheap {

struct FailedStep {
  StepModel model;
  bool whole = false;     // Otherwise more may follow than the model has.
  bool in_model = false;  // Otherwise its one stage, if any, is the request.
  ModuleId layer = 0;     // In which the forward pass broke off.
  ModuleId root = 0;
  bool needless_graph = false;   // It builds one, and no backward pass follows.
  bool stale_gradients = false;  // The old ones have been used, and wait only for zero_grad().
  double lean_update = 0;        // The update's temporaries without foreach.
};

// The view must have a failure.
FailedStep ModelFailedStep(const Usage& usage);

// What an optimizer takes, in bytes.
struct OptimizerNeeds {
  double state = 0;
  double update = 0;
  double lean_update = 0;
  bool can_fuse = false;
};
OptimizerNeeds NeedsOf(const OptimizerRecord& optimizer);  // In optimizers.cc.

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_FINDINGS_ADVICE_FAILED_STEP_H_
