#include "tools/sim/machine/graphs.h"

#include <vector>

#include "tools/sim/machine/thread_state.h"
#include "tools/sim/machine/work.h"

namespace glassheap::sim {
namespace {

void RunBranches(Machine& machine, GraphState& graph, Lane origin) {
  Timelines& timelines = machine.timelines;
  const GraphBody& body = *graph.body;
  while (graph.lanes.size() + 1 < body.branch_devices.size()) {
    graph.lanes.push_back(timelines.Open(body.branch_devices[graph.lanes.size() + 1]));
  }
  std::vector<Clock> marks(body.marks);
  for (const GraphNode& node : body.nodes) {
    const Lane lane = node.branch == 0 ? origin : graph.lanes[node.branch - 1];
    switch (node.kind) {
      case GraphNode::kWork:
        Run(machine, body.branch_devices[node.branch], lane,
            {node.reads, node.writes, node.reach, node.effect});
        break;
      case GraphNode::kRecord:
        marks[node.mark] = timelines.ClockOf(lane);
        break;
      case GraphNode::kWait:
        timelines.Wait(lane, marks[node.mark]);
        break;
    }
  }
}

}  // namespace

CUresult RunGraph(Machine& machine, uint64_t graph, StreamState& stream) {
  auto found = machine.graphs.find(graph);
  if (found == machine.graphs.end()) return CUDA_ERROR_INVALID_VALUE;
  if (stream.capture != nullptr) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (const CUresult error = Submit(machine, stream, {})) return error;
  ++this_thread.launches;
  RunBranches(machine, found->second, stream.lane);
  return CUDA_SUCCESS;
}

CUresult DropGraph(Machine& machine, uint64_t graph) {
  auto found = machine.graphs.find(graph);
  if (found == machine.graphs.end()) return CUDA_ERROR_INVALID_VALUE;
  for (const Lane lane : found->second.lanes) machine.timelines.Close(lane);
  machine.graphs.erase(found);
  return CUDA_SUCCESS;
}

}  // namespace glassheap::sim
