#include "tools/readers/trace/fields.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "allocator/base/sizes.h"
#include "allocator/render/text.h"

namespace glassheap {
namespace {

constexpr std::array<std::string_view, 8> kGroupMarks = {",", ".",      " ",      "'",
                                                         "_", "\u00a0", "\u202f", "\u2019"};

std::optional<uint64_t> Digits(std::string_view text) {
  uint64_t value = 0;
  if (std::ranges::all_of(text, absl::ascii_isdigit) && absl::SimpleAtoi(text, &value)) {
    return value;
  }
  return std::nullopt;
}

std::optional<uint64_t> GroupedDigits(std::string_view text) {
  if (const std::optional<uint64_t> plain = Digits(text)) return plain;
  for (const std::string_view mark : kGroupMarks) {
    const std::vector<std::string_view> groups = absl::StrSplit(text, mark);
    if (groups.size() < 2 || groups[0].empty() || groups[0].size() > 3 || groups[0][0] == '0') {
      continue;
    }
    const auto rest = std::span(groups).subspan(1);
    if (!std::ranges::all_of(rest, [](auto group) { return group.size() == 3; })) continue;
    return Digits(absl::StrJoin(groups, ""));
  }
  return std::nullopt;
}

// A column with empty cells becomes floating point in a data frame.
std::optional<uint64_t> WithZeroFraction(std::string_view text, char separator) {
  const size_t mark = text.find_last_of(separator == ',' ? "." : ".,");
  if (mark == std::string_view::npos || text.find_first_not_of('0', mark + 1) != text.npos) {
    return std::nullopt;
  }
  const std::string_view whole = text.substr(0, mark);
  return whole.find(text[mark]) == whole.npos ? GroupedDigits(whole) : std::nullopt;
}

// "1.024E+03" spells out every digit. "1.05E+09" does not, and may have been rounded.
std::optional<uint64_t> WithExponent(std::string_view text) {
  const size_t letter = text.find_first_of("eE");
  if (letter == text.npos || letter < 2 || (text[1] != '.' && text[1] != ',')) return std::nullopt;
  const std::string_view decimals = text.substr(2, letter - 2);
  const std::optional<uint64_t> power = Digits(absl::StripPrefix(text.substr(letter + 1), "+"));
  if (!power || *power > decimals.size() || decimals.find_first_not_of('0', *power) != text.npos) {
    return std::nullopt;
  }
  return Digits(absl::StrCat(text.substr(0, 1), decimals.substr(0, *power)));
}

absl::Status BadSize(std::string_view text, std::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat("the size ", Quoted(text), " ", problem));
}

}  // namespace

absl::StatusOr<uint64_t> ParseBytes(std::string_view text, char separator) {
  if (const std::optional<uint64_t> plain = Digits(text)) return *plain;
  if (text.empty()) return absl::InvalidArgumentError("the size is missing");
  const std::optional<uint64_t> grouped = GroupedDigits(text);
  const std::optional<uint64_t> whole = WithZeroFraction(text, separator);
  if (grouped && whole) {
    return BadSize(text, absl::StrCat("may be ", *whole, " or ", *grouped, ": write plain digits"));
  }
  if (grouped) return *grouped;
  if (whole) return *whole;
  if (const std::optional<uint64_t> exact = WithExponent(text)) return *exact;
  if (absl::ascii_isalpha(text.back())) {
    if (const absl::StatusOr<uint64_t> with_unit = ParseSize(text); with_unit.ok()) {
      return with_unit;
    }
  } else if (text.find_first_of("eE") != text.npos && absl::ascii_isdigit(text.front())) {
    return BadSize(text, "has an exponent, so digits may be lost: save the column as integers");
  }
  return BadSize(text, "is not a whole number of bytes");
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 40;
  return absl::StrCat("\"", KeepStart(Printable(text.substr(0, 4 * kLongest)), kLongest), "\"");
}

absl::Status AtLine(uint64_t number, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat("line ", number, ": ", status.message())};
}

}  // namespace glassheap
