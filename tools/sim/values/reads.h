// Notes where the program reads values that were never computed, for the summary of the run.
//
// Each process appends to its own file, values-PID, in the run's scratch folder. The first line is
// the process's executable. Each further line has, between tabs: a number for the call stack; the
// kind; "computed", "true", "false" or "other" for what was read; "python" or "native"; and for
// each frame, innermost first, its file, line and function. A number's last line counts.
#ifndef GLASSHEAP_TOOLS_SIM_VALUES_READS_H_
#define GLASSHEAP_TOOLS_SIM_VALUES_READS_H_

#include <cstdint>

#include "tools/sim/values.h"

namespace glassheap::sim {

enum class ReadKind : uint8_t {
  kShape,  // An operator has read the size of its own result.
  kBool,
  kInteger,
  kFloat,
  kMany,  // Several integers, or bytes of an unknown type.
};

// A computed value is noted only to override an uncomputed bool that the same stack read before.
void NoteRead(ReadKind kind, Certainty certainty, bool is_true);

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_VALUES_READS_H_
