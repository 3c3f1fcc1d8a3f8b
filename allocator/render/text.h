// Text for a terminal. Names come from users' files, so nothing in them may act as a command.
#ifndef GLASSHEAP_ALLOCATOR_RENDER_TEXT_H_
#define GLASSHEAP_ALLOCATOR_RENDER_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace glassheap {

struct TextOptions {
  size_t width = 100;  // In columns.
  bool color = false;
};

enum class Style : uint8_t { kPlain, kBold, kDim, kAlarm, kLive, kPending, kCached };

std::string Styled(std::string_view text, Style style, const TextOptions& options);

// Shows control characters, line ends, direction overrides and stray bytes as \xNN or \uNNNN.
std::string Printable(std::string_view text);

// These take printable text without colour.
size_t Columns(std::string_view text);
std::string KeepStart(std::string_view text, size_t columns);  // "long na..."
std::string KeepEnd(std::string_view text, size_t columns);    // "...ain.py:41"
// Breaks at spaces, and inside a word only if it is longer than a line.
std::vector<std::string> Wrap(std::string_view text, size_t columns);

// Any text, made printable and wrapped, as whole lines.
std::string Paragraph(std::string_view text, size_t indent, const TextOptions& options,
                      Style style = Style::kPlain);
// An empty line, and then a bold paragraph.
std::string Heading(std::string_view text, const TextOptions& options);

std::string Grouped(uint64_t number);                       // "12,000"
std::string Count(uint64_t number, std::string_view noun);  // "1 block", "12,000 blocks"
std::string Percent(uint64_t part, uint64_t whole);         // "25%"

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_RENDER_TEXT_H_
