#include "allocator/render/text.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "allocator/io/utf8.h"

namespace glassheap {
namespace {

using Range = std::pair<char32_t, char32_t>;

constexpr std::string_view kEllipsis = "...";

// Controls, line separators, and marks that reorder the text around them.
constexpr std::array<Range, 6> kHarmful = {{{0, 0x1F},
                                            {0x7F, 0x9F},
                                            {0x61C, 0x61C},
                                            {0x200E, 0x200F},
                                            {0x2028, 0x202E},
                                            {0x2066, 0x2069}}};

// wcwidth() would depend on the program's locale.
constexpr std::array<Range, 3> kZeroWidth = {{{0x300, 0x36F}, {0x200B, 0x200D}, {0xFE00, 0xFE0F}}};
constexpr std::array<Range, 8> kDoubleWidth = {{{0x1100, 0x115F},
                                                {0x2E80, 0xA4CF},
                                                {0xAC00, 0xD7A3},
                                                {0xF900, 0xFAFF},
                                                {0xFE30, 0xFE6F},
                                                {0xFF00, 0xFF60},
                                                {0x1F300, 0x1FAFF},
                                                {0x20000, 0x3FFFD}}};

bool IsIn(const auto& ranges, char32_t code) {
  return std::ranges::any_of(ranges, [&](Range r) { return r.first <= code && code <= r.second; });
}

size_t TakeColumns(std::string_view& text) {
  const char32_t code = TakeCharacter(text).code.value_or('?');
  if (code < 0x80) return 1;
  if (IsIn(kZeroWidth, code)) return 0;
  return IsIn(kDoubleWidth, code) ? 2 : 1;
}

// The longest start of `text` that fits.
std::string_view Start(std::string_view text, size_t columns) {
  std::string_view rest = text;
  size_t length = 0;
  for (size_t used = 0; !rest.empty(); length = text.size() - rest.size()) {
    used += TakeColumns(rest);
    if (used > columns) break;
  }
  return text.substr(0, length);
}

// A size and its unit are one word.
std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  for (const std::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    const bool unit = word.size() >= 3 && word.substr(1, 2) == "iB";
    if (unit && !words.empty() && absl::ascii_isdigit(words.back().back())) {
      words.back() = {words.back().begin(), word.end()};
    } else {
      words.push_back(word);
    }
  }
  return words;
}

}  // namespace

std::string Styled(std::string_view text, Style style, const TextOptions& options) {
  constexpr std::array<std::string_view, 7> kCodes = {"", "1", "2", "1;31", "34", "33", "36"};
  if (!options.color || style == Style::kPlain || text.empty()) return std::string(text);
  return absl::StrCat("\x1b[", kCodes.at(static_cast<size_t>(style)), "m", text, "\x1b[0m");
}

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const Character character = TakeCharacter(text);
    if (character.code && !IsIn(kHarmful, *character.code)) {
      shown += character.bytes;
    } else if (character.bytes.size() == 1) {
      absl::StrAppendFormat(&shown, "\\x%02x", static_cast<uint8_t>(character.bytes[0]));
    } else {
      absl::StrAppendFormat(&shown, "\\u%04x", static_cast<uint32_t>(character.code.value_or(0)));
    }
  }
  return shown;
}

size_t Columns(std::string_view text) {
  size_t columns = 0;
  while (!text.empty()) columns += TakeColumns(text);
  return columns;
}

std::string KeepStart(std::string_view text, size_t columns) {
  if (Columns(text) <= columns) return std::string(text);
  if (columns <= kEllipsis.size()) return std::string(kEllipsis.substr(0, columns));
  return absl::StrCat(Start(text, columns - kEllipsis.size()), kEllipsis);
}

std::string KeepEnd(std::string_view text, size_t columns) {
  size_t left = Columns(text);
  if (left <= columns) return std::string(text);
  if (columns <= kEllipsis.size()) return std::string(kEllipsis.substr(0, columns));
  while (left > columns - kEllipsis.size()) left -= TakeColumns(text);
  return absl::StrCat(kEllipsis, text);
}

std::vector<std::string> Wrap(std::string_view text, size_t columns) {
  columns = std::max<size_t>(columns, 2);  // The widest character must fit.
  std::vector<std::string> lines;
  size_t used = 0;
  for (std::string_view word : Words(text)) {
    if (const size_t joined = used + 1 + Columns(word); !lines.empty() && joined <= columns) {
      absl::StrAppend(&lines.back(), " ", word);
      used = joined;
      continue;
    }
    while (!word.empty()) word.remove_prefix(lines.emplace_back(Start(word, columns)).size());
    used = Columns(lines.back());
  }
  return lines;
}

std::string Paragraph(std::string_view text, size_t indent, const TextOptions& options,
                      Style style) {
  std::string paragraph;
  for (const std::string& line :
       Wrap(Printable(text), options.width - std::min(indent, options.width))) {
    absl::StrAppend(&paragraph, std::string(indent, ' '), Styled(line, style, options), "\n");
  }
  return paragraph;
}

std::string Heading(std::string_view text, const TextOptions& options) {
  return "\n" + Paragraph(text, 0, options, Style::kBold);
}

std::string Grouped(uint64_t number) {
  std::string digits = absl::StrCat(number);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string Count(uint64_t number, std::string_view noun) {
  return absl::StrCat(Grouped(number), " ", noun, number == 1 ? "" : "s");
}

std::string Percent(uint64_t part, uint64_t whole) {
  return absl::StrFormat("%.0f%%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

}  // namespace glassheap
