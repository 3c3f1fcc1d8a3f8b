#include "hooks/holders/search.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/sizes.h"
#include "hooks/holders/rules/rules.h"
#include "hooks/holders/torch/cached_casts.h"
#include "hooks/holders/torch/cleared_workspaces.h"
#include "hooks/holders/torch/engine.h"
#include "hooks/holders/torch/release.h"
#include "hooks/holders/torch/scanner.h"
#include "hooks/holders/torch/tracker.h"
#include "hooks/holders/torch/versions.h"
#include "hooks/process/notice.h"

namespace glassheap {
namespace {

// References followed. With judging what they show, this takes about a second on an idle host.
constexpr double kWorkPerSecond = 8e6;
constexpr uint64_t kLeastWork = 50'000;
// Waiting is the one thing that goes by the clock: the GIL's holder may be waiting for the caller.
constexpr double kShareForWaiting = 0.6;
// Each other thread that wants the GIL may have it for 5 ms first.
constexpr double kLeastWaitForGil = 0.1;
constexpr int kMostWaitsForGil = 50;

Clock::time_point After(double seconds) {
  const std::chrono::duration<double> span(seconds);
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(span);
}

using BytesBySite = absl::flat_hash_map<SiteId, uint64_t>;

// What a search of Python's whole heap left unexplained belongs to C++ code or to the interpreter's
// stack. It is no reason to search it all again when a program runs into OOM after OOM.
// Guarded by the GIL.
BytesBySite& UnexplainedBefore() {
  static auto& unexplained = *new BytesBySite;
  return unexplained;
}

BytesBySite Unexplained(const ScanResult& scan) {
  BytesBySite bytes;
  for (const ScannedBlock& block : scan.blocks) {
    if (block.role == Role::kWorkspaces) continue;
    if (block.storage == kNoVertex || scan.paths.kept_by(block.storage) == KeptBy::kUnseen) {
      bytes[block.record->site] += block.record->size;
    }
  }
  return bytes;
}

void RememberWholeSearch(const ScanResult& scan) {
  for (const auto& [site, bytes] : Unexplained(scan)) {
    uint64_t& known = UnexplainedBefore()[site];
    known = std::max(known, bytes);
  }
}

// At an OOM, if a hundredth of what is live has no holder yet. Otherwise, if anything has none.
bool NeedsDeeperSearch(const ScanResult& scan, bool out_of_memory) {
  uint64_t unexplained = 0;
  for (const auto& [site, bytes] : Unexplained(scan)) {
    if (!out_of_memory || bytes > UnexplainedBefore()[site] * 3 / 2) unexplained += bytes;
  }
  return unexplained > (out_of_memory ? scan.live_bytes / 100 : 0);
}

// Made on the thread that asks; the search itself may run on another.
class Search {
 public:
  Search(const Snapshot& snapshot, double seconds)
      : snapshot_(snapshot), seconds_(seconds), now_(CallerStateOf(snapshot)) {}

  Holdings Run() && {
    result_.python = AttachedPython() != nullptr;
    PythonRuntime* interpreter = RunningPython();
    if (const std::string unknown = UnknownVersion(); !unknown.empty()) {
      result_.left_out = absl::StrCat("holders were not searched for, because this Glassheap does ",
                                      "not know the internals of ", unknown);
    } else if (!result_.python) {
      SearchGraphs();
    } else if (interpreter == nullptr || seconds_ <= 0) {
      GiveUp(interpreter == nullptr ? "Python was not running" : "there was no time for it");
    } else if (!SearchUnderGil(*interpreter)) {
      GiveUp("another thread kept the GIL");
    }
    return std::move(result_);
  }

 private:
  // Threads often run out together. Another one's search will let go of the GIL, however long that
  // takes on a busy host, so the wait begins anew.
  bool SearchUnderGil(PythonRuntime& interpreter) {
    static std::atomic<uint64_t> begun = 0;
    static std::atomic<uint64_t> ended = 0;
    const auto search = [&] {
      ++begun;
      const absl::Cleanup end = [] { ++ended; };
      return SearchObjects(interpreter);
    };
    const double timeout = std::max(seconds_ * kShareForWaiting, kLeastWaitForGil);
    for (int wait = 0; wait < kMostWaitsForGil; ++wait) {
      const uint64_t ended_before = ended;
      if (interpreter.WithGil(search, After(timeout))) return true;
      if (begun == ended_before) break;
    }
    return false;
  }

  void GiveUp(std::string_view why) {
    const ReferenceGraph nothing;
    result_.roles = ListRoles(ScanResult(nothing, snapshot_, workspaces_));
    result_.left_out = absl::StrCat("Python's objects were not searched: ", why);
  }

  void SearchGraphs() {
    Scanner scanner(nullptr, executing_, work_);
    scanner.AddTracked();
    scanner.AddCachedCasts();
    if (!scanner.Run(Tier::kEverything)) NoteTimeLimit(scanner, "autograd graphs");
    ApplyRules(ScanResult(scanner.graph(), snapshot_, workspaces_), nullptr);
  }

  RetainedReferences SearchObjects(PythonRuntime& interpreter) {
    Scanner scanner(&interpreter, executing_, work_);
    scanner.AddCachedCasts();
    std::optional<ScanResult> scan;
    for (const Tier tier : {Tier::kYoung, Tier::kLarge, Tier::kEverything}) {
      const size_t known = scanner.graph().references.size() + scanner.graph().vertices.size();
      const bool finished = scanner.Run(tier);
      if (!scan || scanner.graph().references.size() + scanner.graph().vertices.size() > known) {
        scan.emplace(scanner.graph(), snapshot_, workspaces_);
      }
      if (!finished) {
        NoteTimeLimit(scanner, tier == Tier::kEverything
                                   ? "libraries' variables and old garbage"
                                   : "large containers, libraries' variables and old garbage");
        break;
      }
      if (tier == Tier::kEverything) RememberWholeSearch(*scan);
      if (!NeedsDeeperSearch(*scan, now_.out_of_memory)) break;
    }
    ApplyRules(*scan, scanner.objects());
    return scanner.retained();
  }

  void NoteTimeLimit(const Scanner& scanner, const char* rest) {
    result_.left_out = absl::StrFormat(
        "the search for holders had done the work of its time limit, %.3g s, after %d objects, and "
        "left out part of the %s",
        seconds_, scanner.graph().vertices.size(), rest);
  }

  void ApplyRules(const ScanResult& scan, ObjectHeap* objects) {
    const Names names(scan, objects);
    RuleContext context{scan, names, objects};
    AddGarbage(context);
    AddExceptions(context);
    AddOrdinary(AddLingering(FindLingering(scan, now_, objects), context), context);
    MarkUnneeded(now_.out_of_memory, context);
    result_.held = std::move(context.held);
    result_.roles = ListRoles(scan);
    result_.tensors = ListTensors(scan);
  }

  const Snapshot& snapshot_;
  const double seconds_;
  const CallerState now_;
  const uint64_t work_ = std::max(static_cast<uint64_t>(seconds_ * kWorkPerSecond), kLeastWork);
  torch::autograd::Node* const executing_ = ExecutingNode();
  const std::vector<Address> workspaces_ = Workspaces();
  Holdings result_;
};

}  // namespace

void StartHoldings(const Settings& settings) {
  ObserveBackwardPasses();
  if (settings.holder_seconds > 0) WatchCachedCasts();
  if (settings.sites) WatchClearedWorkspaces();
  if (AttachedPython() != nullptr || settings.holder_seconds <= 0) return;
  StartTracking();
  ObserveCatches();
}

Holdings FindHoldings(const Snapshot& snapshot, double seconds) noexcept {
  try {
    return Search(snapshot, seconds).Run();
  } catch (const std::exception& error) {
    return {.left_out = absl::StrCat("the search for holders failed: ", error.what())};
  }
}

std::vector<Address> Workspaces() {
  return TorchIsKnown() ? WorkspaceAddresses() : std::vector<Address>();
}

bool CollectGarbageInOperator() noexcept {
  // A finalizer may run out of memory in its turn.
  static std::atomic<bool> collecting = false;
  PythonRuntime* interpreter = RunningPython();
  if (interpreter == nullptr || collecting.exchange(true)) return false;
  const absl::Cleanup done = [] { collecting = false; };
  try {
    const uint64_t before = LiveBytes();
    interpreter->Collect();
    const uint64_t after = LiveBytes();
    if (after >= before) return false;
    Notice("collect=1 rescued ", FormatSize(before - after), " that only garbage cycles kept");
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace glassheap
