#include "tools/readers/pickle/pickle_arguments.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "allocator/base/sizes.h"
#include "allocator/io/utf8.h"

namespace glassheap {
namespace {

constexpr uint64_t kLongestString = 64 * kMiB;
// Each value takes a byte of the file at least, so this keeps their numbers within 32 bits.
constexpr uint64_t kLargestPickle = 4 * kGiB - kKiB;

}  // namespace

void PickleArguments::Fail(std::string_view why) {
  status_.Update(absl::InvalidArgumentError(why));
  window_ = window_.substr(0, used_);
}

void PickleArguments::Damaged(std::string_view what) {
  Fail(absl::StrCat("is a damaged pickle: ", what, " at byte ", offset()));
}

bool PickleArguments::Refill(uint64_t count) {
  if (!status_.ok()) return false;
  if (count > kLongestString) {
    Damaged(absl::StrCat("a string longer than the limit of ", FormatSize(kLongestString)));
    return false;
  }
  input_.Skip(used_);
  window_offset_ += std::exchange(used_, 0);
  window_ = input_.Peek(count);
  if (window_.size() < count) {
    status_ = input_.status();
    Fail(absl::StrCat("is cut short: the pickle breaks off after ", window_offset_ + window_.size(),
                      " bytes"));
  } else if (window_offset_ + window_.size() > kLargestPickle) {
    Fail("is larger than the limit of 4 GiB");
  }
  return status_.ok();
}

std::string_view PickleArguments::Line() {
  for (size_t searched = 0;;) {
    const size_t end = window_.find('\n', used_ + searched);
    if (end != std::string_view::npos) {
      // A text pickle may have been through a Windows editor or git's line-end conversion.
      const std::string_view line = Bytes(end - used_ + 1);
      return absl::StripSuffix(line.substr(0, line.size() - 1), "\r");
    }
    searched = window_.size() - used_;
    if (!Refill(searched + 1)) return {};
  }
}

std::optional<uint64_t> PickleArguments::Signed(uint64_t count) {
  constexpr size_t kWord = sizeof(uint64_t);
  const std::string_view bytes = Bytes(count);
  const uint64_t number = LittleEndian(bytes.substr(0, kWord));
  if (bytes.size() > kWord) {
    if (bytes.find_first_not_of('\0', kWord) != std::string_view::npos) return std::nullopt;
    return number;
  }
  const bool negative = !bytes.empty() && (bytes.back() & 0x80) != 0;
  return negative && bytes.size() < kWord ? number | ~uint64_t{0} << (8 * bytes.size()) : number;
}

std::optional<uint64_t> PickleArguments::DecimalLine() {
  const std::string_view line = absl::StripSuffix(Line(), "L");
  if (uint64_t number = 0; absl::SimpleAtoi(line, &number)) return number;
  if (int64_t number = 0; absl::SimpleAtoi(line, &number)) return static_cast<uint64_t>(number);
  const std::string_view digits = absl::StripPrefix(line, "-");
  if (digits.empty() || !std::ranges::all_of(digits, absl::ascii_isdigit)) Damaged("a bad number");
  return std::nullopt;
}

std::string PickleArguments::QuotedLine() {
  const std::string_view line = Line();
  std::string text;
  if (line.size() < 2 || line.front() != line.back() ||
      !absl::CUnescape(line.substr(1, line.size() - 2), &text)) {
    Damaged("a badly quoted string");
  }
  return text;
}

std::string PickleArguments::UnicodeLine() {
  std::string text;
  for (std::string_view rest = Line(); !rest.empty();) {
    const size_t digits = (rest.starts_with("\\u") ? 4 : 0) + (rest.starts_with("\\U") ? 8 : 0);
    uint32_t point = 0;
    if (digits > 0 && rest.size() >= digits + 2 &&
        absl::SimpleHexAtoi(rest.substr(2, digits), &point)) {
      rest.remove_prefix(digits + 2);
    } else {
      point = static_cast<uint8_t>(rest.front());  // Latin-1.
      rest.remove_prefix(1);
    }
    AppendUtf8(point, text);
  }
  return text;
}

}  // namespace glassheap
