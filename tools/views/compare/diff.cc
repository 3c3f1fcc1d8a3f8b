#include "tools/views/compare/diff.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "allocator/base/sizes.h"

namespace glassheap {
namespace {

auto Weight(const SiteChange& change) {
  return std::tuple(Distance(change.before.live, change.after.live),
                    Distance(change.before.live_blocks, change.after.live_blocks),
                    Distance(change.before.pending, change.after.pending),
                    Distance(change.before.cached, change.after.cached));
}

// Without modules, lines say more than one row of all that has none.
void ComparePeaks(const DeviceReport& before, const DeviceReport& after, Grouping by,
                  DeviceDiff& diff) {
  diff.peak_before = before.peak_live;
  diff.peak_after = after.peak_live;
  if (before.working_set.at_peak && after.working_set.at_peak) {
    diff.roles_before = before.working_set.by_role;
    diff.roles_after = after.working_set.by_role;
  }
  diff.by = before.breakdown.Tells(by) || after.breakdown.Tells(by) ? by : Grouping::kLine;
  std::map<std::string_view, GroupChange> changes;
  for (const Group& group : before.breakdown.By(diff.by)) changes[group.name].before = group;
  for (const Group& group : after.breakdown.By(diff.by)) changes[group.name].after = group;
  const auto weight = [](const GroupChange& change) {
    return std::pair(Distance(change.before.at_peak, change.after.at_peak),
                     Distance(change.before.live, change.after.live));
  };
  for (auto& [name, change] : changes) {
    change.before.name = change.after.name = name;
    if (weight(change) != weight({})) diff.groups.push_back(std::move(change));
  }
  std::ranges::stable_sort(diff.groups, std::greater(), weight);
}

DeviceDiff DiffDevice(int index, const DeviceReport& before, const DeviceReport& after,
                      Grouping by) {
  std::map<std::string_view, SiteChange> changes;
  for (const SiteRow& row : before.sites) changes[row.where].before = row;
  for (const SiteRow& row : after.sites) changes[row.where].after = row;
  DeviceDiff diff = {.index = index, .before = before.balance, .after = after.balance};
  for (auto& [where, change] : changes) {
    change.before.where = change.after.where = where;
    if (Weight(change) != Weight({})) diff.sites.push_back(std::move(change));
  }
  std::ranges::stable_sort(diff.sites, std::greater(), Weight);
  ComparePeaks(before, after, by, diff);

  std::set<std::pair<FindingKind, std::string_view>> old;
  for (const Finding& finding : before.findings) old.emplace(finding.kind, finding.where);
  for (const Finding& finding : after.findings) {
    if (finding.kind != FindingKind::kWorkingSet && !old.contains({finding.kind, finding.where})) {
      diff.new_findings.push_back(finding);
    }
  }
  return diff;
}

}  // namespace

std::string FormatChange(uint64_t before, uint64_t after) {
  if (before == after) return "0";
  return (after > before ? "+" : "-") + FormatSize(Distance(before, after));
}

std::string_view SiteChange::Name() const {
  if (before.live == after.live) return "same";
  if (before.live == 0) return "appeared";
  if (after.live == 0) return "went";
  return after.live > before.live ? "grew" : "shrank";
}

std::vector<DeviceDiff> Diff(const ProcessReport& before, const ProcessReport& after, Grouping by) {
  if (before.devices.size() == 1 && after.devices.size() == 1) {
    return {DiffDevice(after.devices[0].index, before.devices[0], after.devices[0], by)};
  }
  std::map<int, std::pair<DeviceReport, DeviceReport>> pairs;
  for (const DeviceReport& device : before.devices) pairs[device.index].first = device;
  for (const DeviceReport& device : after.devices) pairs[device.index].second = device;
  std::vector<DeviceDiff> diff;
  diff.reserve(pairs.size());
  for (const auto& [index, pair] : pairs)
    diff.push_back(DiffDevice(index, pair.first, pair.second, by));
  return diff;
}

}  // namespace glassheap
