#include "hooks/record/trace_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "allocator/base/status_macros.h"
#include "allocator/io/output.h"
#include "allocator/io/system_error.h"
#include "hooks/process/notice.h"

namespace glassheap {
namespace {

// Processes in separate containers may share an id, and so may those of two runs.
constexpr int kMostNames = 1000;

std::string OtherName(std::filesystem::path path, int attempt) {
  const std::string suffix = attempt == 1 ? "" : absl::StrCat("-", attempt);
  return path.replace_extension(absl::StrCat(getpid(), suffix, path.extension().native()));
}

}  // namespace

absl::Status TraceFile::Create() {
  std::error_code ignored;
  const bool pipe_or_device = std::filesystem::is_other(path_, ignored);
  const int flags = O_WRONLY | O_CLOEXEC | (pipe_or_device ? 0 : O_CREAT | O_EXCL);
  const std::string wanted = path_;
  for (int attempt = 1;; ++attempt) {
    descriptor_ = Descriptor(open(path_.c_str(), flags, 0666));
    if (descriptor_.is_open()) break;
    if (errno != EEXIST || attempt == kMostNames) return SystemError("cannot be created");
    path_ = OtherName(wanted, attempt);
  }
  if (path_ != wanted) Notice(path_, ": holds the trace of process ", getpid());
  return absl::OkStatus();
}

absl::Status TraceFile::Append(std::string_view text) {
  if (!descriptor_.is_open()) GLASSHEAP_TRY(Create());
  return WriteAll(descriptor_.number(), text);
}

}  // namespace glassheap
