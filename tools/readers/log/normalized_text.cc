#include "tools/readers/log/normalized_text.h"

#include <array>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "allocator/base/sizes.h"

namespace glassheap {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kSeparators = ".,";
constexpr std::string_view kNumberCharacters = "0123456789.,";
constexpr size_t kNone = std::string_view::npos;

constexpr std::array<char, 256> kNormalized = [] {
  std::array<char, 256> table = {};
  for (const char c : std::string_view("0123456789.,;:")) table[static_cast<size_t>(c)] = c;
  for (size_t i = 0; i < 26; ++i) table['a' + i] = table['A' + i] = static_cast<char>('a' + i);
  return table;
}();

struct Unit {
  std::string_view name;
  uint64_t bytes;
};
constexpr std::array kUnits = {Unit{"bytes", 1},  Unit{"kib", kKiB}, Unit{"mib", kMiB},
                               Unit{"gib", kGiB}, Unit{"tib", kTiB}, Unit{"kb", kKiB},
                               Unit{"mb", kMiB},  Unit{"gb", kGiB}};

// Reads from the right, because on the left a sentence's full stop or the GPU's number may touch
// the figure. PyTorch prints two decimals, so three digits after a separator are a locale's group.
std::optional<uint64_t> Scale(std::string_view number, uint64_t unit) {
  double value = 0;
  double place = 1;
  for (bool last_group = true; !number.empty(); last_group = false) {
    const size_t start = number.find_last_not_of(kDigits) + 1;
    const std::string_view group = number.substr(start);
    if (group.empty() && last_group) return std::nullopt;
    const double earlier_place = place;
    for (size_t i = group.size(); i-- > 0; place *= 10) value += (group[i] - '0') * place;
    if (start < 2 || kSeparators.find(number[start - 1]) == kNone ||
        !absl::ascii_isdigit(number[start - 2])) {
      break;
    }
    if (last_group && group.size() < 3 && unit > 1) {
      value /= place;
      place = earlier_place;
    } else if (group.size() != 3) {
      break;
    }
    number = number.substr(0, start - 1);
  }
  constexpr double kUnknown = 0x1p62;
  const double bytes = value * static_cast<double>(unit);
  if (number.empty() || !(bytes < kUnknown)) return std::nullopt;
  return static_cast<uint64_t>(bytes);
}

std::optional<std::string_view> After(std::string_view text, std::string_view words) {
  const size_t at = FindWords(text, words);
  if (at == kNone) return std::nullopt;
  return text.substr(at + words.size());
}

}  // namespace

void AppendNormalized(std::string_view text, std::string& normalized) {
  size_t size = normalized.size();
  normalized.resize(size + text.size());
  char* const out = normalized.data();
  bool escaped = false;  // JSON and Python's repr spell a line end as \n.
  for (const char c : text) {
    const char kept = kNormalized[static_cast<uint8_t>(c)];
    out[size] = kept;
    size += kept != 0 && !(escaped && (c == 'n' || c == 'r' || c == 't')) ? 1 : 0;
    escaped = c == '\\';
  }
  normalized.resize(size);
}

size_t FindWords(std::string_view text, std::string_view words, size_t from) {
  if (from >= text.size()) return kNone;
  const void* found = memmem(text.data() + from, text.size() - from, words.data(), words.size());
  return found == nullptr ? kNone
                          : static_cast<size_t>(static_cast<const char*>(found) - text.data());
}

std::optional<uint64_t> SizeAfter(std::string_view text, std::string_view words) {
  // A colon that wrapping moves to the start of a line can pass for a logger's prefix.
  text = absl::StripPrefix(After(text, words).value_or(""), ":");
  const std::string_view number = text.substr(0, text.find_first_not_of(kNumberCharacters));
  for (const Unit& unit : kUnits) {
    if (text.substr(number.size()).starts_with(unit.name)) return Scale(number, unit.bytes);
  }
  return std::nullopt;
}

std::optional<uint64_t> SizeBefore(std::string_view text, std::string_view words) {
  for (size_t at = FindWords(text, words); at != kNone; at = FindWords(text, words, at + 1)) {
    for (const Unit& unit : kUnits) {
      if (!text.substr(0, at).ends_with(unit.name)) continue;
      return Scale(text.substr(0, at - unit.name.size()), unit.bytes);
    }
  }
  return std::nullopt;
}

std::optional<uint64_t> NumberAfter(std::string_view text, std::string_view words) {
  text = After(text, words).value_or("");
  uint64_t number = 0;
  if (!absl::SimpleAtoi(text.substr(0, text.find_first_not_of(kDigits)), &number)) {
    return std::nullopt;
  }
  return number;
}

}  // namespace glassheap
