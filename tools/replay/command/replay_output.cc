#include "tools/replay/command/replay_output.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/sizes.h"
#include "allocator/io/json.h"

namespace glassheap {
namespace {

constexpr int kFormat = 1;

uint64_t CountOf(TraceEvent::Kind kind, std::span<const TraceEvent> events) {
  return std::ranges::count(events, kind, &TraceEvent::kind);
}

struct Failure {
  uint64_t bytes = 0;
  uint64_t allocation = 0;  // Both count from 1.
  std::optional<uint64_t> step;
  std::optional<std::string> where;
};

uint64_t Steps(const DeviceTrace& device) {
  const uint64_t marks = CountOf(TraceEvent::Kind::kStep, device.events);
  return marks == 0 ? 0 : marks + 1;
}

Failure FailureOf(const ReplayResult& result) {
  const auto played = std::span(result.device.events).first(result.trial.failed_event + 1);
  Failure failure = {played.back().bytes, CountOf(TraceEvent::Kind::kAllocate, played)};
  if (Steps(result.device) > 0) failure.step = CountOf(TraceEvent::Kind::kStep, played) + 1;
  const auto site = result.trace.sites.find(played.back().site);
  if (site != result.trace.sites.end()) failure.where = site->second;
  return failure;
}

std::vector<std::string> Notes(const ReplayResult& result) {
  std::vector<std::string> notes = result.trace.notes;
  if (result.trace.devices.size() > 1) {
    notes.push_back(absl::StrCat("The trace has ", result.trace.devices.size(),
                                 " devices. This is device ", result.device.device,
                                 "; --device chooses another."));
  }
  if (result.trial.timed_with_more_room) {
    notes.emplace_back(
        "The trace fits once, but not again on the cache that it leaves, so a job that goes on "
        "may need more. The host time was taken with memory to spare.");
  }
  return notes;
}

std::string Verdict(const ReplayResult& result) {
  const std::string capacity = FormatSize(result.trial.capacity);
  const std::string device =
      absl::StrCat(capacity, result.simulated ? " of the simulated device" : " of the GPU");
  if (result.trial.completed) {
    return absl::StrCat(result.allocator, result.searched ? " needs " : " completes the trace in ",
                        device, result.searched ? " for this trace." : ".");
  }
  const Failure failure = FailureOf(result);
  return absl::StrCat(result.allocator, " runs out of memory in ", device, ": allocation ",
                      Grouped(failure.allocation), " asks for ", FormatSize(failure.bytes),
                      failure.where ? " at " + *failure.where : "",
                      failure.step ? " in step " + Grouped(*failure.step) : "", ".");
}

std::string OverFloor(uint64_t bytes, uint64_t floor) {
  if (floor == 0) return FormatSize(bytes);
  return absl::StrFormat("%s, %.3f times the floor", FormatSize(bytes),
                         static_cast<double>(bytes) / static_cast<double>(floor));
}

std::string WorkText(const DriverWork& work, bool priced) {
  std::string text = absl::StrCat(Count(work.calls, "call"), ", ", Count(work.waits, "wait"));
  if (priced && work.calls > 0) {
    absl::StrAppendFormat(&text, "; priced at %.1f ms", static_cast<double>(work.priced_ns) / 1e6);
  }
  return text;
}

Json WorkJson(const DriverWork& work, bool priced) {
  // The price has two keys, and both stay because both are in the released format.
  const Json price = priced ? Json(work.priced_ns) : Json();
  return {{"mapped_bytes", work.mapped_bytes},
          {"driver_calls", work.calls},
          {"device_waits", work.waits},
          {"driver_ns_by_size", price},
          {"driver_ns_by_mapping", price}};
}

Json FailureJson(const Failure& failure) {
  return {{"bytes", failure.bytes},
          {"allocation", failure.allocation},
          {"step", OrNull(failure.step)},
          {"where", OrNull(failure.where)}};
}

}  // namespace

std::string ReplayText(const ReplayResult& result, const TextOptions& options) {
  constexpr size_t kIndent = 18;
  const TrialResult& trial = result.trial;
  const DeviceTrace& device = result.device;
  std::string text =
      Paragraph(Verdict(result), 0, options, trial.completed ? Style::kBold : Style::kAlarm) + "\n";
  const auto row = [&](std::string_view name, std::string_view value) {
    text += Paragraph(value, kIndent, options).replace(2, name.size(), name);
  };
  row("trace", absl::StrCat(Count(device.allocations, "allocation"),
                            Steps(device) > 0 ? ", " + Count(Steps(device), "step") : ""));
  row("floor", FormatSize(device.floor));
  if (result.searched) row("capacity", OverFloor(trial.capacity, device.floor));
  row("peak reserved", OverFloor(trial.peak_reserved, device.floor));
  row("mapped in all", OverFloor(trial.work.mapped_bytes, device.floor));
  row("driver", WorkText(trial.work, result.simulated));
  if (trial.completed) row("after warm-up", WorkText(trial.after_warm_up, result.simulated));
  if (trial.ns_per_pair > 0) {
    row("host time", absl::StrFormat("%.0f ns to allocate and free", trial.ns_per_pair));
  }
  for (const std::string& note : Notes(result)) text += "\n" + Paragraph(note, 0, options);
  return text;
}

std::string ReplayJson(const ReplayResult& result) {
  const TrialResult& trial = result.trial;
  Json json = {{"format", kFormat},
               {"allocator", result.allocator},
               {"simulated", result.simulated},
               {"completed", trial.completed},
               {"device", result.device.device},
               {"allocations", result.device.allocations},
               {"streams", result.device.streams},
               {"steps", Steps(result.device)},
               {"floor", result.device.floor},
               {"capacity", trial.capacity},
               {"peak_reserved", trial.peak_reserved}};
  json.update(WorkJson(trial.work, result.simulated));
  json["ns_per_pair"] =
      trial.ns_per_pair > 0 ? Json(std::round(trial.ns_per_pair * 10) / 10) : Json();
  if (trial.completed) {
    json["after_warm_up"] = WorkJson(trial.after_warm_up, result.simulated);
  } else {
    json["failure"] = FailureJson(FailureOf(result));
  }
  json["notes"] = Notes(result);
  return JsonText(std::move(json)) + "\n";
}

}  // namespace glassheap
