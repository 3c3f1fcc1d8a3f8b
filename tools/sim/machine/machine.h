// The whole simulated machine of one process, and the lock that guards it.
#ifndef GLASSHEAP_TOOLS_SIM_MACHINE_MACHINE_H_
#define GLASSHEAP_TOOLS_SIM_MACHINE_MACHINE_H_

#include <cuda.h>

#include <chrono>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tools/sim/control.h"
#include "tools/sim/machine/faults.h"
#include "tools/sim/machine/memory.h"
#include "tools/sim/machine/streams.h"
#include "tools/sim/machine/timelines.h"

namespace glassheap::sim {

struct Device {
  uint64_t Free() const { return memory.total - memory.used - memory.other_process; }
  CUresult Refuse() {
    ++memory.refusals;
    return CUDA_ERROR_OUT_OF_MEMORY;
  }

  DeviceMemory memory;
  bool started = false;  // Whether its primary context exists.
  int retains = 0;
  bool used_by_runtime = false;
  DeviceSet peers = 0;  // The devices whose kernels may use its segments.
  StreamState legacy;
  std::vector<StreamState*> blocking_streams;
  std::unordered_map<uint64_t, uint64_t> thread_streams;  // From thread to stream handle.
};

// What recent kernels suggest that a bool read from the device should be.
struct Guesses {
  bool reads_true = false;
  bool after_maximum = false;
  bool latest_flag = false;
  bool reads_count = false;  // The next read is the size of a result.
};

// The part of a run's memory that is not PyTorch's own doing.
struct Estimates {
  uint64_t largest_workspace = 0;   // Of cuDNN's.
  bool workspaces_unknown = false;  // A convolution ran whose workspace may be larger on hardware.
};

struct Machine {
  explicit Machine(const Options& options);

  bool HasDevice(int device) const { return device >= 0 && device < options.devices; }
  bool IsPinned(uint64_t address) const { return Covers(pinned, address); }
  // Fails as the driver does if `more` mappings would pass the limit.
  CUresult CheckRoomForMappings(int64_t more);
  // Handles are never used twice, so that the use of a stale one is always caught.
  uint64_t NewHandle() { return next_handle += 0x100; }
  // Logs a violation if the referee is on, and returns `error` either way.
  CUresult Flag(ViolationKind kind, std::string text, CUresult error = CUDA_ERROR_INVALID_VALUE);

  Options options;
  bool from_environment = false;  // As opposed to set up by a test.
  bool initialized = false;
  bool forked = false;  // In a child of a process that had initialized CUDA, where no call works.

  std::vector<Device> devices;  // Before `memory`, whose allocations refund these.
  Memory memory;
  RangeMap pinned;  // Page-locked host memory.
  Guesses guesses;
  Estimates estimates;
  uint64_t failed_request = 0;             // The latest for which an allocator threw its error.
  std::chrono::nanoseconds clock_lead{0};  // Added to the time that an event records.

  Timelines timelines;
  std::unordered_map<uint64_t, StreamState> streams;
  std::unordered_map<uint64_t, EventState> events;
  std::list<Capture> captures;
  std::unordered_map<uint64_t, GraphState> graphs;
  uint64_t next_handle = 0x5100'0000;

  Faults faults;
  Counters counters;
  absl::flat_hash_map<const char*, uint64_t> calls;  // By the address of the function's name.
  std::vector<Violation> violations;
};

// Holds the lock. The first one makes the machine, from the environment.
class LockedMachine {
 public:
  LockedMachine();

  Machine& operator*() const { return *machine_; }
  Machine* operator->() const { return machine_; }

  void Replace(const Options& options);

 private:
  std::lock_guard<std::mutex> lock_;
  Machine* machine_;
};

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_MACHINE_MACHINE_H_
