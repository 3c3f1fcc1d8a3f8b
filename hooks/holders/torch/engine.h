// What PyTorch's autograd engine is doing on the calling thread.
#ifndef GLASSHEAP_HOOKS_HOLDERS_TORCH_ENGINE_H_
#define GLASSHEAP_HOOKS_HOLDERS_TORCH_ENGINE_H_

#include "allocator/snapshot/snapshot.h"
#include "hooks/holders/graph/python_runtime.h"
#include "hooks/holders/torch/backward_history.h"

namespace glassheap {

// What was going on in the thread that asked for the search.
struct CallerState {
  bool out_of_memory = false;
  bool in_backward = false;
  bool in_handler = false;  // In a C++ catch block.
  uint64_t thread = 0;
  uint64_t nodes_made = 0;
  BackwardWaits waits;
  SiteId failed_site = kNeverUsedSite;
  uint64_t step = 0;             // Those begun, so the one under way counts.
  std::vector<SiteUsage> added;  // Since a step with the same shapes fitted. In order of site.
  std::vector<RetainedRange> retained;
  std::vector<NodeNumber> catches;
};

// From now on, backward passes leave their trace in the backward history.
void ObserveBackwardPasses();

// From now on, the history hears of each exception that a C++ program's own code catches.
void ObserveCatches();

// Null outside a backward pass. It stays alive as long as the caller does not return.
torch::autograd::Node* ExecutingNode();

CallerState CallerStateOf(const Snapshot& snapshot);

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_HOLDERS_TORCH_ENGINE_H_
