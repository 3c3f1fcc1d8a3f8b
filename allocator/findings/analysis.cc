#include "allocator/findings/analysis.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "allocator/base/sizes.h"

namespace glassheap {
namespace {

constexpr uint64_t kSmallestPage = 2 * kMiB;

// Whether earlier steps got further than this one, and as far as it would need to without `bytes`.
// Reserved memory shows what they took, but also rises for other reasons, as the peak does for this
// step's own temporaries.
bool FittedBefore(const DeviceView& view, uint64_t bytes) {
  const auto& timeline = view.device.timeline;
  if (view.failure == nullptr || timeline.empty() || view.snapshot.survived_ooms > 0) return false;
  const uint64_t reached = std::min(view.heap.peak_live, timeline.back().reserved);
  return reached > view.heap.live && reached - view.heap.live + bytes >= view.failure->bytes;
}

bool IsCause(const Analysis& analysis, const Finding& finding) {
  return finding.kind <= FindingKind::kCap || analysis.Matters(finding.bytes, kCausePercent) ||
         (finding.enough && FittedBefore(analysis.view, finding.bytes));
}

// Whether the findings so far, all acted on, would have let the request succeed.
bool Explained(const Analysis& analysis) {
  uint64_t bytes = 0;
  for (const Finding& finding : analysis.findings) {
    if (!IsCause(analysis, finding)) continue;
    if (finding.enough || finding.kind == FindingKind::kMappings) return true;
    bytes += finding.bytes;
  }
  return analysis.Covers(bytes);
}

void Rank(Analysis& analysis) {
  std::ranges::stable_sort(analysis.findings, std::greater(), [&](const Finding& finding) {
    const bool cause = finding.kind == FindingKind::kWorkingSet || IsCause(analysis, finding);
    return std::tuple(finding.kind == FindingKind::kMappings, finding.enough && cause,
                      finding.kind <= FindingKind::kCap, finding.kind == FindingKind::kWorkingSet,
                      finding.enough, finding.bytes);
  });
}

}  // namespace

AvailableMemory::AvailableMemory(const DeviceView& view, const Fragmentation& cache)
    : from_device(view.heap.device_free), from_cache(view.heap.capturing ? 0 : cache.reusable) {
  const HeapSnapshot& heap = view.heap;
  if (heap.capped)
    from_device =
        std::min(from_device, heap.cap - std::min(heap.cap, heap.reserved - heap.spill.bytes));
  if (view.failure == nullptr) return;
  uint64_t page = kSmallestPage;
  for (const SegmentRecord& segment : heap.segments) page = std::max(page, segment.page_size);
  const uint64_t bytes = view.failure->bytes;
  needed = bytes > UINT64_MAX - page ? bytes : RoundUp(bytes, page);
  if (!view.failure->out_of_mappings) short_by = needed - std::min(needed, total());
}

bool Analysis::Covers(uint64_t bytes) const {
  return view.failure != nullptr && !view.failure->out_of_mappings && bytes > 0 &&
         bytes >= available.short_by;
}

bool Analysis::CoveredBy(Freed freed) const {
  if (view.failure == nullptr) return false;
  const Fragmentation& before = report.fragmentation;
  const Fragmentation after = MeasureCache(view, freed);
  if (after.largest_hole > before.largest_hole && after.largest_hole >= view.failure->bytes) {
    return true;
  }
  // Before a capture, freed memory goes back to the device, where the capture can have it.
  return Covers(after.reusable - before.reusable);
}

bool Analysis::CoveredBy(const LiveBlocks& blocks) const {
  if (view.failure == nullptr) return false;
  absl::flat_hash_set<const BlockRecord*> freed;
  freed.reserve(blocks.size());
  for (const LiveBlock* block : blocks) freed.insert(block->record);
  return CoveredBy([&](const BlockRecord& block) { return freed.contains(&block); });
}

bool Analysis::Matters(uint64_t bytes, uint64_t percent) const {
  return IsShare(bytes, percent, view.heap.reserved);
}

bool Analysis::IsWorthNamingIdle(uint64_t bytes, bool enough) const {
  constexpr uint64_t kLeastUnlessEnough = 32 * kMiB;
  if (enough) return Matters(bytes, kPercentIfEnough);
  return bytes >= kLeastUnlessEnough && Matters(bytes, kPercentAlways);
}

uint64_t Analysis::ContextBytes() const {
  if (view.snapshot.simulated) return 0;
  return std::min(report.balance.outside, ContextAllowance(report.balance.total));
}

bool Analysis::IsClaimed(const BlockRecord& block) const {
  const LiveBlock* live = view.FindLive(block.address);
  return live != nullptr && live->record == &block && live->claimed;
}

std::vector<Finding> CollectFindings(DeviceView& view, const DeviceReport& report,
                                     const AvailableMemory& available, const Growth& growth) {
  Analysis analysis = {view, report, available};
  FindOversizedRequest(analysis);
  FindMappings(analysis);
  FindCap(analysis);
  FindHeld(analysis, HoldKind::kGarbage);
  FindHeld(analysis, HoldKind::kException);
  FindGrowth(analysis, growth);
  FindHeld(analysis, HoldKind::kLingeringGraph);
  FindPrivatePools(analysis);
  FindPendingFrees(analysis);
  FindFragmentation(analysis);
  FindOutside(analysis);
  if (view.failure != nullptr && !Explained(analysis)) FindWorkingSet(analysis);
  Rank(analysis);
  FindSpilled(analysis);
  FindCorruption(analysis);
  return std::move(analysis.findings);
}

}  // namespace glassheap
