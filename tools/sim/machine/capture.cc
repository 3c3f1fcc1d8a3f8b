#include "tools/sim/machine/capture.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/sim/machine/thread_state.h"

namespace glassheap::sim {
namespace {

void Join(Capture& capture, StreamState& stream) {
  stream.capture = &capture;
  stream.branch = capture.branches.size();
  capture.branches.push_back({&stream});
  capture.body.branch_devices.push_back(stream.device);
}

void RemoveCapture(Machine& machine, const Capture& capture) {
  for (const Capture::Branch& branch : capture.branches) {
    if (branch.stream != nullptr) branch.stream->capture = nullptr;
  }
  machine.captures.erase(std::ranges::find(machine.captures, capture.id, &Capture::id));
}

bool AllJoined(const Capture& capture) {
  for (Lane branch = 1; branch < capture.branches.size(); ++branch) {
    if (capture.branches[0].clock.At(branch) < capture.branches[branch].clock.At(branch)) {
      return false;
    }
  }
  return true;
}

Capture* FindCapture(Machine& machine, uint64_t id) {
  auto found = std::ranges::find(machine.captures, id, &Capture::id);
  return found == machine.captures.end() ? nullptr : &*found;
}

}  // namespace

CUresult StartCapture(Machine& machine, StreamState& stream, CUstreamCaptureMode mode) {
  if (stream.legacy) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream.capture != nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  Join(machine.captures.emplace_back(Capture{machine.NewHandle(), ThreadId(), mode}), stream);
  return CUDA_SUCCESS;
}

CUresult FinishCapture(Machine& machine, StreamState& stream, uint64_t& graph) {
  graph = 0;
  if (stream.capture == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  Capture& capture = *stream.capture;
  if (stream.branch != 0) return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  if (capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture.thread != ThreadId()) {
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  }
  CUresult result = CUDA_SUCCESS;
  if (capture.failed) {
    result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  } else if (!AllJoined(capture)) {
    result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  } else {
    graph = capture.id;
    machine.graphs[graph].body = std::make_shared<GraphBody>(std::move(capture.body));
  }
  RemoveCapture(machine, capture);
  return result;
}

void LeaveCapture(Machine& machine, StreamState& stream) {
  if (stream.branch == 0) {
    RemoveCapture(machine, *stream.capture);
  } else {
    stream.capture->branches[stream.branch].stream = nullptr;
  }
}

CUresult GetCaptureStatus(Machine& machine, const StreamState& stream,
                          CUstreamCaptureStatus& status) {
  status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (stream.capture != nullptr) {
    status = stream.capture->failed ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                    : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  } else if (stream.legacy && !machine.captures.empty()) {
    for (const StreamState* other : machine.devices[stream.device].blocking_streams) {
      if (other->capture != nullptr) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
  }
  return CUDA_SUCCESS;
}

CUresult CaptureWork(StreamState& stream, const Operation& operation) {
  Capture& capture = *stream.capture;
  if (capture.failed) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  Clock& clock = capture.branches[stream.branch].clock;
  clock.Raise({stream.branch, clock.At(stream.branch) + 1});
  capture.body.nodes.push_back({.branch = stream.branch,
                                .reads = {operation.reads.begin(), operation.reads.end()},
                                .writes = {operation.writes.begin(), operation.writes.end()},
                                .reach = operation.reach,
                                .effect = operation.effect});
  return CUDA_SUCCESS;
}

CUresult CaptureRecord(StreamState& stream, EventState& event) {
  Capture& capture = *stream.capture;
  if (capture.failed) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  event.recorded = true;
  event.capture = capture.id;
  event.mark = capture.body.marks++;
  event.clock = capture.branches[stream.branch].clock;
  capture.body.nodes.push_back({GraphNode::kRecord, stream.branch, event.mark});
  return CUDA_SUCCESS;
}

CUresult CaptureWait(Machine& machine, StreamState& stream, const EventState& event) {
  if (event.capture == 0) {
    if (!event.recorded) return CUDA_SUCCESS;
    return FailCapture(machine, *stream.capture, "a wait for work outside the capture",
                       CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  }
  Capture* capture = FindCapture(machine, event.capture);
  if (capture == nullptr) return RefuseCapturedEvent(machine, event);
  if (capture->failed) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  if (stream.legacy) {
    return FailCapture(machine, *capture, "a wait by the legacy default stream",
                       CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  }
  if (stream.capture == nullptr) Join(*capture, stream);
  if (stream.capture != capture) {
    return FailCapture(machine, *stream.capture, "a wait for another capture",
                       CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  for (const Tick tick : event.clock) capture->branches[stream.branch].clock.Raise(tick);
  capture->body.nodes.push_back({GraphNode::kWait, stream.branch, event.mark});
  return CUDA_SUCCESS;
}

CUresult FailCapture(Machine& machine, Capture& capture, const char* what, CUresult error) {
  capture.failed = true;
  return machine.Flag(ViolationKind::kIllegalDuringCapture,
                      absl::StrCat(what, " is illegal during capture"), error);
}

CUresult RefuseCapturedEvent(Machine& machine, const EventState& event) {
  if (Capture* capture = FindCapture(machine, event.capture)) {
    return FailCapture(machine, *capture, "asking after a captured event",
                       CUDA_ERROR_CAPTURED_EVENT);
  }
  return machine.Flag(ViolationKind::kIllegalDuringCapture,
                      "use of an event that was last recorded in a capture");
}

Capture* ForbiddingCapture(Machine& machine) {
  const CUstreamCaptureMode mode = this_thread.capture_mode;
  if (mode == CU_STREAM_CAPTURE_MODE_RELAXED) return nullptr;
  for (Capture& capture : machine.captures) {
    const bool forbids = capture.thread == ThreadId()
                             ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
                             : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                   mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbids) return &capture;
  }
  return nullptr;
}

CUresult CheckUnsafeCall(Machine& machine, const char* what) {
  Capture* capture = ForbiddingCapture(machine);
  return capture == nullptr ? CUDA_SUCCESS : FailCapture(machine, *capture, what);
}

CUresult CheckWholeDeviceCall(Machine& machine, int device) {
  CUresult result = CUDA_SUCCESS;
  for (Capture& capture : machine.captures) {
    if (std::ranges::count(capture.body.branch_devices, device) > 0) {
      result = FailCapture(machine, capture, "a wait for the whole device");
    }
  }
  return result;
}

}  // namespace glassheap::sim
