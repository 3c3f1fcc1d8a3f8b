#include "tools/views/compare/ranks.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "tools/views/compare/diff.h"

namespace glassheap {
namespace {

bool HasFailure(const FileReport& filed) {
  return filed.report.occasion != Occasion::kSpill && filed.MainDevice() != nullptr &&
         filed.MainDevice()->failure.has_value();
}

std::vector<JobProcess> GroupByProcess(const std::vector<FileReport>& reports) {
  std::vector<const FileReport*> in_order;
  in_order.reserve(reports.size());
  for (const FileReport& filed : reports) in_order.push_back(&filed);
  std::ranges::stable_sort(in_order, {}, &FileReport::unix_micros);

  // PyTorch's snapshots name no process, so each file is one.
  std::map<std::tuple<std::optional<int>, std::string, int64_t>, JobProcess> by_identity;
  for (const FileReport* filed : in_order) {
    const ProcessReport& report = filed->report;
    JobProcess& process =
        by_identity
            .try_emplace({report.rank, report.pid == 0 ? filed->file : filed->host, report.pid},
                         JobProcess{filed, filed})
            .first->second;
    if (HasFailure(*filed) || !process.RanOut()) process.shown = filed;
    process.latest = filed;
    process.survived =
        process.RanOut() && report.survived_ooms > process.shown->report.survived_ooms;
  }
  std::vector<JobProcess> processes;
  processes.reserve(by_identity.size());
  for (const auto& [identity, process] : by_identity) processes.push_back(process);
  return processes;
}

// Lower comes first.
auto Urgency(const JobProcess& process) {
  const DeviceReport* device = process.shown->MainDevice();
  const int64_t time = process.shown->unix_micros;
  return std::tuple(!process.RanOut(), process.survived,
                    process.RanOut() && time != 0 ? time : INT64_MAX,
                    ~(device == nullptr ? 0 : device->peak_live));
}

std::vector<PeakDifference> Differences(const std::vector<JobProcess>& processes) {
  std::map<std::string_view, std::vector<uint64_t>> by_where;  // One figure for each process.
  size_t compared = 0;
  for (const JobProcess& process : processes) {
    const DeviceReport* device = process.shown->MainDevice();
    if (device == nullptr) continue;
    for (const WorkingSetRow& row : device->working_set.rows) {
      by_where.try_emplace(row.where, processes.size()).first->second[compared] += row.bytes;
    }
    ++compared;
  }
  if (compared < 2) return {};
  constexpr uint64_t kLeastShare = 200;
  const uint64_t least = processes.front().shown->MainDevice()->peak_live / kLeastShare;
  const auto distance = [](const PeakDifference& one) { return Distance(one.bytes, one.others); };
  std::vector<PeakDifference> differences;
  for (auto& [where, bytes] : by_where) {
    bytes.resize(compared);
    std::sort(bytes.begin() + 1, bytes.end());
    const PeakDifference difference = {std::string(where), bytes.front(), bytes[compared / 2]};
    if (distance(difference) > least) differences.push_back(difference);
  }
  // What it has more of may be why it failed; what it lacks, it mostly had not come to yet.
  std::ranges::stable_sort(differences, std::greater(), [&](const PeakDifference& one) {
    return std::pair(one.bytes > one.others, distance(one));
  });
  return differences;
}

}  // namespace

FileReport::FileReport(std::string path, const Snapshot& snapshot)
    : file(std::move(path)),
      host(snapshot.host_name),
      unix_micros(snapshot.unix_micros),
      report(BuildReport(snapshot)) {}

const DeviceReport* FileReport::MainDevice() const {
  if (report.devices.empty()) return nullptr;
  return &*std::ranges::max_element(report.devices, {}, [](const DeviceReport& device) {
    return std::pair(device.failure.has_value(), device.peak_live);
  });
}

std::string FileReport::Name() const {
  if (report.rank) return absl::StrCat("rank ", *report.rank);
  return report.pid == 0 ? file : absl::StrCat("process ", report.pid);
}

bool JobProcess::RanOut() const { return HasFailure(*shown); }

Job CompareRanks(const std::vector<FileReport>& reports) {
  Job job = {.processes = GroupByProcess(reports)};
  if (job.processes.empty()) return job;
  const auto first = std::ranges::min_element(job.processes, {}, Urgency);
  std::rotate(job.processes.begin(), first, first + 1);
  if (job.processes.front().shown->MainDevice() != nullptr) {
    job.differences = Differences(job.processes);
  }
  return job;
}

}  // namespace glassheap
