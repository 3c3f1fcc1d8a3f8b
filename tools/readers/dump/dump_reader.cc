#include "tools/readers/dump/dump_reader.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "allocator/base/sizes.h"
#include "allocator/base/status_macros.h"
#include "allocator/io/utf8.h"
#include "allocator/render/dump.h"
#include "allocator/render/holding_words.h"
#include "allocator/snapshot/dump_schema.h"
#include "tools/readers/dump/validate.h"

namespace glassheap {
namespace {

using Json = nlohmann::json;

constexpr int kMaxNesting = 32;  // A dump has 8 levels.
// Frames are shared in the file and not in memory, so a small file could ask for any amount.
constexpr uint64_t kFrameBytesAlways = 256 * kMiB;
constexpr uint64_t kFrameBytesPerFileByte = 64;

std::string RestoreStrayBytes(std::string_view text) {
  std::string restored;
  while (!text.empty()) {
    const Character character = TakeCharacter(text);
    const char32_t code = character.code.value_or(0);
    if (StandsForByte(code)) {
      restored += static_cast<char>(code - kStrayByteBase);
    } else {
      restored += character.bytes;
    }
  }
  return restored;
}

class DumpReader {
 public:
  explicit DumpReader(uint64_t file_bytes)
      : frame_bytes_left_(kFrameBytesAlways + kFrameBytesPerFileByte * file_bytes) {}

  // Throws std::invalid_argument.
  Snapshot Document(const Json& root) {
    for (const Json& frame : Items(Member(root, "frames"))) {
      ReadMembers(frame, frames_.emplace_back());
    }
    Snapshot snapshot;
    ReadMembers(root, snapshot);
    return snapshot;
  }

 private:
  void Require(bool condition, std::string_view fault) const {
    if (!condition) throw std::invalid_argument(absl::StrCat("'", key_, "' ", fault));
  }

  const Json& Member(const Json& object, std::string_view key) {
    Require(object.is_object(), "is not an object");
    key_ = key;
    const auto found = object.find(key);
    Require(found != object.end(), "is missing");
    return *found;
  }

  const Json::array_t& Items(const Json& json) const {
    Require(json.is_array(), "is not an array");
    return json.get_ref<const Json::array_t&>();
  }

  void ReadMembers(const Json& json, auto& record) {
    const std::string_view outer = key_;
    Members(record, [&](std::string_view key, auto& value, bool added_later = false) {
      if (!added_later || json.contains(key)) this->Read(Member(json, key), value);
    });
    key_ = outer;
  }

  template <typename T>
  void Read(const Json& json, T& value) {
    if constexpr (std::is_enum_v<T>) {
      std::string name;
      Read(json, name);
      const auto names = Names(value);
      const auto found = std::ranges::find(names, name);
      Require(found != names.end(), "has an unknown value");
      value = static_cast<T>(found - names.begin());
    } else if constexpr (std::is_same_v<T, std::string>) {
      Require(json.is_string(), "is not a string");
      value = RestoreStrayBytes(json.get_ref<const std::string&>());
    } else if constexpr (std::is_same_v<T, bool>) {
      Require(json.is_boolean(), "is not true or false");
      value = json.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
      Require(json.is_number_integer(), "is not a whole number");
      Require(json.is_number_unsigned() ? std::in_range<T>(json.get<uint64_t>())
                                        : std::in_range<T>(json.get<int64_t>()),
              "is out of range");
      value = json.get<T>();
    } else {
      ReadMembers(json, value);
    }
  }

  template <typename T>
  void Read(const Json& json, std::vector<T>& items) {
    for (const Json& item : Items(json)) Read(item, items.emplace_back());
  }

  template <typename T>
  void Read(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) Read(json, value.emplace());
  }

  void Read(const Json& json, Holder& holder) {
    std::string text;
    Read(json, text);
    holder = ParseHolder(text);
  }

  void Read(const Json& json, PoolId& pool) {
    Require(Items(json).size() == 2, "is not a pair");
    Read(json[0], pool.first);
    Read(json[1], pool.second);
  }

  void Read(const Json& json, BlockRecord& block) {
    Require(Items(json).size() >= 5, "has an entry with fewer than five numbers");
    uint32_t state = 0;
    Read(json[0], block.size);
    Read(json[1], block.requested);
    Read(json[2], block.site);
    Read(json[3], block.step);
    Read(json[4], state);
    Require(state <= static_cast<uint32_t>(BlockState::kCached), "has an unknown state");
    block.state = static_cast<BlockState>(state);
  }

  void Read(const Json& json, BlockLife& block) {
    Require(Items(json).size() >= 11, "has an entry with fewer than eleven numbers");
    uint32_t phase = 0;
    size_t index = 0;
    const auto read_each = [&](auto&... numbers) { (this->Read(json[index++], numbers), ...); };
    read_each(block.address, block.size, block.born, block.died, block.site, block.step,
              block.label.module, block.label.op, phase, block.seen, block.label.tag);
    Require(phase < Names(Phase()).size(), "has an unknown phase");
    block.label.phase = static_cast<Phase>(phase);
  }

  void Read(const Json& json, SegmentRecord& segment) {
    ReadMembers(json, segment);
    Address next = segment.address;
    for (BlockRecord& block : segment.blocks)
      block.address = std::exchange(next, next + block.size);
  }

  void Read(const Json& json, Frame& frame) {
    size_t index = 0;
    Read(json, index);
    Require(index < frames_.size(), "refers to a frame that is not listed");
    frame = frames_[index];
    const uint64_t bytes = sizeof frame + frame.file.size() + frame.function.size();
    Require(bytes <= frame_bytes_left_, "would take far more memory than any real stacks");
    frame_bytes_left_ -= bytes;
  }

  std::string_view key_;
  std::vector<Frame> frames_;
  uint64_t frame_bytes_left_;
};

// Looks at brackets alone, which is much quicker than building the tree.
struct Outline {
  bool too_deep = false;
  bool unclosed = false;
};

Outline OutlineOf(std::string_view text) {
  int64_t depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxNesting; ++i) {
    const char byte = text[i];
    if (byte == '"') quoted = !quoted;
    if (quoted && byte == '\\') ++i;
    if (!quoted && (byte == '[' || byte == '{')) ++depth;
    if (!quoted && (byte == ']' || byte == '}')) --depth;
  }
  return {.too_deep = depth > kMaxNesting, .unclosed = depth > 0};
}

absl::Status Damaged(std::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat("the dump is damaged: ", why));
}

absl::Status CheckFormat(const Json& root) {
  const auto type = root.find("type");
  const auto format = root.find("format");
  const bool marked =
      type != root.end() && type->is_string() && type->get_ref<const std::string&>() == kDumpMark;
  if (!marked) {
    return absl::InvalidArgumentError(format != root.end() && root.contains("devices")
                                          ? "it is a report made from a dump, not the dump itself"
                                          : "it is JSON, but not a Glassheap dump");
  }
  if (format == root.end() || !format->is_number_unsigned() || format->get<uint64_t>() == 0) {
    return Damaged("it has no format number");
  }
  if (format->get<uint64_t>() > kDumpFormat) {
    return absl::InvalidArgumentError(
        absl::StrCat("the dump has the newer format ", format->get<uint64_t>(),
                     ", and this Glassheap reads format ", kDumpFormat, "; update Glassheap"));
  }
  return absl::OkStatus();
}

PathStep ParseStep(std::string_view text) {
  using enum PathStep::Kind;
  for (const auto kind : {kAnd, kScope, kUnnamed, kAttribute, kKey, kAnyItem, kOtherItem}) {
    const auto [before, after] = PunctuationOf(kind);
    if (!text.starts_with(before) || !text.substr(before.size()).ends_with(after)) continue;
    std::string name(text.substr(before.size(), text.size() - before.size() - after.size()));
    return {kind == kOtherItem && absl::ascii_isdigit(name[0]) ? kIndex : kind, std::move(name)};
  }
  return {kVariable, std::string(text)};
}

}  // namespace

// A key or a function's name may hold any of the characters that begin a step.
Holder ParseHolder(std::string_view text) {
  Holder holder;
  size_t begin = 0;
  const auto end_step = [&](size_t end) {
    if (end > begin) holder.push_back(ParseStep(text.substr(begin, end - begin)));
    begin = end;
  };
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (depth == 0 && (rest[0] == '.' || rest[0] == '[' || rest.starts_with(", "))) end_step(i);
    if (depth == 0 && rest.starts_with(", ")) end_step(i + 2);
    if (rest[0] == '<') ++depth;
    if (rest[0] == '>' && depth > 0) --depth;
    if (rest.starts_with("['")) i = std::min(text.find("']", i + 2), text.size());
  }
  end_step(text.size());
  return holder;
}

absl::StatusOr<Snapshot> ParseDump(std::string_view text) {
  const std::string_view body = absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF"));
  if (body.empty()) return absl::InvalidArgumentError("the file is empty");
  if (!body.starts_with('{')) return absl::InvalidArgumentError("it is not a Glassheap dump");
  const Outline outline = OutlineOf(body);
  if (outline.too_deep) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is nested more than ", kMaxNesting, " deep, which no dump is"));
  }
  if (outline.unclosed) {
    return absl::InvalidArgumentError(
        absl::StrCat("the file is cut short: it ends unfinished after ", text.size(), " bytes"));
  }
  try {
    const Json root = Json::parse(body);
    GLASSHEAP_TRY(CheckFormat(root));
    Snapshot snapshot = DumpReader(body.size()).Document(root);
    if (const absl::Status status = Validate(snapshot); !status.ok()) {
      return Damaged(status.message());
    }
    return snapshot;
  } catch (const Json::parse_error& error) {
    return absl::InvalidArgumentError(absl::StrCat("it is not valid JSON at byte ", error.byte));
  } catch (const Json::exception&) {
    return Damaged("a number is out of range");
  } catch (const std::invalid_argument& error) {
    return Damaged(error.what());
  }
}

}  // namespace glassheap
