#include "tools/views/html/page.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "allocator/io/json.h"
#include "allocator/render/holding_words.h"
#include "allocator/render/report_json.h"
#include "allocator/snapshot/code_origin.h"
#include "tools/views/html/block_ages.h"
#include "tools/views/html/name_table.h"
#include "tools/views/html/usage_data.h"
#include "tools/views/html/web_sources.h"
#include "tools/views/map/strips.h"

namespace glassheap {
namespace {

// A stack is four numbers a frame: file, line, function, and whether it is the user's own.
Json SitesJson(const Snapshot& snapshot, NameTable& names) {
  constexpr size_t kMostFrames = 2'000'000;  // Beyond that a browser takes too long.
  const size_t depth = std::max<size_t>(kMostFrames / (snapshot.sites.size() + 1), 8);
  return ArrayOf(snapshot.sites, [&](const Site& site) -> Json {
    const size_t where = names.Of(WhereView(snapshot, site.id));
    std::vector<size_t> frames;
    const auto is_shown = [&](const Frame& frame) {
      return absl::StrCat(frame.file, ":", frame.line).ends_with(site.where);
    };
    bool below = std::ranges::any_of(site.frames, is_shown);
    for (const Frame& frame : std::span(site.frames).first(std::min(site.frames.size(), depth))) {
      // The process skipped every frame below the site's line, so none of those is the user's own,
      // whatever its name suggests.
      below = below && !is_shown(frame);
      const bool own =
          !below && GuessOrigin(frame.file, frame.line, frame.function) == CodeOrigin::kUser;
      frames.insert(frames.end(),
                    {names.Of(frame.file), frame.line, names.Of(frame.function), own ? 1U : 0U});
    }
    return {{"id", site.id}, {"where", where}, {"backward", site.backward}, {"frames", frames}};
  });
}

Json StripJson(const Strip& strip) {
  const auto segment_json = [](const SegmentRecord* segment) -> Json {
    // An address may exceed 2^53.
    return {{"address", absl::StrCat("0x", absl::Hex(segment->address))},
            {"blocks", segment->blocks.size()}};
  };
  return {{"label", strip.label},
          {"bytes", strip.bytes},
          {"segments", ArrayOf(strip.segments, segment_json)}};
}

absl::flat_hash_map<Address, size_t> Holders(const Holdings& holdings, NameTable& names) {
  absl::flat_hash_map<Address, size_t> holders;
  for (const Holding& holding : holdings.held) {
    const size_t name = names.Of(HolderText(holding.holder));
    for (const Address block : holding.blocks) holders[block] = name;
  }
  return holders;
}

std::vector<const BlockRecord*> BlocksOf(const std::vector<Strip>& strips) {
  std::vector<const BlockRecord*> blocks;
  for (const Strip& strip : strips) {
    for (const SegmentRecord* segment : strip.segments) {
      for (const BlockRecord& block : segment->blocks) blocks.push_back(&block);
    }
  }
  return blocks;
}

// As columns, which a browser parses quickly.
Json BlocksJson(const std::vector<const BlockRecord*>& blocks, const BlockAges& ages,
                const absl::flat_hash_set<Address>& pins,
                const absl::flat_hash_map<Address, size_t>& holders) {
  const auto holder_of = [&](const BlockRecord* block) {
    const auto found = holders.find(block->address);
    return found == holders.end() ? 0 : found->second;
  };
  return {{"size", ArrayOf(blocks, [](auto* block) { return block->size; })},
          {"state", ArrayOf(blocks, [](auto* block) { return static_cast<int>(block->state); })},
          {"site", ArrayOf(blocks, [](auto* block) { return block->site; })},
          {"age", ArrayOf(blocks, [&](auto* block) { return ages.Of(*block); })},
          {"pin", ArrayOf(blocks, [&](auto* block) { return pins.count(block->address); })},
          {"holder", ArrayOf(blocks, holder_of)}};
}

// Each sample is the highest of its stretch of allocations, so that thinning loses no peak.
std::vector<StepSample> Samples(const DeviceHistory& history) {
  constexpr uint64_t kMostSamples = 1200;
  const uint64_t stride = history.recorded_allocations / kMostSamples + 1;
  std::vector<StepSample> samples;
  HistoryTotals totals;
  uint64_t allocations = 0;
  for (size_t i = 0; i < history.events.size(); ++i) {
    totals.Add(history.events[i]);
    if (i < history.first_recorded || history.events[i].kind != HistoryEvent::Kind::kAllocated) {
      continue;
    }
    if (allocations++ % stride == 0) samples.push_back({.step = allocations});
    samples.back().live = std::max(samples.back().live, totals.live);
    samples.back().reserved = std::max({samples.back().reserved, totals.reserved, totals.live});
  }
  return samples;
}

// A history, which may be null, shows more than the steps do, so it goes first.
Json TimelineJson(const DeviceSnapshot& device, const DeviceHistory* history) {
  const auto sample_json = [](const StepSample& sample) -> Json {
    return {{"at", sample.step},
            {"live", sample.live},
            {"reserved", sample.reserved},
            {"host", sample.host}};
  };
  return {
      {"unit", history == nullptr ? "step" : "allocation"},
      {"samples", ArrayOf(history == nullptr ? device.timeline : Samples(*history), sample_json)}};
}

Json DeviceJson(const Snapshot& snapshot, const DeviceReport& report, Json report_json,
                const PageExtras& extras, NameTable& names) {
  const DeviceSnapshot& device = SnapshotOf(snapshot, report);
  const auto found = std::ranges::find(extras.histories, report.index, &DeviceHistory::device);
  const DeviceHistory* history = found == extras.histories.end() ? nullptr : &*found;
  const std::vector<Strip> strips = ArrangeInStrips(device.heap);
  const BlockAges ages(snapshot, history);
  const auto usage_json = [](const SiteUsage& usage) -> Json {
    return {{"site", usage.site}, {"bytes", usage.bytes}};
  };
  const auto remarks = extras.remarks.find(report.index);
  const std::vector<const BlockRecord*> blocks = BlocksOf(strips);
  const SnapshotIndex index(snapshot);
  return {
      {"usage", UsageJson(DeviceView(index, device), report.breakdown, blocks, names)},
      {"report", std::move(report_json)},
      {"age_unit", ages.unit()},
      {"strips", ArrayOf(strips, StripJson)},
      {"blocks", BlocksJson(blocks, ages, NotablePins(report), Holders(snapshot.holdings, names))},
      {"timeline", TimelineJson(device, history)},
      {"peak", ArrayOf(device.heap.live_at_peak, usage_json)},
      {"remarks", remarks == extras.remarks.end() ? Json::array() : Json(remarks->second)}};
}

std::string PageData(const Snapshot& snapshot, const ProcessReport& report,
                     const PageExtras& extras) {
  NameTable names;
  Json json = ToJson(report);
  json.update({{"title", extras.title},
               {"never_used", kNeverUsedWhere},
               {"unknown", kUnknownWhere},
               {"names", nullptr}});
  json["sites"] = SitesJson(snapshot, names);
  for (size_t i = 0; i < report.devices.size(); ++i) {
    Json& device = json["devices"][i];
    device = DeviceJson(snapshot, report.devices[i], std::move(device), extras, names);
  }
  json["names"] = names.names();
  return JsonText(std::move(json));
}

}  // namespace

std::string RenderPage(const Snapshot& snapshot, const ProcessReport& report,
                       const PageExtras& extras) {
  // Users' text is only ever inside this JSON, where without a '<' it cannot end its element. The
  // scripts put it on the page as text nodes.
  const std::string data =
      absl::StrReplaceAll(PageData(snapshot, report, extras), {{"<", "\\u003c"}, {">", "\\u003e"}});
  const std::string_view page = PageTemplate();
  const size_t slot = page.find(kDataSlot);
  return absl::StrCat(page.substr(0, slot), data, page.substr(slot + kDataSlot.size()));
}

}  // namespace glassheap
