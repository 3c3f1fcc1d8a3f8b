#include "tools/readers/input/open.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "allocator/base/descriptor.h"
#include "allocator/base/sizes.h"
#include "allocator/io/system_error.h"
#include "tools/readers/input/unpack.h"

namespace glassheap {
namespace {

absl::Status TooLarge(uint64_t limit) {
  return absl::ResourceExhaustedError(
      absl::StrCat("is larger than the limit of ", FormatSize(limit)));
}

class FileSource final : public Source {
 public:
  FileSource(int file, uint64_t size, const OpenOptions& options)
      : file_(file), size_(size), progress_(options.progress) {}

  absl::StatusOr<size_t> Read(std::span<char> space) override {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file_.number(), space.data(), space.size()));
    if (count < 0) return SystemError("cannot be read");
    done_ += static_cast<uint64_t>(count);
    if (progress_) progress_(done_, size_);
    return static_cast<size_t>(count);
  }

 private:
  Descriptor file_;
  uint64_t size_;
  uint64_t done_ = 0;
  decltype(OpenOptions::progress) progress_;
};

class LimitedSource final : public Source {
 public:
  LimitedSource(Input input, uint64_t limit) : input_(std::move(input)), limit_(limit) {}

  absl::StatusOr<size_t> Read(std::span<char> space) override {
    const size_t count = input_.Peek().copy(space.data(), space.size());
    if (count == 0 && !input_.status().ok()) return input_.status();
    input_.Skip(count);
    done_ += count;
    if (done_ > limit_) return TooLarge(limit_);
    return count;
  }

 private:
  Input input_;
  uint64_t limit_;
  uint64_t done_ = 0;
};

}  // namespace

absl::StatusOr<Input> OpenInput(const std::string& path, const OpenOptions& options) {
  const int file = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return SystemError("cannot be opened");
  struct stat facts = {};
  fstat(file, &facts);
  const uint64_t size = S_ISREG(facts.st_mode) ? static_cast<uint64_t>(facts.st_size) : 0;
  Input input(std::make_unique<FileSource>(file, size, options));
  if (S_ISDIR(facts.st_mode)) return absl::InvalidArgumentError("is a folder, not a file");
  if (size > options.limit) return TooLarge(options.limit);

  absl::StatusOr<Input> unpacked = Unpack(std::move(input));
  if (!unpacked.ok() || options.limit == UINT64_MAX) return unpacked;
  return Input(std::make_unique<LimitedSource>(*std::move(unpacked), options.limit));
}

}  // namespace glassheap
