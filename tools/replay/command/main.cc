// `glassheap replay`: its arguments and its help.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/base/status_macros.h"
#include "tools/console/console.h"
#include "tools/readers/input/reading.h"
#include "tools/readers/trace/read_trace.h"
#include "tools/replay/capacity.h"
#include "tools/replay/command/replay.h"
#include "tools/replay/command/replay_output.h"

namespace glassheap {
namespace {

struct ReplayOptions {
  std::string file;
  RunnerOptions runner;
  std::optional<uint64_t> capacity;
  std::optional<int> device;
  bool search = false;
  bool json = false;
};

uint64_t Capacity(const std::string& text) {
  const absl::StatusOr<uint64_t> bytes = ParseSize(text);
  if (!bytes.ok()) throw CLI::ValidationError("--capacity", std::string(bytes.status().message()));
  if (*bytes > 0 && *bytes <= kLargestCapacity) return *bytes;
  throw CLI::ValidationError("--capacity",
                             "must be more than 0 and at most " + FormatSize(kLargestCapacity));
}

void AddOptions(CLI::App& app, ReplayOptions& options) {
  app.get_formatter()->column_width(24);
  app.add_option("TRACE", options.file,
                 "From `glassheap run --record`, a PyTorch snapshot\nwith history, or CSV")
      ->required()
      ->option_text(" ");
  app.add_option("--allocator", options.runner.allocator,
                 "glassheap (default), or PyTorch's own: native,\nexpandable or cudaMallocAsync")
      ->check(CLI::IsMember({"glassheap", "native", "expandable", "cudaMallocAsync"}))
      ->option_text("NAME");
  app.add_option_function<std::string>(
         "--capacity", [&](const std::string& text) { options.capacity = Capacity(text); },
         "The device's size (default: far more than is needed)")
      ->option_text("SIZE");
  app.add_flag("--find-capacity", options.search, "Search for the smallest capacity that fits");
  app.add_option_function<std::string>(
         "--sites", [&](const std::string& text) { options.runner.sites = text == "on"; },
         "Whether Glassheap captures stacks (default: on)")
      ->check(CLI::IsMember({"on", "off"}))
      ->option_text("on|off");
  app.add_option("--device", options.device, "Which of the trace's devices (default: the fullest)")
      ->option_text("N");
  app.add_flag("--gpu", options.runner.gpu, "Use a real GPU instead of the simulated device");
  app.add_flag("--json", options.json, "Print JSON");
  app.footer(R"(Exits with status 0 whether or not the trace fits: see "completed" in --json.

Examples:
  glassheap run --record train.trace -- python train.py
  glassheap replay train.trace --capacity 24GiB
  glassheap replay snapshot.pickle --allocator native --find-capacity)");
}

absl::StatusOr<std::string> Answer(const ReplayOptions& options, const Trace& trace,
                                   const DeviceTrace& device) {
  GLASSHEAP_ASSIGN(const TrialRunner runner, TrialRunner::Load(options.runner));
  const auto replay = options.search ? ReplayAtSmallestCapacity : Replay;
  GLASSHEAP_ASSIGN(const TrialResult trial, replay(runner, device, options.capacity));
  const ReplayResult result = {trace,          device, options.runner.allocator, runner.simulated(),
                               options.search, trial};
  return options.json ? ReplayJson(result) : ReplayText(result, TextOptionsFor(STDOUT_FILENO));
}

void SuggestSearch(const ReplayOptions& options) {
  std::vector<std::string> words = {"replay", options.file, "--allocator",
                                    options.runner.allocator};
  if (options.device) words.insert(words.end(), {"--device", absl::StrCat(*options.device)});
  if (options.runner.gpu) words.emplace_back("--gpu");
  words.emplace_back("--find-capacity");
  SuggestNext(words);
}

int Main(int argc, char** argv) {
  CLI::App app("Run a recorded trace through an allocator", "glassheap replay");
  ReplayOptions options;
  AddOptions(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    return Fail(absl::StrCat(error.what(), " (see `glassheap replay --help`)"), kExitUsage);
  }
  const absl::StatusOr<Trace> trace = ReadWithProgress(options.file, kLargestTraceFile, ReadTrace);
  if (!trace.ok()) return FailOnFile(options.file, trace.status());
  const absl::StatusOr<const DeviceTrace*> device = ChooseDevice(*trace, options.device);
  if (!device.ok()) return FailOnFile(options.file, device.status());
  const absl::StatusOr<std::string> answer = Answer(options, *trace, **device);
  if (!answer.ok()) return Fail(answer.status().message());
  const int status = Print(*answer);
  if (!options.json && !options.search) SuggestSearch(options);
  return status;
}

}  // namespace
}  // namespace glassheap

int main(int argc, char** argv) {
  try {
    return glassheap::Main(argc, argv);
  } catch (const std::bad_alloc&) {
    glassheap::PrintError("this machine has too little memory for that trace");
  } catch (const std::exception& error) {
    glassheap::PrintError(error.what());
  }
  return glassheap::kExitFailure;
}
