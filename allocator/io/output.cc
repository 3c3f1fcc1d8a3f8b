#include "allocator/io/output.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "allocator/base/descriptor.h"

namespace glassheap {
namespace {

namespace fs = std::filesystem;

std::error_code LastError() { return {errno, std::generic_category()}; }

// Writing past this limit would end the process with SIGXFSZ.
bool ExceedsFileSizeLimit(size_t bytes) {
  rlimit limit = {};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur;
}

std::error_code WriteBytes(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file, bytes.data(), bytes.size()));
    if (count < 0) return LastError();
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return {};
}

std::error_code WriteNamed(const fs::path& path, int flags, std::string_view bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, DEFFILEMODE);
  if (file < 0) return LastError();
  const std::error_code error = WriteBytes(file, bytes);
  // A network file system may report a full disk only here.
  return close(file) != 0 && !error ? LastError() : error;
}

// The file has no name until it is complete, so a kill leaves nothing behind. Not every file
// system can do that.
bool WriteThenName(const fs::path& path, std::string_view bytes) {
  const Descriptor file(
      open(path.parent_path().c_str(), O_WRONLY | O_CLOEXEC | O_TMPFILE, DEFFILEMODE));
  if (!file.is_open()) return false;
  const std::string handle = absl::StrCat("/proc/self/fd/", file.number());
  return !WriteBytes(file.number(), bytes) &&
         linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

// link() refuses an existing name atomically, on NFS too. Some file systems have no links.
std::error_code Publish(const fs::path& draft, const fs::path& path, IfExists if_exists) {
  if (if_exists == IfExists::kFail) {
    if (link(draft.c_str(), path.c_str()) == 0) return {};
    if (errno == EEXIST || access(path.c_str(), F_OK) == 0)
      return std::make_error_code(std::errc::file_exists);
  }
  return std::rename(draft.c_str(), path.c_str()) == 0 ? std::error_code() : LastError();
}

}  // namespace

absl::Status WriteAll(int file, std::string_view bytes) {
  return absl::ErrnoToStatus(WriteBytes(file, bytes).value(), "cannot be written");
}

std::error_code WriteWholeFile(const fs::path& path, std::string_view bytes, IfExists if_exists) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return error;
  const fs::file_status status = fs::status(path, error);
  if (fs::exists(status) && if_exists == IfExists::kFail) {
    return std::make_error_code(std::errc::file_exists);
  }
  // Renaming would put a plain file in the place of /dev/null or of a pipe.
  if (fs::exists(status) && !fs::is_regular_file(status)) return WriteNamed(path, 0, bytes);
  if (ExceedsFileSizeLimit(bytes.size())) return std::make_error_code(std::errc::file_too_large);

  const fs::path draft = target.parent_path() /
                         absl::StrCat(".glassheap-", gettid(), "-", absl::GetCurrentTimeNanos());
  error =
      WriteThenName(draft, bytes) ? std::error_code() : WriteNamed(draft, O_CREAT | O_EXCL, bytes);
  if (!error) error = Publish(draft, target, if_exists);
  unlink(draft.c_str());
  return error;
}

}  // namespace glassheap
