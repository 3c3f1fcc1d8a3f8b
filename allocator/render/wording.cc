#include "allocator/render/wording.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "allocator/base/sizes.h"
#include "allocator/render/text.h"

namespace glassheap {

std::string Sentence(std::string_view clause) {
  std::string sentence(absl::StripAsciiWhitespace(clause));
  if (sentence.empty()) return sentence;
  const std::string_view first = std::string_view(sentence).substr(0, sentence.find(' '));
  if (std::ranges::all_of(first, [](char c) { return absl::ascii_islower(c); })) {
    sentence[0] = absl::ascii_toupper(sentence[0]);
  }
  if (!sentence.ends_with('.')) sentence += '.';
  return sentence;
}

std::string Quoted(std::string_view name, std::string_view otherwise) {
  return name.empty() ? std::string(otherwise) : absl::StrCat("`", name, "`");
}

std::string SizeOrZero(uint64_t bytes) { return bytes == 0 ? "0" : FormatSize(bytes); }

std::string SizePerStep(double bytes) {
  return FormatSize(static_cast<uint64_t>(std::ceil(std::clamp(bytes, 0.0, 1e18))));
}

std::string BlocksPerStep(double blocks) {
  return blocks >= 100 ? absl::StrFormat("%.0f", blocks) : absl::StrFormat("%.3g", blocks);
}

std::string ProcessName(const OtherProcess& process) {
  if (process.pid == 0) return process.name;  // Those that NVML does not list.
  return absl::StrCat("process ", process.pid,
                      process.name.empty() ? "" : absl::StrCat(" (", process.name, ")"));
}

std::string ShapeText(std::string_view dtype, const std::vector<uint64_t>& shape) {
  return absl::StrCat(dtype, "[", absl::StrJoin(shape, ", "), "]");
}

std::string_view RoleWords(Role role) {
  if (role == Role::kOptimizerState) return "optimizer state";
  if (role == Role::kOptimizerTemporaries) return "optimizer temporaries";
  return role == Role::kWorkspaces ? "cuBLAS workspaces" : NameOf(role);
}

std::string RolesPhrase(const BytesByRole& by_role) {
  std::array<size_t, kRoleNames.size()> order = {};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return by_role.at(i); });
  std::vector<std::string> parts;
  for (const size_t i : order) {
    if (by_role.at(i) == 0) break;
    parts.push_back(absl::StrCat(RoleWords(static_cast<Role>(i)), " ", FormatSize(by_role.at(i))));
  }
  return absl::StrJoin(parts, ", ");
}

std::string WorkingSetSentence(const WorkingSet& set) {
  return absl::StrCat(set.at_peak ? "At the peak: " : "Live: ", RolesPhrase(set.by_role), ".");
}

std::string FailurePlace(const ProcessReport& report, const DeviceReport& device) {
  std::string text = absl::StrCat("on GPU ", device.index, report.simulated ? " (simulated)" : "");
  if (!device.failure) return text;
  if (device.failure->where != kUnknownWhere) absl::StrAppend(&text, " at ", device.failure->where);
  if (report.steps > 0) absl::StrAppend(&text, ", in step ", Grouped(report.steps));
  if (device.failure->capturing) text += ", during a graph capture";
  return text;
}

std::string RequestSentence(const Failure& failure) {
  constexpr std::array kPhases = {"", ", in the backward pass", ", recomputed in the backward pass",
                                  ", in the optimizer's step"};
  std::string text = failure.op;
  if (!failure.module.empty()) absl::StrAppend(&text, text.empty() ? "" : " in ", failure.module);
  if (!text.empty())
    text = absl::StrCat("It is for ", text, kPhases.at(static_cast<size_t>(failure.phase)), ".");
  if (!failure.tag.empty())
    absl::StrAppend(&text, text.empty() ? "" : " ", "Its tag is `", failure.tag, "`.");
  if (failure.source.empty()) return text;
  return absl::StrCat(text, text.empty() ? "" : " ", "The line is `", failure.source, "`.");
}

std::string ShortfallSentence(const Failure& failure) {
  if (failure.out_of_mappings)
    return "The device has the memory, but the driver's mappings ran out.";
  if (failure.short_by == 0) return "";
  return absl::StrCat(
      "The job is at least ", FormatSize(failure.short_by), " short",
      failure.capturing ? "." : ", with all usable cache counted, so empty_cache() cannot help.");
}

std::string CacheSentence(const DeviceReport& device) {
  const Fragmentation& cache = device.fragmentation;
  if (device.balance.cached == 0) return "";
  const bool capturing = device.failure && device.failure->capturing;
  std::vector<std::string> parts;
  if (cache.reusable > 0) {
    std::string_view state = device.failure ? " usable but not enough" : " usable for any request";
    if (device.failure && device.failure->out_of_mappings) state = " idle";
    if (capturing) state = " idle but out of a capture's reach";
    parts.push_back(absl::StrCat(FormatSize(cache.reusable), state));
  }
  if (cache.in_pools > 0) {
    parts.push_back(absl::StrCat(FormatSize(cache.in_pools), " kept for private pools"));
  }
  std::string pinned = absl::StrCat(SizeOrZero(cache.pinned), " pinned by live blocks");
  if (!cache.pins.empty()) {
    absl::StrAppend(&pinned, cache.pins.size() > 1 ? " (most from " : " (from ",
                    cache.pins.front().where, ")");
  }
  parts.push_back(pinned);
  return absl::StrCat("Cached: ", absl::StrJoin(parts, ", "), "; largest usable hole ",
                      SizeOrZero(cache.largest_hole), ".");
}

std::string SurvivalSentence(const ProcessReport& report) {
  if (report.survived_ooms == 0) return "";
  const bool failed = report.occasion == Occasion::kOutOfMemory;
  return absl::StrCat("The program survived ",
                      Count(report.survived_ooms, failed ? "earlier OOM" : "OOM"),
                      report.steps > 0 ? " in " + Count(report.steps, "step") : "", ".");
}

std::vector<std::string> NotesOf(const ProcessReport& report) {
  std::vector<std::string> notes;
  const auto add = [&](std::string_view clause) {
    const std::string note = Sentence(clause);
    if (!note.empty() && std::ranges::count(notes, note) == 0) notes.push_back(note);
  };
  if (report.repeat_of > 0) {
    add(absl::StrCat("memory is much as it was at OOM ", Grouped(report.repeat_of),
                     ", whose findings, sites and dump are given"));
  }
  add(report.left_out);
  if (report.lacks_stacks) {
    add("the snapshot has no stack for the blocks at (unknown): call "
        "`torch.cuda.memory._record_memory_history()` before they are allocated");
  }
  for (const DeviceReport& device : report.devices) {
    if (device.failure && device.failure->unexplained) {
      add("by these figures the request fits: memory may have been freed since it failed, or "
          "the driver refused it for another reason");
    }
    add(device.outside_note);
  }
  return notes;
}

}  // namespace glassheap
