#include "tools/sim/control.h"

#include <algorithm>
#include <utility>

#include "tools/sim/machine/bytes.h"
#include "tools/sim/machine/capture.h"
#include "tools/sim/machine/graphs.h"
#include "tools/sim/machine/machine.h"
#include "tools/sim/machine/pointers.h"
#include "tools/sim/machine/work.h"

namespace glassheap::sim {
namespace {

template <typename Action>
bool OnStream(int device, Stream handle, Action action) {
  const LockedMachine machine;
  StreamState* stream = FindStream(*machine, device, handle);
  if (stream == nullptr) return false;
  // Work on a device implies its context, as it does through the runtime.
  machine->initialized = machine->devices[stream->device].started = true;
  return action(*machine, *stream) == CUDA_SUCCESS;
}

}  // namespace

void Reset(const Options& options) { LockedMachine().Replace(options); }

void Reconfigure(const Options& options) {
  const LockedMachine machine;
  const Options before = std::exchange(machine->options, options);
  machine->options.devices = before.devices;
  machine->options.memory = before.memory;
}

Options CurrentOptions() { return LockedMachine()->options; }

Stream CreateStream(int device, bool blocking) {
  const LockedMachine machine;
  machine->initialized = machine->devices.at(device).started = true;
  return OpenStream(*machine, device, blocking);
}

void DestroyStream(Stream stream) { CloseStream(*LockedMachine(), stream); }

bool Enqueue(int device, Stream stream, std::span<const Range> reads,
             std::span<const Range> writes) {
  return OnStream(device, stream, [&](Machine& machine, StreamState& state) {
    ++machine.counters.kernels;
    return Submit(machine, state, {reads, writes});
  });
}

bool WaitStream(int device, Stream waiter, int other_device, Stream other) {
  return OnStream(device, waiter, [&](Machine& machine, StreamState& state) {
    StreamState* source = FindStream(machine, other_device, other);
    if (source == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    EventState event{.device = source->device, .flags = CU_EVENT_DISABLE_TIMING};
    if (const CUresult error = RecordEvent(machine, *source, event)) return error;
    return WaitForEvent(machine, state, event);
  });
}

// A test's own waits are left out of the counts, which are there to measure the allocator.
bool SynchronizeStream(int device, Stream stream) {
  return OnStream(device, stream, [](Machine& machine, StreamState& state) {
    const CUresult result = AwaitStream(machine, state, /*wait=*/true);
    if (result == CUDA_SUCCESS) --machine.counters.device_waits;
    return result;
  });
}

bool SynchronizeDevice(int device) {
  return OnStream(device, 0, [&](Machine& machine, StreamState& /*legacy*/) {
    const CUresult result = AwaitDevice(machine, device);
    if (result == CUDA_SUCCESS) --machine.counters.device_waits;
    return result;
  });
}

void CompleteStream(int device, Stream stream) {
  OnStream(device, stream, [](Machine& machine, StreamState& state) {
    machine.timelines.Complete(machine.timelines.ClockOf(state.lane));
    return CUDA_SUCCESS;
  });
}

void CompleteSome(uint64_t seed) { LockedMachine()->timelines.CompleteSome(seed); }

void CompleteAll() { LockedMachine()->timelines.CompleteAll(); }

bool BeginCapture(int device, Stream stream, CaptureMode mode) {
  static_assert(static_cast<int>(CaptureMode::kRelaxed) == CU_STREAM_CAPTURE_MODE_RELAXED);
  return OnStream(device, stream, [&](Machine& machine, StreamState& state) {
    return StartCapture(machine, state, static_cast<CUstreamCaptureMode>(mode));
  });
}

void InvalidateCapture(int device, Stream stream) {
  OnStream(device, stream, [](Machine& /*machine*/, StreamState& state) {
    if (state.capture != nullptr) state.capture->failed = true;
    return CUDA_SUCCESS;
  });
}

Graph EndCapture(int device, Stream stream) {
  Graph graph = 0;
  OnStream(device, stream, [&](Machine& machine, StreamState& state) {
    return FinishCapture(machine, state, graph);
  });
  return graph;
}

bool LaunchGraph(Graph graph, int device, Stream stream) {
  return OnStream(device, stream, [&](Machine& machine, StreamState& state) {
    return RunGraph(machine, graph, state);
  });
}

void DestroyGraph(Graph graph) { DropGraph(*LockedMachine(), graph); }

std::vector<Violation> TakeViolations() { return std::exchange(LockedMachine()->violations, {}); }

bool WriteBytes(uint64_t address, const void* bytes, uint64_t size) {
  return AddressSpace::Contains(address) &&
         CopyBytes(*LockedMachine(), address, AsInteger(bytes), size);
}

bool ReadBytes(uint64_t address, void* bytes, uint64_t size) {
  return AddressSpace::Contains(address) &&
         CopyBytes(*LockedMachine(), AsInteger(bytes), address, size);
}

uint64_t PhysicalAddress(uint64_t address) {
  constexpr int kOffsetBits = 37;
  uint64_t physical = 0;
  LockedMachine()->memory.ForEachPiece({address, 1}, [&](const Piece& piece) {
    physical = (piece.mapping.allocation->id << kOffsetBits) + piece.offset;
  });
  return physical;
}

Counters GetCounters() { return LockedMachine()->counters; }

uint64_t CallCount(std::string_view function) {
  const LockedMachine machine;
  uint64_t total = 0;
  for (const auto& [name, count] : machine->calls) total += name == function ? count : 0;
  return total;
}

void ResetCounters() {
  const LockedMachine machine;
  machine->counters = {};
  machine->calls.clear();
  machine->memory.use.peak = machine->memory.use.held;
  for (Device& device : machine->devices) device.memory.peak = device.memory.used;
}

Resources Outstanding() {
  const LockedMachine machine;
  Resources held{.handles = machine->memory.pages.size(),
                 .reservations = machine->memory.reservations.size(),
                 .events = machine->events.size()};
  for (const Device& device : machine->devices) held.bytes += device.memory.used;
  for (const auto& [address, mapping] : machine->memory.mappings) {
    ++(mapping.kind == Mapping::kPage ? held.mappings : held.segments);
  }
  return held;
}

DeviceMemory GetDeviceMemory(int device) {
  const LockedMachine machine;
  return std::cmp_less(static_cast<unsigned>(device), machine->devices.size())
             ? machine->devices[device].memory
             : DeviceMemory{};
}

MappingUse GetMappingUse() { return LockedMachine()->memory.use; }

uint64_t MappedRanges(int device) {
  const LockedMachine machine;
  uint64_t ranges = 0;
  uint64_t end = 0;
  for (const auto& [address, mapping] : machine->memory.mappings) {
    if (mapping.kind != Mapping::kPage || mapping.allocation->device != device) continue;
    if (address != end || machine->memory.reservations.contains(address)) ++ranges;
    end = address + mapping.allocation->size;
  }
  return ranges;
}

void FailCall(const Fault& fault) { LockedMachine()->faults.Add(fault); }

int ClearFaults() { return LockedMachine()->faults.Clear(); }

void SetOtherProcessMemory(int device, uint64_t bytes, uint64_t before_call) {
  const LockedMachine machine;
  if (!machine->HasDevice(device)) return;
  const auto take = [bytes, memory = &machine->devices[device].memory] {
    memory->other_process = std::min(bytes, memory->total - memory->used);
  };
  if (before_call == 0) {
    take();
  } else {
    machine->faults.Schedule(before_call, take);
  }
}

}  // namespace glassheap::sim
