#include "tools/readers/load.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "allocator/base/status_macros.h"
#include "allocator/render/dump.h"
#include "allocator/snapshot/dump_schema.h"
#include "allocator/trace/recording.h"
#include "tools/readers/dump/dump_reader.h"
#include "tools/readers/input/encoding.h"
#include "tools/readers/input/reading.h"

namespace glassheap {
namespace {

constexpr size_t kSample = 64 * kKiB;
constexpr uint64_t kLargestFile = 4 * kGiB;

absl::Status NotASnapshot(std::string_view start) {
  std::string_view hint;
  if (start.starts_with("op,") || start.starts_with("op;") || start.starts_with(kRecordingName)) {
    hint = "; for a trace, use `glassheap replay`";
  } else if (absl::StrContains(start, "out of memory")) {
    hint = "; for a log, use `glassheap explain`";
  }
  return absl::InvalidArgumentError(
      absl::StrCat("is neither a Glassheap dump nor a PyTorch memory snapshot", hint));
}

// A dump starts with its mark, unless a tool has sorted its keys. It then starts with another one.
bool MayBeDump(std::string_view start) {
  if (absl::StrContains(start, kDumpMark)) return true;
  const std::string_view rest = absl::StripLeadingAsciiWhitespace(start.substr(1));
  const auto is_first = [&](std::string_view key) {
    return rest.starts_with(absl::StrCat("\"", key, "\""));
  };
  bool known = is_first("format") || is_first("frames");
  const Snapshot any;
  Members(any, [&](std::string_view key, auto&&...) { known = known || is_first(key); });
  return known;
}

absl::Status ForeignJson(std::string_view start) {
  const bool profile = absl::StrContains(start, "\"traceEvents\"");
  return absl::InvalidArgumentError(
      absl::StrCat("it is JSON, but not a Glassheap dump",
                   profile ? ": it is a profiler's trace. For memory, record a snapshot with "
                             "torch.cuda.memory._record_memory_history() and _dump_snapshot()"
                           : ""));
}

absl::StatusOr<LoadedFile> Read(Input input) {
  if (LooksLikePickle(input.Peek(kSample))) return ReadPyTorchSnapshot(input);
  Input text = DecodeText(std::move(input));
  const std::string_view start = absl::StripLeadingAsciiWhitespace(text.Peek(kSample));
  GLASSHEAP_TRY(text.status());
  if (start.empty()) return absl::InvalidArgumentError("is empty");
  if (!start.starts_with('{')) return NotASnapshot(start);
  // Parsing takes ten times a file's size in memory. A small file is parsed for the better message.
  const bool large = text.Peek(kSample).size() >= kSample;
  if (large && !MayBeDump(start)) return ForeignJson(start);
  GLASSHEAP_ASSIGN(const std::string json, text.ReadAll());
  const bool profile = json.size() < kSample && absl::StrContains(json, "\"traceEvents\"");
  if ((large || profile) && !absl::StrContains(json, kDumpMark)) return ForeignJson(json);
  GLASSHEAP_ASSIGN(Snapshot snapshot, ParseDump(json));
  return LoadedFile{.snapshot = std::move(snapshot)};
}

bool IsSnapshotName(std::string_view name) {
  if (name.starts_with('.')) return false;
  name = absl::StripSuffix(absl::StripSuffix(name, ".gz"), ".xz");
  return name.ends_with(kDumpSuffix) || name.ends_with(".pickle") || name.ends_with(".pkl");
}

}  // namespace

absl::StatusOr<LoadedFile> LoadSnapshot(const std::string& path) {
  return ReadWithProgress(path, kLargestFile, Read);
}

absl::StatusOr<std::vector<std::string>> SnapshotsAt(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return std::vector{path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    if (IsSnapshotName(entry.path().filename().native())) files.push_back(entry.path());
  }
  if (error) return absl::InvalidArgumentError("cannot be listed: " + error.message());
  if (files.empty()) return absl::NotFoundError("is a folder with no dump or snapshot in it");
  std::ranges::sort(files);
  return files;
}

}  // namespace glassheap
