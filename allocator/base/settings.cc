#include "allocator/base/settings.h"

#include <array>
#include <bit>
#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "allocator/base/status_macros.h"

namespace glassheap {
namespace {

bool ReadSwitch(std::string_view value, bool& result) {
  const std::string word = absl::AsciiStrToLower(value);
  if (word != "on" && word != "off") return absl::SimpleAtob(word, &result);
  result = word == "on";
  return true;
}

bool ReadBacking(std::string_view value, Settings& settings) {
  settings.backing = value == "segments" ? Backing::kSegments : Backing::kPages;
  return value == "segments" || value == "pages";
}

bool ReadPageSize(std::string_view value, Settings& settings) {
  settings.page_size = ParseSize(value).value_or(0);
  return std::has_single_bit(settings.page_size) && settings.page_size >= 2 * kMiB &&
         settings.page_size <= 64 * kMiB;
}

bool ReadBackendName(std::string_view value, Settings& settings) {
  settings.backend_name = value;
  return value == "glassheap" || value == "native";
}

bool ReadHolderSeconds(std::string_view value, Settings& settings) {
  return absl::SimpleAtod(value, &settings.holder_seconds) && settings.holder_seconds >= 0 &&
         settings.holder_seconds <= 3600;
}

bool ReadOut(std::string_view value, Settings& settings) {
  settings.out = value;
  return !value.empty();
}

bool ReadMetrics(std::string_view value, Settings& settings) {
  settings.metrics = value;
  return !value.empty();
}

bool ReadSpill(std::string_view value, Settings& settings) {
  const absl::StatusOr<uint64_t> bytes = ParseSize(value);
  settings.spill = bytes.value_or(0);
  // A bare 8 is more likely to lack its unit than to mean 8 bytes.
  return bytes.ok() && (*bytes == 0 || *bytes >= kMiB) && *bytes <= 32 * kTiB;
}

bool ReadIntended(std::string_view value, Settings& settings) {
  const size_t colon = value.rfind(':');
  uint32_t line = 0;
  settings.intended.emplace_back(value);
  return colon != std::string_view::npos && colon > 0 &&
         absl::SimpleAtoi(value.substr(colon + 1), &line) && line > 0;
}

bool ReadDumpSignal(std::string_view value, Settings& settings) {
  const std::string word = absl::AsciiStrToUpper(value);
  const std::string_view name = absl::StripPrefix(word, "SIG");
  settings.dump_signal = 0;
  if (name == "USR1") settings.dump_signal = SIGUSR1;
  if (name == "USR2") settings.dump_signal = SIGUSR2;
  return settings.dump_signal != 0 || name == "NONE";
}

struct Key {
  std::string_view name;
  std::string_view takes;
  bool (*read)(std::string_view value, Settings& settings);
};

template <bool Settings::*kField>
constexpr Key Switch(std::string_view name) {
  return {name, "1 or 0", [](std::string_view value, Settings& settings) {
            return ReadSwitch(value, settings.*kField);
          }};
}

template <std::vector<std::string> Settings::*kField>
constexpr Key Paths(std::string_view name) {
  return {name, "a file or a folder", [](std::string_view value, Settings& settings) {
            return !(settings.*kField).emplace_back(value).empty();
          }};
}

constexpr std::array kKeys = {
    Key{"backend_name", "glassheap or native", ReadBackendName},
    Key{"backing", "pages or segments", ReadBacking},
    Switch<&Settings::check>("check"),
    Switch<&Settings::collect>("collect"),
    Switch<&Settings::cupti>("cupti"),
    Key{"dump_signal", "USR1, USR2 or none", ReadDumpSignal},
    Key{"holder_seconds", "a number from 0 to 3600", ReadHolderSeconds},
    Key{"intended", "a file and line, such as train.py:41", ReadIntended},
    Paths<&Settings::library_code>("library_code"),
    Key{"metrics", "a file", ReadMetrics},
    Key{"out", "a folder", ReadOut},
    Key{"page_size", "a power of two from 2MiB to 64MiB", ReadPageSize},
    Switch<&Settings::sites>("sites"),
    Key{"spill", "0, or a size from 1MiB to 32TiB, such as 8GiB", ReadSpill},
    Paths<&Settings::user_code>("user_code"),
    Switch<&Settings::warn>("warn"),
    Switch<&Settings::watch>("watch"),
};

absl::Status Apply(std::string_view item, Settings& settings) {
  const std::string shown =
      absl::StrCat("bad setting '", absl::CHexEscape(item), "' in GLASSHEAP: ");
  const size_t equals = item.find('=');
  if (equals == std::string_view::npos) {
    return absl::InvalidArgumentError(absl::StrCat(shown, "write key=value,key=value"));
  }
  const std::string_view name = absl::StripAsciiWhitespace(item.substr(0, equals));
  for (const Key& key : kKeys) {
    if (key.name != name) continue;
    if (key.read(absl::StripAsciiWhitespace(item.substr(equals + 1)), settings)) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(absl::StrCat(shown, name, " takes ", key.takes));
  }
  const auto append_name = [](std::string* out, const Key& key) { out->append(key.name); };
  return absl::InvalidArgumentError(
      absl::StrCat(shown, "the keys are ", absl::StrJoin(kKeys, ", ", append_name)));
}

}  // namespace

absl::StatusOr<Settings> ParseSettings(std::string_view text) {
  Settings settings;
  for (const std::string_view item : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    GLASSHEAP_TRY(Apply(absl::StripAsciiWhitespace(item), settings));
  }
  return settings;
}

}  // namespace glassheap
