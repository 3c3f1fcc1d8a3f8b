#include "tools/doctor/run_checks.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/base/status_macros.h"
#include "tools/doctor/checks.h"
#include "tools/doctor/child.h"
#include "tools/doctor/cuda_calls.h"

namespace glassheap::doctor {
namespace {

constexpr std::chrono::seconds kTimeInAll(55);
constexpr std::chrono::seconds kTimeForOne(20);

using CheckFunction = std::string (*)(CheckRun&);

struct Check {
  std::string_view name;
  CheckFunction function;
  // What must pass with segments for them to be advised after a failure. Segments have no aliases
  // and never move, so for those checks it is enough that kernels run.
  CheckFunction with_segments;
  std::string_view beyond_simulation;
};

constexpr std::array<Check, 9> kChecks = {{
    {"kernels", CheckKernels, nullptr, "whether kernels run"},
    {"aliases", CheckAliases, CheckKernels, "whether a card's caches keep two addresses alike"},
    {"page_moves", CheckPageMoves, CheckKernels, "what running kernels see while pages move"},
    {"capture", CheckCapture, CheckCapture, "what a real driver allows during a capture"},
    {"sharing", CheckSharing, CheckSharing, "whether a real driver accepts the descriptors"},
    {"peers", CheckPeers, CheckPeers, "whether the links between real cards carry the data"},
    {"spill", CheckSpill, CheckSpill, "whether kernels can use host memory"},
    {"check", CheckGuards, CheckGuards, "whether a real kernel's stray writes are seen"},
    {"prices", MeasurePrices, CheckKernels, "how long a real driver takes"},
}};

// Sends the device's name as an outcome, and then the numbers. The process stays after that, since
// a driver that no process uses can take seconds to start again.
void DescribeMachine(const Channel& parent) {
  Machine machine;
  const auto describe = [&machine](CheckRun& /*run*/) {
    machine.devices = Must(TheDriver().DeviceCount());
    if (machine.devices == 0) throw Failure("the CUDA driver sees no device");
    machine.memory = Must(TheDriver().TotalMemory(0));
    CUdevice device = 0;
    std::array<char, 256> name = {};
    CU(cuDriverGetVersion, &machine.driver);
    CU(cuDeviceGet, &device, 0);
    CU(cuDeviceGetName, name.data(), name.size() - 1, device);
    return std::string(name.data());
  };
  parent.SendOutcome(Judge(describe, Backing::kSegments));
  parent.Send(machine.memory);
  parent.Send(machine.devices);
  parent.Send(machine.driver);
  pause();
}

Outcome AwaitOutcome(const Child& child, Clock::time_point deadline) {
  if (!child.channel().Await(std::min(deadline, Clock::now() + kTimeForOne))) {
    return {Verdict::kNotJudged, "it did not finish in time. Try again when the GPU is idle"};
  }
  try {
    return child.channel().ReceiveOutcome();
  } catch (const Failure& failure) {
    return {Verdict::kFailed, failure.what()};
  }
}

Outcome RunInChild(CheckFunction function, Backing backing, Clock::time_point deadline) {
  if (Clock::now() >= deadline) return {Verdict::kNotJudged, "no time was left for it"};
  const Child child([&](const Channel& parent) {
    // The simulated device would announce itself again in each process.
    if (IsSimulated()) dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    parent.SendOutcome(Judge(function, backing));
  });
  return AwaitOutcome(child, deadline);
}

CheckResult Run(const Check& check, Clock::time_point deadline) {
  const Clock::time_point start = Clock::now();
  CheckResult result = {check.name, RunInChild(check.function, Backing::kPages, deadline)};
  Outcome& outcome = result.outcome;
  if (outcome.verdict == Verdict::kFailed && check.with_segments != nullptr) {
    const Outcome control = RunInChild(check.with_segments, Backing::kSegments, deadline);
    result.segments_help = control.verdict == Verdict::kPassed;
  }
  if (outcome.verdict == Verdict::kPassed && IsSimulated()) {
    outcome.verdict = Verdict::kNotJudged;
    outcome.text =
        absl::StrCat("it ran to its end, but a simulation cannot show ", check.beyond_simulation);
  }
  result.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return result;
}

absl::Status CheckNames(std::span<const std::string> names) {
  for (const std::string& name : names) {
    if (std::ranges::count(kChecks, name, &Check::name) != 0) continue;
    const auto name_of = [](std::string* out, const Check& check) { out->append(check.name); };
    return absl::InvalidArgumentError(absl::StrCat("'", name, "' is no check; the checks are ",
                                                   absl::StrJoin(kChecks, ", ", name_of)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Results> RunChecks(std::span<const std::string> names) {
  GLASSHEAP_TRY(CheckNames(names));
  const Clock::time_point deadline = Clock::now() + kTimeInAll;
  if (IsSimulated()) MakeSimulationStrict();

  const Child describer(DescribeMachine);
  const Outcome found = AwaitOutcome(describer, deadline);
  if (found.verdict != Verdict::kPassed) return absl::UnavailableError(found.text);
  const Channel& channel = describer.channel();
  Results results = {{IsSimulated(), found.text, channel.Receive<uint64_t>(),
                      channel.Receive<int>(), channel.Receive<int>()}};
  for (const Check& check : kChecks) {
    if (names.empty() || std::ranges::count(names, check.name) != 0) {
      results.checks.push_back(Run(check, deadline));
    }
  }
  return results;
}

}  // namespace glassheap::doctor
