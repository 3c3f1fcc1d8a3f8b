// What the backward passes so far tell about the graphs that are alive now.
#ifndef GLASSHEAP_HOOKS_HOLDERS_TORCH_BACKWARD_HISTORY_H_
#define GLASSHEAP_HOOKS_HOLDERS_TORCH_BACKWARD_HISTORY_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "hooks/holders/graph/reference_graph.h"

namespace glassheap {

// How long a thread's nodes have had to wait for their backward pass, counted in the nodes that it
// made meanwhile. Nodes that never had one, as in a model's set-up or a skipped step, do not count.
struct BackwardWaits {
  uint64_t longest_wait = 0;  // 0 if there has been no backward pass.
  uint64_t made_at_backward = 0;

  // Whether a graph that begins with this node has by now waited longer than any before it.
  bool IsOverdue(uint64_t oldest, uint64_t made) const {
    return longest_wait > 0 && made > std::max(oldest, made_at_backward) + longest_wait;
  }
};

// Nodes that a backward pass went through with retain_graph.
struct RetainedRange {
  uint64_t thread = 0;
  uint64_t first = 0;
  uint64_t last = 0;

  bool Contains(const NodeNumber& node) const {
    return node.thread == thread && first <= node.sequence && node.sequence <= last;
  }
};

// For each allocation in a backward pass. `made` counts the nodes that `node.thread` has made.
void NoteBackward(NodeNumber node, uint64_t made, int task, bool retains) noexcept;

BackwardWaits BackwardWaitsOf(uint64_t thread);

// The thread has caught an exception, after making so many nodes.
void NoteCatch(uint64_t thread, uint64_t made) noexcept;

// For each thread that has caught one, the number of its first node after the latest.
std::vector<NodeNumber> LatestCatches();

// The latest few.
std::vector<RetainedRange> RetainedRanges();

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_HOLDERS_TORCH_BACKWARD_HISTORY_H_
