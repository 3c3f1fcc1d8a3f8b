// The runtime's streams, events and graphs, which are the driver's under other names.
#include "tools/sim/driver/call.h"
#include "tools/sim/runtime/forward.h"
#include "tools/sim/runtime/user_objects.h"

namespace glassheap::sim {
namespace {

cudaError_t GetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                           unsigned long long* id, cudaGraph_t* graph,
                           const cudaGraphNode_t** dependencies, size_t* count) {
  CUstreamCaptureStatus state{};
  cuuint64_t number = 0;
  const cudaError_t result = Forward(cuStreamGetCaptureInfo_v3, stream, &state, &number, graph,
                                     dependencies, nullptr, count);
  Give(status, state);
  Give(id, number);
  return result;
}

}  // namespace

extern "C" {

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return Forward(cuStreamCreate, stream, 0); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return Forward(cuStreamCreate, stream, flags);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return Forward(cuStreamCreateWithPriority, stream, flags, priority);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return Forward(cuStreamDestroy, stream); }

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return Forward(cuStreamGetPriority, stream, priority);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return Forward(cuStreamQuery, stream); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return Forward(cuStreamSynchronize, stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return Forward(cuStreamWaitEvent, stream, event, flags);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return Forward(cuLaunchHostFunc, stream, function, data);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned /*flags*/) {
  const cudaError_t result = cudaLaunchHostFunc(
      stream, [](void* /*data*/) {}, nullptr);
  if (result == cudaSuccess) callback(stream, cudaSuccess, data);
  return result;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return Forward(cuEventCreate, event, 0); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return Forward(cuEventCreate, event, flags);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return ForwardNoContext(cuEventDestroy, event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return Forward(cuEventRecord, event, stream);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return Forward(cuEventRecordWithFlags, event, stream, flags);
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return ForwardNoContext(cuEventQuery, event); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return ForwardNoContext(cuEventSynchronize, event);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return ForwardNoContext(cuEventElapsedTime, milliseconds, start, end);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return Forward(cuStreamBeginCapture, stream, static_cast<CUstreamCaptureMode>(mode));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return Forward(cuStreamEndCapture, stream, graph);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  CUstreamCaptureStatus state{};
  const cudaError_t result = Forward(cuStreamIsCapturing, stream, &state);
  Give(status, state);
  return result;
}

// CUDA 13 added `edges`; under CUDA 12 the header renames this function to its _v2.
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** dependencies,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData** /*edges*/,
#endif
                                     size_t* count) {
  return GetCaptureInfo(stream, status, id, graph, dependencies, count);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  auto exchanged = static_cast<CUstreamCaptureMode>(*mode);
  const cudaError_t result = ForwardNoContext(cuThreadExchangeStreamCaptureMode, &exchanged);
  Give(mode, exchanged);
  return result;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  const cudaError_t result = Forward(cuGraphInstantiateWithFlags, executable, graph, flags);
  if (result == cudaSuccess) CopyUserObjects(graph, *executable);
  return result;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return cudaGraphInstantiateWithFlags(executable, graph, flags);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return Forward(cuGraphGetNodes, graph, nodes, count);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return Forward(cuGraphLaunch, executable, stream);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  DropUserObjects(graph);
  return ForwardNoContext(cuGraphDestroy, graph);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  DropUserObjects(executable);
  return ForwardNoContext(cuGraphExecDestroy, executable);
}

}  // extern "C"

}  // namespace glassheap::sim
