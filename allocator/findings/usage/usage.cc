#include "allocator/findings/usage/usage.h"

#include <algorithm>
#include <tuple>

#include "absl/container/btree_map.h"
#include "allocator/findings/usage/frame_names.h"

namespace glassheap {
namespace {

constexpr size_t kMostTensors = 12;

auto KeyOf(const Share& share) {
  return std::tuple(share.site, share.label.module, share.label.op, share.label.tag,
                    share.labelled);
}

}  // namespace

bool Breakdown::Tells(Grouping by) const {
  return std::ranges::any_of(By(by), [](const Group& group) {
    return group.name != kNoModule && group.name != kNoOperator && group.name != kNoTag &&
           group.name != kUnknownWhere;
  });
}

Usage::Usage(const DeviceView& view)
    : view_(view),
      roles_(view),
      modules_(view.snapshot.program.modules),
      of_live_(view.live.size()) {
  for (const UsedBlock& block : roles_.blocks()) {
    if (block.live != nullptr) of_live_[block.live - view.live.data()] = &block;
  }
}

Share Usage::ShareOf(const LiveBlock& block) const {
  Share share = {.site = block.record->site, .bytes = block.record->size};
  if (const UsedBlock* used = of_live_[&block - view_.live.data()]) {
    share.label = used->label;
    share.labelled = true;
    share.role = roles_.RoleAt(*used, view_.device.blocks.now);
  } else {
    share.role = view_.RoleOf(block);
    if (has_history() && share.role == Role::kOther && block.holding == nullptr)
      share.role = Role::kUnknown;
  }
  return share;
}

Share Usage::ShareOfRequest() const {
  return {.site = view_.failure->site,
          .label = view_.snapshot.program.request,
          .labelled = has_history(),
          .bytes = view_.failure->bytes};
}

// The history rounds sizes in the usual way, and threads may reach it in another order than the
// heap.
std::vector<Share> Usage::AtPeak() const {
  const Tick peak = view_.device.blocks.peak;
  absl::flat_hash_map<SiteId, std::vector<const UsedBlock*>> by_site;
  for (const UsedBlock& block : roles_.blocks()) {
    if (!block.request && block.IsLiveAt(peak)) by_site[block.site].push_back(&block);
  }
  std::vector<Share> shares;
  for (const SiteUsage& usage : view_.heap.live_at_peak) {
    uint64_t left = usage.bytes;
    const std::vector<const UsedBlock*>& blocks = by_site[usage.site];
    for (const UsedBlock* block : blocks) {
      const bool takes_rest = block == blocks.back() && blocks.size() == usage.blocks;
      const uint64_t bytes = takes_rest ? left : std::min(left, block->size);
      shares.push_back({usage.site, block->label, true, roles_.RoleAt(*block, peak), bytes});
      left -= bytes;
    }
    if (left > 0) shares.push_back({.site = usage.site, .bytes = left});
  }
  return shares;
}

std::string Usage::NameOf(const Share& share, Grouping by) const {
  const Site* site = FindSite(view_.snapshot, share.site);
  std::string name;
  std::string_view nothing = kUnknownWhere;
  switch (by) {
    case Grouping::kLine:
      return std::string(view_.index.Where(share.site));
    case Grouping::kModule:
      if (share.label.module != 0) return modules_.FoldedPath(share.label.module);
      if (site != nullptr) name = ModuleInFrames(*site);
      if (share.labelled) nothing = kNoModule;
      break;
    case Grouping::kOperator:
      if (share.label.op != 0) return view_.snapshot.program.operators[share.label.op - 1];
      if (site != nullptr) name = OperatorInFrames(*site);
      if (share.labelled) nothing = kNoOperator;
      break;
    case Grouping::kTag:
      return share.label.tag != 0 ? view_.snapshot.program.tags[share.label.tag - 1]
                                  : std::string(kNoTag);
    case Grouping::kFrame:
      if (site != nullptr) name = InnermostFrame(*site);
      break;
  }
  return name.empty() ? std::string(nothing) : name;
}

Breakdown Usage::Summarize() const {
  absl::btree_map<decltype(KeyOf({})), std::pair<Share, Group>> alike;
  const auto add = [&](const Share& share, uint64_t Group::*field) {
    alike.try_emplace(KeyOf(share), share, Group()).first->second.second.*field += share.bytes;
  };
  for (const LiveBlock& block : view_.live) add(ShareOf(block), &Group::live);
  for (const Share& share : AtPeak()) add(share, &Group::at_peak);
  Breakdown breakdown = {.tensors = LargestTensors()};
  for (size_t by = 0; by < kGroupingNames.size(); ++by) {
    absl::btree_map<std::string, Group> named;
    for (const auto& [key, entry] : alike) {
      Group& group = named[NameOf(entry.first, static_cast<Grouping>(by))];
      group.live += entry.second.live;
      group.at_peak += entry.second.at_peak;
    }
    std::vector<Group>& groups = breakdown.groups.at(by);
    for (const auto& [name, sums] : named) {
      if (sums.live + sums.at_peak > 0) groups.push_back({name, sums.live, sums.at_peak});
    }
    std::ranges::stable_sort(groups, std::greater(), [](const Group& group) {
      return std::pair(std::max(group.live, group.at_peak), group.live);
    });
  }
  return breakdown;
}

std::vector<LargeTensor> Usage::LargestTensors() const {
  std::vector<std::pair<const LiveBlock*, const TensorRecord*>> found;
  for (const LiveBlock& block : view_.live) {
    const TensorRecord* record = view_.index.FactsOf(block.record->address).tensor;
    if (record != nullptr) found.emplace_back(&block, record);
  }
  std::ranges::stable_sort(found, std::greater(),
                           [](const auto& one) { return one.first->record->size; });
  std::vector<LargeTensor> tensors;
  const auto key = [](const LargeTensor& t) {
    return std::tie(t.bytes, t.dtype, t.shape, t.where, t.module, t.op, t.role);
  };
  for (const auto& [block, record] : found) {
    const Share share = ShareOf(*block);
    const LargeTensor tensor = {share.bytes,
                                1,
                                record->dtype,
                                record->shape,
                                NameOf(share, Grouping::kLine),
                                NameOf(share, Grouping::kModule),
                                NameOf(share, Grouping::kOperator),
                                share.role};
    const auto same = std::ranges::find(tensors, key(tensor), key);
    if (same != tensors.end()) {
      ++same->count;
    } else if (tensors.size() < kMostTensors) {
      tensors.push_back(tensor);
    }
  }
  return tensors;
}

}  // namespace glassheap
