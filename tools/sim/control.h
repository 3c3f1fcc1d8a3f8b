// How tests and benchmarks steer and question the simulated device. Link glassheap_sim; a later
// dlopen("libcuda.so.1") then finds the same library. Every function is thread-safe, needs no
// current context, is not counted as a call and is never made to fail.
#ifndef GLASSHEAP_TOOLS_SIM_CONTROL_H_
#define GLASSHEAP_TOOLS_SIM_CONTROL_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)

namespace glassheap::sim {

struct Options {
  int devices = 1;
  uint64_t memory = uint64_t{80} << 30;  // Usable bytes on each device.
  bool referee = false;
  // Work completes only when the host waits for it or a Complete function says so.
  bool late = false;
  // Keep every byte that is copied or set. Otherwise only small copies last, until the next kernel.
  bool real_bytes = false;
  bool virtual_memory = true;
  bool aliasing = true;  // When off, mapping a page at a second address fails.
  bool peers = true;     // Whether devices are able to reach each other's memory.
  bool sharing = true;   // When off, nothing can be exported to another process.
  // How many mappings the driver can hold, over all devices. See MappingUse.
  uint64_t mapping_limit = 524'288;
};

// Starts afresh: no memory, stream, event, context, fault, violation or count remains.
void Reset(const Options& options);
// Changes the switches and the mapping limit of a running machine. `devices` and `memory` stay.
void Reconfigure(const Options& options);
Options CurrentOptions();

// ---- Work. A stream is a CUstream as an integer: 0 is the legacy default stream of `device`, 2 is
// the calling thread's own. A function that returns bool is false where CUDA would give an error.

using Stream = uint64_t;
using Graph = uint64_t;

struct Range {
  uint64_t address = 0;
  uint64_t size = 0;
};

// A blocking stream is ordered with the legacy default stream. PyTorch's streams are not.
Stream CreateStream(int device, bool blocking = false);
void DestroyStream(Stream stream);

// One kernel. On a capturing stream it joins the graph, and is judged at each launch.
bool Enqueue(int device, Stream stream, std::span<const Range> reads,
             std::span<const Range> writes);
// Later work on `waiter` follows all work now on `other`. It forks and joins captures too.
bool WaitStream(int device, Stream waiter, int other_device, Stream other);

// The host waits, so that everything it does next is ordered after the work.
bool SynchronizeStream(int device, Stream stream);
bool SynchronizeDevice(int device);

// Work finishes unseen. That orders nothing until somebody queries an event or a stream.
void CompleteStream(int device, Stream stream);
void CompleteSome(uint64_t seed);
void CompleteAll();

enum class CaptureMode : uint8_t { kGlobal, kThreadLocal, kRelaxed };
bool BeginCapture(int device, Stream stream, CaptureMode mode = CaptureMode::kGlobal);
// Makes the stream's capture fail as an illegal call would, but with no violation.
void InvalidateCapture(int device, Stream stream);
// 0 if the capture had failed.
Graph EndCapture(int device, Stream stream);
bool LaunchGraph(Graph graph, int device, Stream stream);
void DestroyGraph(Graph graph);

// ---- The referee. It goes by what orders the work, not by what happens to have completed.

enum class ViolationKind : uint8_t {
  kRace,                  // Two unordered uses of one physical byte, one of them a write.
  kUnmapInFlight,         // An unmap or a free that the host did not order after a use.
  kBadAccess,             // A use of an address that is not mapped, or not granted to the device.
  kVirtualMemoryRule,     // Also a free or release of something that does not exist.
  kIllegalDuringCapture,  // Also a virtual memory call in a capture, outside relaxed mode.
  kBadHandle,             // A destroyed stream or event, or one of another device.
};

struct Violation {
  ViolationKind kind;
  std::string text;
};

// The first 100 since the last call.
std::vector<Violation> TakeViolations();

// ---- Bytes, at once and through real aliases, unseen by the referee. They need real_bytes, and
// are false if part of the range is not mapped.

bool WriteBytes(uint64_t address, const void* bytes, uint64_t size);
bool ReadBytes(uint64_t address, void* bytes, uint64_t size);
// Names the physical byte behind an address: equal for aliases, 0 where nothing is mapped.
uint64_t PhysicalAddress(uint64_t address);

// ---- Counts. A runtime call counts as the driver call beneath it: cudaMalloc as cuMemAlloc_v2.

struct Counters {
  uint64_t calls = 0;         // Every call that a nameless Fault could hit.
  uint64_t memory_calls = 0;  // Reserve, create, map, set access, allocate, and their opposites.
  uint64_t event_calls = 0;
  uint64_t device_waits = 0;  // Waits for a device, a stream or an event, and frees of segments.
  uint64_t mapped_bytes = 0;  // The sum of every mapping and segment ever made.
  uint64_t priced_ns = 0;     // What the memory calls would take on hardware: driver/prices.h.
  uint64_t kernels = 0;
};

Counters GetCounters();
// By exported name, such as "cuMemMap" or "cuMemAlloc_v2".
uint64_t CallCount(std::string_view function);
void ResetCounters();

// What this process holds now, over all devices.
struct Resources {
  uint64_t bytes = 0;
  uint64_t handles = 0;
  uint64_t mappings = 0;
  uint64_t reservations = 0;
  uint64_t segments = 0;
  uint64_t events = 0;

  bool operator==(const Resources&) const = default;
};

Resources Outstanding();

struct DeviceMemory {
  uint64_t total = 0;
  uint64_t used = 0;  // By this process.
  uint64_t peak = 0;  // Of `used`, since the counters were last reset.
  uint64_t other_process = 0;
  uint64_t refusals = 0;  // Allocations that failed for lack of memory.
};

DeviceMemory GetDeviceMemory(int device);

// What counts against Options::mapping_limit: each mapping or segment, once for each device that
// has access to it. A call that would pass the limit returns out-of-memory and has no effect.
struct MappingUse {
  uint64_t held = 0;
  uint64_t peak = 0;  // Since the counters were last reset.
  uint64_t refusals = 0;
};

MappingUse GetMappingUse();
// The runs of adjacent mappings of a device's pages. One call can grant access to a whole run.
uint64_t MappedRanges(int device);

// ---- Faults.

inline constexpr int kOutOfMemory = 2;       // CUDA_ERROR_OUT_OF_MEMORY
inline constexpr int kIllegalAddress = 700;  // CUDA_ERROR_ILLEGAL_ADDRESS
inline constexpr int kUnknownError = 999;    // CUDA_ERROR_UNKNOWN

struct Fault {
  // Empty: any call but those that only touch the thread's own state (its context, its capture
  // mode) or describe a device. Those fail only when named.
  std::string function;
  uint64_t call = 1;  // 1 is the next matching call.
  int code = kOutOfMemory;
  // From then on every call fails with the code, as after a kernel's illegal access.
  bool sticky = false;
};

// The failed call has no effect. Several faults may wait at once.
void FailCall(const Fault& fault);
// Forgets the faults, a sticky error and what SetOtherProcessMemory has scheduled. Returns how
// many of them had struck since it was last called.
int ClearFaults();

// Another process now holds `bytes` of the device, or all that is free if that is less. With
// `before_call` = k, it happens just before the k-th call from now.
void SetOtherProcessMemory(int device, uint64_t bytes, uint64_t before_call = 0);

}  // namespace glassheap::sim

// The same for ctypes.CDLL(None). Every integer is 64 bits wide.
extern "C" {

// Its presence tells a process that it is simulated.
int64_t glassheap_sim_active();
// `name` is a bool member of Options, or "mapping_limit". Returns 0, or -1 for a bad argument.
int64_t glassheap_sim_set(const char* name, int64_t value);
// `name` is a member of Counters or Resources, a member of DeviceMemory (read for `device`),
// "mapped_ranges" (also for `device`), "mappings_held", "mappings_peak", "mappings_refused",
// "mapping_limit", "devices", or a driver function, whose calls it counts. Returns -1 for others.
int64_t glassheap_sim_get(const char* name, int64_t device);
void glassheap_sim_reset_counters();
// A kernel that reads, or writes, one range. Returns 0, or -1.
int64_t glassheap_sim_enqueue(int64_t device, uint64_t stream, uint64_t address, uint64_t size,
                              int64_t writes);
void glassheap_sim_complete_all();
// One violation a line. The text lasts until the thread's next call.
const char* glassheap_sim_take_violations();
void glassheap_sim_fail_call(const char* function, uint64_t call, int64_t code, int64_t sticky);
int64_t glassheap_sim_clear_faults();
void glassheap_sim_set_other_process_memory(int64_t device, uint64_t bytes);

}  // extern "C"

#pragma GCC visibility pop

#endif  // GLASSHEAP_TOOLS_SIM_CONTROL_H_
