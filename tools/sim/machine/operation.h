// One piece of work for a stream, and graphs of such work.
#ifndef GLASSHEAP_TOOLS_SIM_MACHINE_OPERATION_H_
#define GLASSHEAP_TOOLS_SIM_MACHINE_OPERATION_H_

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "tools/sim/control.h"

namespace glassheap::sim {

struct Machine;

// Which device must have access to the memory that an operation uses.
enum class Reach : uint8_t {
  kKernel,      // The stream's device must have been given access.
  kDeviceCopy,  // The same for pages; the driver stages a copy of another device's segment.
  kStagedCopy,  // Each side is reached by its own device.
};

struct Operation {
  std::span<const Range> reads;
  std::span<const Range> writes;
  Reach reach = Reach::kKernel;
  // Moves the bytes. It runs when the work is submitted, which is a legal order for any program
  // without a race.
  std::function<void(Machine&)> effect;
};

struct GraphNode {
  enum Kind : uint8_t { kWork, kRecord, kWait };

  Kind kind = kWork;
  uint32_t branch = 0;  // Which of the capturing streams it was given to; 0 is the origin.
  uint32_t mark = 0;    // Pairs a kWait with its kRecord.
  std::vector<Range> reads;
  std::vector<Range> writes;
  Reach reach = Reach::kKernel;
  std::function<void(Machine&)> effect;
};

struct GraphBody {
  std::vector<GraphNode> nodes;
  std::vector<int> branch_devices;
  uint32_t marks = 0;
};

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_MACHINE_OPERATION_H_
