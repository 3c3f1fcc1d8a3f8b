#include "tools/views/run/summary.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "allocator/base/sizes.h"
#include "allocator/render/finding_words.h"
#include "allocator/render/warnings.h"
#include "allocator/render/wording.h"
#include "tools/console/console.h"

namespace glassheap {
namespace {

constexpr size_t kMostItems = 3;

// A line has a row for each role that it serves.
std::string LargestSites(const WorkingSet& set) {
  std::map<std::string_view, uint64_t> by_where;
  for (const WorkingSetRow& row : set.rows) by_where[row.where] += row.bytes;
  std::vector<std::pair<std::string_view, uint64_t>> sites(by_where.begin(), by_where.end());
  std::ranges::stable_sort(sites, std::greater(), [](const auto& site) { return site.second; });
  sites.resize(std::min(sites.size(), kMostItems));
  return absl::StrJoin(sites, ", ", [](std::string* text, const auto& site) {
    absl::StrAppend(text, site.first, " ", FormatSize(site.second));
  });
}

// The cache at the peak that a smaller device would have reused, of whichever device needs most.
uint64_t ReusableAtPeak(const std::vector<FileReport>& reports) {
  uint64_t reserved = 0;
  uint64_t needed = 0;
  for (const FileReport& filed : reports) {
    for (const DeviceReport& device : filed.report.devices) {
      reserved = std::max(reserved, device.peak_reserved);
      needed = std::max(needed, device.peak_needed);
    }
  }
  return reserved - needed;
}

// This follows the program's own output, so nothing in it may be mistaken for an OOM message.
class Summary {
 public:
  Summary(const FinishedRun& run, const TextOptions& options)
      : run_(run), options_(options), job_(CompareRanks(run.outcome.reports)) {
    if (job_.processes.empty()) return;
    process_ = &job_.processes.front();
    ran_out_ = process_->RanOut() && !process_->survived && run.ending.status != 0;
    filed_ = ran_out_ ? process_->shown : process_->latest;
    device_ = filed_->MainDevice();
  }

  std::string Text() && {
    if (device_ == nullptr && !run_.outcome.simulated.used) {
      Title(WhyNoFigures(), Style::kPlain);
      return std::move(text_);
    }
    if (ran_out_) {
      Failure();
    } else if (run_.plan.simulated()) {
      Fit();
    } else {
      Title(
          absl::StrCat(Who(), "peak on GPU ", device_->index, ": ", FormatSize(device_->peak_live),
                       " live, ", FormatSize(device_->peak_reserved), " reserved."),
          Style::kBold);
    }
    if (device_ != nullptr) {
      if (device_->spill) Line(SpillSentences(*device_), Style::kAlarm);
      Roles();
      Findings();
    }
    if (run_.plan.simulated()) {
      for (const std::string& doubt : DoubtsOf(run_.outcome.simulation, run_.plan)) {
        Line(doubt, Style::kAlarm);
      }
      Line(SimulationNote(run_.outcome.simulation, run_.plan), Style::kDim);
    }
    return absl::StrCat(text_, NextCommand(Next(), options_));
  }

 private:
  void Title(std::string_view text, Style style) {
    text_ += Paragraph(absl::StrCat("glassheap: ", text), 0, options_, style);
  }
  void Line(std::string_view text, Style style = Style::kPlain) {
    text_ += Paragraph(text, 2, options_, style);
  }

  std::string Who() const {
    if (job_.processes.size() < 2) return "";
    return absl::StrCat("of ", job_.processes.size(), " processes, ", filed_->Name(),
                        ran_out_ ? " failed first; " : " is shown; ");
  }

  std::string Device() const { return DeviceWords(run_.plan); }

  std::string WhyNoFigures() const {
    if (run_.plan.scratch.empty()) return "no summary: no temporary folder could be made.";
    if (!run_.plan.glassheap() && !run_.plan.simulated()) {
      return "PyTorch's own allocator was used, so there is nothing to report.";
    }
    const std::string_view device = run_.plan.simulated() ? "simulated device" : "device";
    if (run_.ending.signal != 0) {
      return absl::StrCat("the program was ended by signal ", run_.ending.signal,
                          " and left no record of its use of the ", device, ".");
    }
    return absl::StrCat("no process used the ", device,
                        run_.plan.glassheap() ? " through Glassheap" : "",
                        ", or none that did lived to exit normally.");
  }

  void Failure() {
    const bool too_small = run_.plan.simulated() && !device_->failure->out_of_mappings;
    const std::string verdict = too_small ? absl::StrCat("it does not fit ", Device(), ": a") : "a";
    Title(absl::StrCat(Who(), verdict, " request for ", FormatSize(device_->failure->bytes),
                       " failed at ", device_->failure->where, "."),
          Style::kAlarm);
    if (!run_.plan.simulated() || device_->failure->short_by == 0) return;
    Line(absl::StrCat("Margin: at least ", FormatSize(device_->failure->short_by),
                      " short. Simulate a larger device to see the whole peak."));
  }

  void Fit() {
    const uint64_t capacity = run_.plan.simulated_bytes;
    const uint64_t peak = std::min(
        capacity, std::max(run_.outcome.simulated.peak, device_ ? device_->peak_reserved : 0));
    const Simulation& simulation = run_.outcome.simulation;
    const bool threw = device_ ? process_->RanOut() : simulation.failed_request > 0;
    const bool refused = threw || (!device_ && run_.outcome.simulated.refusals > 0);
    if (run_.ending.status != 0) {
      Title(absl::StrCat(Who(), "the program failed on ", Device(),
                         refused ? ", which had refused it memory" : ", but not for lack of memory",
                         ". The figures cover only the part that ran."),
            Style::kAlarm);
    } else if (threw) {
      Title(absl::StrCat(Who(), "it finished on ", Device(), ", but only by surviving an OOM."),
            Style::kAlarm);
    } else if (device_ != nullptr && device_->spill) {
      Title(absl::StrCat(Who(), "it finished on ", Device(),
                         ", but only by spilling to host memory."),
            Style::kAlarm);
    } else if (simulation.IsLowerBound()) {
      Title(absl::StrCat(Who(), "it needs at least ", FormatSize(peak), " of ", Device(), "."),
            Style::kAlarm);
    } else {
      Title(absl::StrCat(Who(), "it fits ", Device(), EstimateWords(simulation), "."),
            Style::kBold);
    }
    if (device_ == nullptr || !device_->spill) Margin(peak, capacity);
  }

  void Margin(uint64_t peak, uint64_t capacity) {
    const uint64_t reusable = std::min(peak, ReusableAtPeak(run_.outcome.reports));
    const uint64_t margin = capacity - peak + reusable;
    std::string parts = " under PyTorch's allocator";
    if (device_ != nullptr)
      parts = absl::StrCat(", with ", FormatSize(device_->peak_live), " live");
    if (reusable > 0) absl::StrAppend(&parts, " and ", FormatSize(reusable), " of reusable cache");
    Line(absl::StrFormat("Peak: %s%s. Margin: %s (%s).", FormatSize(peak), parts,
                         FormatSize(margin), Percent(margin, capacity)));
  }

  void Roles() {
    const WorkingSet& set = device_->working_set;
    if (set.bytes == 0) return;
    Line(WorkingSetSentence(set));
    if (!run_.plan.simulated() || ran_out_) return;
    Line(absl::StrCat("Largest sites: ", LargestSites(set), "."));
  }

  void Findings() {
    if (filed_->report.survived_ooms > 0) Line(SurvivalSentence(filed_->report));
    size_t shown = 0;
    for (const Finding& finding : device_->findings) {
      if (finding.kind == FindingKind::kWorkingSet && !ran_out_) continue;
      if (++shown > kMostItems) break;
      Line(Headline(finding), Style::kAlarm);
    }
  }

  std::vector<std::string> Next() const {
    if (!run_.plan.record.empty() && !ran_out_ && exists(run_.plan.record)) {
      return {"replay", run_.plan.record};
    }
    std::vector<std::string> words = {"report"};
    for (const JobProcess& process : job_.processes) {
      const std::string& file = (&process == process_ && !ran_out_ ? filed_ : process.shown)->file;
      if (run_.outcome.kept.contains(file)) words.push_back(file);
    }
    if (words.size() > kMostItems + 1 && !run_.plan.out.empty()) return {"report", run_.plan.out};
    if (words.size() == 1 && process_ != nullptr &&
        run_.outcome.kept.contains(process_->shown->file)) {
      words.push_back(process_->shown->file);
    }
    return words.size() > 1 ? words : RerunCommand();
  }

  // The same run on Glassheap, keeping its dumps.
  std::vector<std::string> RerunCommand() const {
    std::vector<std::string> words = {"run", "--out", "dumps"};
    if (run_.plan.card != nullptr) {
      words.insert(words.end(), {"--simulate", std::string(run_.plan.card->name)});
    } else if (const uint64_t bytes = run_.plan.simulated_bytes; bytes != 0) {
      words.insert(words.end(),
                   {"--simulate", bytes % kGiB == 0 ? absl::StrCat(bytes / kGiB, "GiB")
                                                    : absl::StrCat(bytes / kMiB, "MiB")});
    }
    if (run_.plan.devices > 1) {
      words.insert(words.end(), {"--devices", absl::StrCat(run_.plan.devices)});
    }
    words.emplace_back("--");
    words.insert(words.end(), run_.command.begin(), run_.command.end());
    return words;
  }

  const FinishedRun& run_;
  const TextOptions& options_;
  const Job job_;
  const JobProcess* process_ = nullptr;  // These three are null if no process left a dump.
  const FileReport* filed_ = nullptr;
  const DeviceReport* device_ = nullptr;
  bool ran_out_ = false;  // And the run failed.
  std::string text_;
};

}  // namespace

std::string RunSummary(const FinishedRun& run, const TextOptions& options) {
  return Summary(run, options).Text();
}

}  // namespace glassheap
