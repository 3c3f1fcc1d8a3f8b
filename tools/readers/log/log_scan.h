// Finds the out-of-memory messages in a log of any size, in constant memory.
#ifndef GLASSHEAP_TOOLS_READERS_LOG_LOG_SCAN_H_
#define GLASSHEAP_TOOLS_READERS_LOG_LOG_SCAN_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "tools/readers/input/input.h"
#include "tools/readers/log/oom_figures.h"

namespace glassheap {

struct LoggedOom {
  uint64_t line = 0;  // From 1.
  std::optional<int> rank;
  OomFigures figures;
};

// Give it the result of DecodeText. Messages before a failure to read are still reported.
absl::Status ScanLog(Input& log, absl::FunctionRef<void(LoggedOom)> found);

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_READERS_LOG_LOG_SCAN_H_
