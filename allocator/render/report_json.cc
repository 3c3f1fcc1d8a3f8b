#include "allocator/render/report_json.h"

#include "allocator/io/json.h"
#include "allocator/render/finding_words.h"
#include "allocator/render/holding_words.h"
#include "allocator/render/option_words.h"
#include "allocator/render/wording.h"

namespace glassheap {
namespace {

Json NameOrNull(const std::string& name) { return name.empty() ? Json() : Json(name); }

Json WithRate(Json object, const GrowthRate& rate) {
  object.update({{"steps", rate.steps},
                 {"bytes_per_step", rate.bytes_per_step},
                 {"blocks_per_step", rate.blocks_per_step},
                 {"host_bytes_per_step", rate.host_bytes_per_step},
                 {"steps_left", OrNull(rate.steps_left)}});
  return object;
}

Json FailureJson(const Failure& failure) {
  return {{"bytes", failure.bytes},
          {"where", failure.where},
          {"short_by", failure.short_by},
          {"capturing", failure.capturing},
          {"out_of_mappings", failure.out_of_mappings},
          {"module", NameOrNull(failure.module)},
          {"operator", NameOrNull(failure.op)},
          {"tag", NameOrNull(failure.tag)}};
}

Json SiteJson(const SiteRow& row) {
  return {{"where", row.where},
          {"live", row.live},
          {"pending", row.pending},
          {"cached", row.cached},
          {"spilled", row.spilled},
          {"live_blocks", row.live_blocks},
          {"holder", NameOrNull(HolderText(row.holder))},
          {"source", NameOrNull(row.source)}};
}

Json GroupJson(const Group& group) {
  return {{"name", group.name}, {"live", group.live}, {"at_peak", group.at_peak}};
}

Json TensorJson(const LargeTensor& tensor) {
  return {{"bytes", tensor.bytes}, {"count", tensor.count},      {"shape", tensor.shape},
          {"dtype", tensor.dtype}, {"where", tensor.where},      {"module", tensor.module},
          {"operator", tensor.op}, {"role", NameOf(tensor.role)}};
}

Json EstimateJson(const StepEstimate& estimate) {
  const auto if_in_layer = [&](uint64_t number) {
    return estimate.layer > 0 ? Json(number) : Json();
  };
  return {{"needs", estimate.needs},
          {"short_by", estimate.ShortBy()},
          {"layer", if_in_layer(estimate.layer)},
          {"layers", if_in_layer(estimate.layers)}};
}

Json WithAdvice(Json object, const Advice& advice) {
  object["options"] = ArrayOf(advice.options, [&](const Option& option) -> Json {
    return {
        {"change", ChangeText(option, advice)}, {"saves", option.saves}, {"enough", option.enough}};
  });
  object["estimate"] = advice.estimate ? EstimateJson(*advice.estimate) : Json();
  return object;
}

Json FragmentationJson(const Fragmentation& cache) {
  const auto pin_json = [](const Pin& pin) -> Json {
    return {{"where", pin.where},
            {"pinned", pin.pinned},
            {"bytes", pin.bytes},
            {"blocks", pin.blocks.size()}};
  };
  return {{"reusable", cache.reusable},
          {"pinned", cache.pinned},
          {"in_pools", cache.in_pools},
          {"largest_hole", cache.largest_hole},
          {"pins", ArrayOf(cache.pins, pin_json)}};
}

Json WorkingSetJson(const WorkingSet& set) {
  Json roles;
  for (size_t i = 0; i < kRoleNames.size(); ++i)
    roles[std::string(kRoleNames.at(i))] = set.by_role.at(i);
  const auto row_json = [](const WorkingSetRow& row) -> Json {
    return {{"where", row.where}, {"role", NameOf(row.role)}, {"bytes", row.bytes}};
  };
  return {{"at_peak", set.at_peak},
          {"bytes", set.bytes},
          {"roles", roles},
          {"sites", ArrayOf(set.rows, row_json)}};
}

Json GrowingJson(const GrowingSite& site) {
  return WithRate({{"where", site.where}, {"bytes", site.bytes}, {"intended", site.intended}},
                  site.rate);
}

Json ProcessJson(const OtherProcess& process) {
  return {{"pid", process.pid}, {"name", NameOrNull(process.name)}, {"bytes", process.bytes}};
}

Json LibraryJson(const DeviceReport::Library& library) {
  return {{"name", library.name}, {"where", library.where}, {"bytes", library.bytes}};
}

Json SpillJson(const SpillSummary& spill) {
  const auto line_json = [](const SpillSummary::Line& line) -> Json {
    return {{"where", line.where}, {"bytes", line.bytes}};
  };
  return {{"limit", spill.limit},           {"peak", spill.peak},
          {"needs_more", spill.needs_more}, {"step_count", spill.step_count},
          {"steps", spill.steps},           {"sites", ArrayOf(spill.lines, line_json)}};
}

Json WithDamage(Json object, const CorruptionFacts& facts) {
  object.update({{"damage", kDamageNames.at(static_cast<size_t>(facts.damage.kind))},
                 {"offset", facts.damage.offset},
                 {"size", facts.damage.size},
                 {"freed_at", NameOrNull(facts.freed_at)},
                 {"blocks", facts.damage.blocks}});
  return object;
}

Json DeviceJson(const DeviceReport& device, Grouping by) {
  const Balance& balance = device.balance;
  const auto if_known = [&](uint64_t bytes) { return balance.total > 0 ? Json(bytes) : Json(); };
  return {{"index", device.index},
          {"live", balance.live},
          {"pending", balance.pending},
          {"cached", balance.cached},
          {"reserved", balance.reserved},
          {"spilled", balance.spilled},
          {"outside", if_known(balance.outside)},
          {"other_processes", OrNull(balance.other_processes)},
          {"free", if_known(balance.free)},
          {"total", if_known(balance.total)},
          {"cap", OrNull(balance.cap)},
          {"peak_live", device.peak_live},
          {"peak_reserved", device.peak_reserved},
          {"ooms", device.ooms},
          {"driver_calls", device.driver_calls},
          {"spill", device.spill ? SpillJson(*device.spill) : Json()},
          {"failure", device.failure ? FailureJson(*device.failure) : Json()},
          {"findings", ArrayOf(device.findings, [](const Finding& one) { return ToJson(one); })},
          {"sites", ArrayOf(device.sites, SiteJson)},
          {"fragmentation", FragmentationJson(device.fragmentation)},
          {"working_set", WorkingSetJson(device.working_set)},
          {"groups", ArrayOf(device.breakdown.By(by), GroupJson)},
          {"tensors", ArrayOf(device.breakdown.tensors, TensorJson)},
          {"growing", ArrayOf(device.growing, GrowingJson)},
          {"processes", ArrayOf(device.processes, ProcessJson)},
          {"libraries", ArrayOf(device.libraries, LibraryJson)}};
}

}  // namespace

Json ToJson(const Finding& finding) {
  const FindingWords words = WordsOf(finding);
  const Json json = {{"kind", NameOf(finding.kind)},
                     {"bytes", finding.bytes},
                     {"where", NameOrNull(finding.where)},
                     {"holder", NameOrNull(HolderOf(finding))},
                     {"evidence", words.evidence},
                     {"advice", words.advice},
                     {"enough", finding.enough}};
  if (const auto* facts = std::get_if<WorkingSetFacts>(&finding.facts))
    return WithAdvice(json, facts->advice);
  if (const auto* facts = std::get_if<CorruptionFacts>(&finding.facts))
    return WithDamage(json, *facts);
  return finding.growth ? WithRate(json, *finding.growth) : json;
}

Json ToJson(const ProcessReport& report) {
  return {{"format", kReportFormat},
          {"origin", kOriginNames.at(static_cast<size_t>(report.origin))},
          {"occasion", kOccasionNames.at(static_cast<size_t>(report.occasion))},
          {"simulated", report.simulated},
          {"command", report.command},
          {"pid", report.pid},
          {"rank", OrNull(report.rank)},
          {"steps", report.steps},
          {"survived_ooms", report.survived_ooms},
          {"host", report.host},
          {"host_bytes_per_step", report.host_bytes_per_step},
          {"notes", NotesOf(report)},
          {"devices", ArrayOf(report.devices, [&](const DeviceReport& device) {
             return DeviceJson(device, report.by);
           })}};
}

std::string ReportJson(const ProcessReport& report) { return JsonText(ToJson(report)); }

}  // namespace glassheap
