#include "tools/doctor/output.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "allocator/base/sizes.h"
#include "allocator/io/json.h"

namespace glassheap::doctor {
namespace {

constexpr int kFormat = 1;

const char* NameOf(Verdict verdict) {
  if (verdict == Verdict::kNotJudged) return "not judged";
  return verdict == Verdict::kPassed ? "passed" : "failed";
}

std::string CheckLines(const CheckResult& check, const TextOptions& options) {
  constexpr size_t kColumn = 12;
  const Verdict verdict = check.outcome.verdict;
  std::string sentence = check.outcome.text + ".";
  sentence[0] = absl::ascii_toupper(sentence[0]);
  const std::string label = absl::StrFormat("%-*s", kColumn, NameOf(verdict));
  return absl::StrCat(
      absl::StrFormat("%-*s", kColumn, check.name),
      Styled(label, verdict == Verdict::kFailed ? Style::kAlarm : Style::kPlain, options),
      absl::StripLeadingAsciiWhitespace(Paragraph(sentence, 2 * kColumn, options)));
}

// One row for each size. Empty if nothing was timed.
std::string PriceTable(const Results& results) {
  constexpr std::array<std::string_view, 7> kCalls = {"create",  "map",    "set_access", "unmap",
                                                      "release", "malloc", "free"};
  std::string rows;
  for (const CheckResult& check : results.checks) {
    for (const auto& [subject, name, value] : check.outcome.measurements) {
      const auto* time = std::get_if<double>(&value);
      const auto is_shown = [&name = name](std::string_view call) {
        return name == absl::StrCat(call, "_us");
      };
      const auto* call = std::ranges::find_if(kCalls, is_shown);
      if (time == nullptr || call == kCalls.end()) continue;
      if (call == kCalls.begin()) absl::StrAppendFormat(&rows, "\n%8s", subject);
      absl::StrAppendFormat(&rows, " %10.1f", *time);
    }
  }
  if (rows.empty()) return "";
  std::string heading = absl::StrFormat("%8s", "size");
  for (const std::string_view call : kCalls) absl::StrAppendFormat(&heading, " %10s", call);
  return absl::StrCat("\nMedian microseconds for one driver call:\n", heading, rows, "\n");
}

std::string Conclusion(const Results& results) {
  const auto names = [&](auto chosen) {
    std::vector<std::string_view> found;
    for (const CheckResult& check : results.checks) {
      if (chosen(check)) found.push_back(check.name);
    }
    return absl::StrJoin(found, ", ");
  };
  const std::string mended = names([](const CheckResult& check) { return check.segments_help; });
  const std::string broken = names([](const CheckResult& check) {
    return check.outcome.verdict == Verdict::kFailed && !check.segments_help;
  });
  const std::string open =
      names([](const CheckResult& check) { return check.outcome.verdict == Verdict::kNotJudged; });
  std::vector<std::string> sentences;
  if (!mended.empty()) {
    sentences.push_back(absl::StrCat("Failed with pages: ", mended, ". Set ", kSegmentsSetting,
                                     " on this machine."));
  }
  if (!broken.empty()) {
    sentences.push_back(absl::StrCat("Failed, and no setting was found to help: ", broken,
                                     ". Look at the driver and the hardware."));
  }
  if (sentences.empty()) {
    sentences.emplace_back(open.empty() ? "Every check passed, so the default settings can stay."
                                        : "No check failed.");
  }
  if (results.machine.simulated) {
    sentences.emplace_back("The device was simulated, so this says nothing about any GPU.");
  } else if (!open.empty()) {
    sentences.push_back(absl::StrCat("Not judged: ", open, "."));
  }
  return absl::StrJoin(sentences, " ");
}

struct ToJson {
  Json operator()(std::monostate /*none*/) const { return nullptr; }
  Json operator()(auto value) const { return value; }
};

Json SettingJson(bool segments) { return segments ? Json(kSegmentsSetting) : Json(); }

}  // namespace

std::string ResultsText(const Results& results, const TextOptions& options) {
  const Machine& machine = results.machine;
  std::string text =
      Paragraph(absl::StrFormat("GPU 0 of %d%s: %s, %s, with a driver for CUDA %d.%d",
                                machine.devices, machine.simulated ? " (simulated)" : "",
                                machine.name, FormatSize(machine.memory), machine.driver / 1000,
                                machine.driver % 1000 / 10),
                0, options, Style::kBold);
  text += "\n";
  for (const CheckResult& check : results.checks) text += CheckLines(check, options);
  return absl::StrCat(text, PriceTable(results), "\n", Paragraph(Conclusion(results), 0, options));
}

std::string ResultsJson(const Results& results) {
  const Machine& machine = results.machine;
  Json json;
  json["format"] = kFormat;
  json["device"] = machine.simulated ? "simulated" : "gpu";
  json["machine"] = {{"name", machine.name},
                     {"memory", machine.memory},
                     {"devices", machine.devices},
                     {"driver", machine.driver}};
  json["setting"] = SettingJson(std::ranges::any_of(results.checks, &CheckResult::segments_help));
  for (const CheckResult& check : results.checks) {
    Json measurements = Json::object();
    for (const auto& [subject, name, value] : check.outcome.measurements) {
      measurements[subject][name] = std::visit(ToJson(), value);
    }
    json["checks"][std::string(check.name)] = {{"verdict", NameOf(check.outcome.verdict)},
                                               {"text", check.outcome.text},
                                               {"setting", SettingJson(check.segments_help)},
                                               {"seconds", std::round(check.seconds * 10) / 10},
                                               {"measurements", std::move(measurements)}};
  }
  return json.dump(1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace glassheap::doctor
