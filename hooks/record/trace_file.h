// The file into which one process records. It never replaces another.
#ifndef GLASSHEAP_HOOKS_RECORD_TRACE_FILE_H_
#define GLASSHEAP_HOOKS_RECORD_TRACE_FILE_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "allocator/base/descriptor.h"

namespace glassheap {

class TraceFile {
 public:
  explicit TraceFile(std::string path) : path_(std::move(path)) {}

  // The first call makes the file. If another process of the job has the name, this one's id goes
  // before the extension: train.4242.trace.
  absl::Status Append(std::string_view text);

  const std::string& path() const { return path_; }

 private:
  absl::Status Create();

  std::string path_;
  Descriptor descriptor_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_RECORD_TRACE_FILE_H_
