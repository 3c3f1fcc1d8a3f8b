#include "hooks/diagnosis/repeats.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "allocator/base/sizes.h"
#include "allocator/findings/rules.h"

namespace glassheap {
namespace {

constexpr size_t kMostKnown = 32;
constexpr uint64_t kMostBlocksKept = 1'000'000;  // Some tens of MiB on the host.
constexpr size_t kMostRowsKept = 16;
constexpr uint64_t kPage = 2 * kMiB;
// The part of the live memory that may differ, in hundredths. It widens with each answer that one
// site has needed, so a program whose OOMs all differ a little soon has none but repeats.
constexpr uint64_t kPercentPerAnswer = 2;
constexpr uint64_t kMostPercent = 24;
// A search that could not even begin may succeed at the next OOM.
constexpr uint64_t kTriesToSearch = 3;

uint64_t Gap(uint64_t a, uint64_t b) { return std::max(a, b) - std::min(a, b); }

uint64_t Distance(const OomState& then, const OomState& now) {
  uint64_t distance = Gap(then.figures.reserved + then.figures.device_free,
                          now.figures.reserved + now.figures.device_free);
  auto old = then.live_by_site.begin();
  for (const SiteUsage& usage : now.live_by_site) {
    for (; old != then.live_by_site.end() && old->site < usage.site; ++old) distance += old->bytes;
    const bool both = old != then.live_by_site.end() && old->site == usage.site;
    distance += Gap(usage.bytes, both ? (old++)->bytes : 0);
  }
  for (; old != then.live_by_site.end(); ++old) distance += old->bytes;
  return distance;
}

// Of the cache, as much is taken to be unusable as was then.
uint64_t Reusable(const ExplainedOom& known, const HeapFigures& now) {
  const Fragmentation& cache = known.brief.devices.front().fragmentation;
  return Minus(now.reserved, now.live + now.pending + cache.pinned + cache.in_pools);
}

uint64_t ShortBy(const ExplainedOom& known, const OomState& now) {
  const HeapFigures& figures = now.figures;
  const bool capturing = known.brief.devices.front().failure.value_or(Failure()).capturing;
  const uint64_t from_device =
      std::min(figures.device_free, Minus(figures.cap.value_or(UINT64_MAX), figures.reserved));
  const uint64_t bytes = now.request.bytes;
  if (now.request.out_of_mappings) return 0;
  return Minus(bytes > UINT64_MAX - kPage ? bytes : RoundUp(bytes, kPage),
               from_device + (capturing ? 0 : Reusable(known, figures)));
}

// Whether some memory would cover one of the two shortfalls, but not the other.
bool CoversOnlyOne(const ExplainedOom& known, const OomState& now) {
  const DeviceReport& device = known.brief.devices.front();
  const uint64_t before = ShortBy(known, known.state);
  const uint64_t after = ShortBy(known, now);
  const auto covers_one = [&](uint64_t bytes) { return (bytes >= before) != (bytes >= after); };
  for (const uint64_t idle : {device.balance.pending, device.balance.outside,
                              device.fragmentation.pinned, device.fragmentation.in_pools}) {
    if (IsShare(idle, kPercentIfEnough, device.balance.reserved) && covers_one(idle)) return true;
  }
  return std::ranges::any_of(device.findings, [&](const Finding& finding) {
    return finding.kind != FindingKind::kOversizedRequest && covers_one(finding.bytes);
  });
}

auto Identity(const OomState& state) {
  const FailedRequest& request = state.request;
  return std::tie(request.device, request.site, request.pool, request.out_of_mappings,
                  state.figures.cap);
}

bool IsRepeat(const ExplainedOom& known, const OomState& now, uint64_t percent) {
  const auto [smaller, larger] = std::minmax(known.state.request.bytes, now.request.bytes);
  // The request then tells the size of the batch, on which the advice depends.
  if (known.in_flight > 0 && larger / 3 > smaller / 2) return false;
  const uint64_t total = known.brief.devices.front().balance.total;
  return IsOversized(smaller, total, 0) == IsOversized(larger, total, 0) &&
         !CoversOnlyOne(known, now) &&
         Distance(known.state, now) <= now.figures.live / 100 * percent + kPage;
}

uint64_t BytesInFlight(const Snapshot& snapshot, int device_index) {
  const SnapshotIndex index(snapshot);
  const auto device = std::ranges::find(snapshot.devices, device_index,
                                        [](const DeviceSnapshot& d) { return d.heap.device; });
  uint64_t bytes = 0;
  for (const LiveBlock& block : DeviceView(index, *device).live) {
    const Holding* holding = block.holding;
    if (holding != nullptr && (holding->kind == HoldKind::kGraph || holding->per_turn)) {
      bytes += block.record->size;
    }
  }
  return IsShare(bytes, kPercentIfEnough, device->heap.live) ? bytes : 0;
}

// Copying it must not take long either.
ProcessReport Abridged(ProcessReport report) {
  std::erase_if(report.devices, [](const DeviceReport& device) { return !device.failure; });
  DeviceReport& device = report.devices.front();
  std::ranges::stable_sort(device.sites, std::greater(),
                           [](const SiteRow& row) { return row.live + row.pending + row.cached; });
  device.sites.resize(std::min(device.sites.size(), kMostRowsKept));
  device.fragmentation.pins.resize(std::min(device.fragmentation.pins.size(), kMostRowsKept));
  for (Pin& pin : device.fragmentation.pins) pin.blocks.clear();
  for (Finding& finding : device.findings) {
    if (auto* held = std::get_if<HeldFacts>(&finding.facts)) held->holding.blocks.clear();
    auto* growth = std::get_if<GrowthFacts>(&finding.facts);
    if (growth != nullptr && growth->remedy) growth->remedy->blocks.clear();
  }
  return report;
}

uint64_t BlocksIn(const Snapshot& snapshot) {
  uint64_t blocks = 0;
  for (const DeviceSnapshot& device : snapshot.devices) {
    for (const SegmentRecord& segment : device.heap.segments) blocks += segment.blocks.size();
  }
  return blocks;
}

}  // namespace

ExplainedOom::ExplainedOom(OomState state, std::shared_ptr<const Snapshot> snapshot,
                           ProcessReport report, DumpOutcome dump)
    : state(std::move(state)),
      snapshot(std::move(snapshot)),
      brief(Abridged(std::move(report))),
      dump(std::move(dump)),
      layers(brief.steps < this->snapshot->steps ? this->snapshot->steps - brief.steps + 1 : 0),
      in_flight(BytesInFlight(*this->snapshot, this->state.request.device)) {}

ProcessReport ExplainedOom::ReportFor(const OomState& repeat) const {
  ProcessReport report = brief;
  report.repeat_of = brief.survived_ooms + 1;
  DeviceReport& device = report.devices.front();
  const HeapFigures& now = repeat.figures;
  Balance& balance = device.balance;
  balance.live = now.live;
  balance.pending = now.pending;
  balance.cached = Minus(now.reserved, now.live + now.pending);
  balance.reserved = now.reserved;
  balance.spilled = now.spilled;
  balance.free = std::min(now.device_free, Minus(balance.total, now.reserved));
  balance.outside = Minus(balance.total, now.reserved + balance.free);
  if (balance.other_processes) {
    balance.other_processes = std::min(*balance.other_processes, balance.outside);
  }
  Fragmentation& cache = device.fragmentation;
  cache.reusable = Reusable(*this, now);
  cache.in_pools = std::min(cache.in_pools, balance.cached - cache.reusable);
  cache.pinned = balance.cached - cache.reusable - cache.in_pools;
  if (device.failure) {
    device.failure->bytes = repeat.request.bytes;
    device.failure->short_by = ShortBy(*this, repeat);
  }
  for (Finding& finding : device.findings) {
    auto* oversized = std::get_if<OversizedFacts>(&finding.facts);
    if (oversized == nullptr || finding.bytes == repeat.request.bytes) continue;
    finding.bytes = repeat.request.bytes;
    oversized->broadcast.reset();
  }
  return report;
}

std::shared_ptr<const ExplainedOom> KnownOoms::Find(const OomState& now) {
  const uint64_t redone = Minus(now.figures.allocated, allocated_);
  allocated_ = now.figures.allocated;
  stuck_ = redone < to_redo_ / 2;
  const auto same_site = [&](const auto& known) { return Identity(known->state) == Identity(now); };
  const auto answers = static_cast<uint64_t>(std::ranges::count_if(known_, same_site));
  const uint64_t percent = std::min(answers * kPercentPerAnswer, kMostPercent);
  const auto found = std::ranges::find_if(known_, [&](const auto& known) {
    const Holdings& holdings = known->snapshot->holdings;
    if (answers < kTriesToSearch && holdings.held.empty() && !holdings.left_out.empty())
      return false;
    return same_site(known) && known->stuck == stuck_ && IsRepeat(*known, now, percent);
  });
  if (found == known_.end()) return nullptr;
  std::rotate(known_.begin(), found, found + 1);
  if (!stuck_) to_redo_ = known_.front()->in_flight;
  return known_.front();
}

std::vector<std::shared_ptr<const ExplainedOom>> KnownOoms::Add(std::shared_ptr<ExplainedOom> oom) {
  oom->stuck = stuck_;
  if (!stuck_) to_redo_ = oom->in_flight;
  known_.push_front(std::move(oom));
  uint64_t blocks = 0;
  for (const auto& known : known_) blocks += BlocksIn(*known->snapshot);
  std::vector<std::shared_ptr<const ExplainedOom>> forgotten;
  while (known_.size() > kMostKnown || (known_.size() > 2 && blocks > kMostBlocksKept)) {
    blocks -= BlocksIn(*known_.back()->snapshot);
    forgotten.push_back(std::move(known_.back()));
    known_.pop_back();
  }
  return forgotten;
}

}  // namespace glassheap
