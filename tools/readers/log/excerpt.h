// The text around one spot in a log, as its process wrote it before anything wrapped it, prefixed
// it or mixed it with other processes' lines.
#ifndef GLASSHEAP_TOOLS_READERS_LOG_EXCERPT_H_
#define GLASSHEAP_TOOLS_READERS_LOG_EXCERPT_H_

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "tools/readers/log/line_index.h"
#include "tools/readers/log/log_line.h"

namespace glassheap {

// All text that it gives is normalized (see normalized_text.h). It works a piece at a time, because
// most spots turn out at once to be no message.
class Excerpt {
 public:
  static constexpr size_t kReachBack = size_t{16} * 1024;
  static constexpr size_t kReachAhead = size_t{64} * 1024;

  Excerpt(LineIndex& lines, size_t spot);

  // The last few words before the spot, in two readings: of its line alone, and joined to the line
  // before without the start that they share. That may be a prefix, or the same message again.
  std::array<std::string, 2> Before() const;

  // The text from the spot on, as far as it has been read.
  const std::string& text() const { return text_; }
  // Reads some more; false if there is no more within reach.
  bool ReadOn();
  bool ReadAtLeast(size_t size);
  bool StartsWith(std::string_view words);  // Reads no further than it must.

  size_t offset() const { return next_; }  // In the log, of what has not been read.
  const Writer& writer() const { return writer_; }

 private:
  bool IsOwn(std::string_view line) const;
  std::string_view EarlierLine(std::string& storage) const;

  LineIndex& lines_;
  std::string_view log_;
  size_t line_start_;
  size_t next_;
  size_t end_;
  bool at_line_start_ = false;
  // What precedes the spot on its line, so it begins with the logger's prefix.
  std::string before_spot_;
  size_t prefix_limit_;  // The rest of that is the message's own.
  Writer writer_;
  std::string text_;
  std::string storage_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_READERS_LOG_EXCERPT_H_
