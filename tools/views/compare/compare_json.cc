// Both comparisons as JSON. docs/commands.md describes the keys.
#include "allocator/io/json.h"
#include "allocator/render/report_json.h"
#include "tools/views/compare/diff.h"
#include "tools/views/compare/ranks.h"

namespace glassheap {
namespace {

constexpr int kDiffFormat = 1;

// Balances and sites have these in common.
Json WithChanges(Json object, const auto& before, const auto& after) {
  object.update({{"live", Change(before.live, after.live)},
                 {"pending", Change(before.pending, after.pending)},
                 {"cached", Change(before.cached, after.cached)},
                 {"live_before", before.live},
                 {"live_after", after.live}});
  return object;
}

Json SiteJson(const SiteChange& site) {
  Json json =
      WithChanges({{"where", site.after.where}, {"change", site.Name()}}, site.before, site.after);
  json["live_blocks"] = Change(site.before.live_blocks, site.after.live_blocks);
  return json;
}

Json GroupJson(const GroupChange& group) {
  return {{"name", group.after.name},
          {"live", Change(group.before.live, group.after.live)},
          {"at_peak", Change(group.before.at_peak, group.after.at_peak)},
          {"at_peak_before", group.before.at_peak},
          {"at_peak_after", group.after.at_peak}};
}

Json DeviceJson(const DeviceDiff& diff) {
  Json json = WithChanges({{"index", diff.index}}, diff.before, diff.after);
  json["reserved"] = Change(diff.before.reserved, diff.after.reserved);
  json["peak_live"] = Change(diff.peak_before, diff.peak_after);
  json["peak_live_before"] = diff.peak_before;
  json["peak_live_after"] = diff.peak_after;
  for (size_t role = 0; role < kRoleNames.size(); ++role) {
    json["roles"][std::string(kRoleNames.at(role))] =
        Change(diff.roles_before.at(role), diff.roles_after.at(role));
  }
  json["by"] = NameOf(diff.by);
  json["groups"] = ArrayOf(diff.groups, GroupJson);
  json["sites"] = ArrayOf(diff.sites, SiteJson);
  json["new_findings"] = ArrayOf(diff.new_findings, [](const Finding& one) { return ToJson(one); });
  return json;
}

Json DifferenceJson(const PeakDifference& one) {
  return {{"where", one.where}, {"bytes", one.bytes}, {"others", one.others}};
}

Json FileJson(const FileReport& filed) {
  Json json = {{"file", filed.file}};
  json.update(ToJson(filed.report));
  return json;
}

}  // namespace

std::string DiffJson(const std::vector<DeviceDiff>& diff) {
  return JsonText({{"format", kDiffFormat}, {"devices", ArrayOf(diff, DeviceJson)}});
}

std::string JobJson(const Job& job, const std::vector<FileReport>& reports) {
  const FileReport& first = *job.processes.front().shown;
  Json failure;
  if (job.processes.front().RanOut()) {
    failure = {{"file", first.file},
               {"rank", OrNull(first.report.rank)},
               {"device", first.MainDevice()->index}};
  }
  // Whatever reads the devices of one file's report can read those of several.
  Json devices = Json::array();
  for (const JobProcess& process : job.processes) {
    Json report = ToJson(process.shown->report);
    for (Json& device : report["devices"]) devices.push_back(std::move(device));
  }
  return JsonText({{"format", kReportFormat},
                   {"first_failure", failure},
                   {"compared", first.file},
                   {"differences", ArrayOf(job.differences, DifferenceJson)},
                   {"devices", std::move(devices)},
                   {"reports", ArrayOf(reports, FileJson)}});
}

}  // namespace glassheap
