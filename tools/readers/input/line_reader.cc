#include "tools/readers/input/line_reader.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "allocator/base/sizes.h"

namespace glassheap {

bool LineReader::Next(std::string_view& line) {
  constexpr size_t kLongestLine = kMiB;
  if (!status_.ok()) return false;
  size_t length = 0;
  std::string_view text;
  do {
    text = input_.Peek(length + 1);
    if (length == text.size()) break;
    const auto is_end = [](char c) { return c == '\n' || c == '\r'; };
    length =
        static_cast<size_t>(std::find_if(text.begin() + length, text.end(), is_end) - text.begin());
  } while (length == text.size() && length <= kLongestLine);

  if (length > kLongestLine) {
    status_ = absl::InvalidArgumentError(absl::StrCat(
        "line ", number_ + 1, " is longer than the limit of ", FormatSize(kLongestLine)));
  } else if (length == text.size()) {
    status_ = input_.status();  // Drops a line that a failure to read cut short.
  }
  if (!status_.ok() || text.empty()) return false;

  if (text.substr(length).starts_with('\r')) text = input_.Peek(length + 2);
  line = text.substr(0, length);
  input_.Skip(std::min(text.size(), length + (text.substr(length).starts_with("\r\n") ? 2 : 1)));
  ++number_;
  return true;
}

}  // namespace glassheap
