// Cached memory that cannot serve a request: live blocks pin it, or a capture forbids moving it.
#include <algorithm>

#include "allocator/findings/analysis.h"

namespace glassheap {
namespace {

void FindIdleInCapture(Analysis& analysis) {
  const uint64_t idle = analysis.report.fragmentation.reusable;
  if (!analysis.view.heap.capturing || !analysis.Covers(idle)) return;
  analysis.findings.push_back({.kind = FindingKind::kFragmentation,
                               .bytes = idle,
                               .enough = true,
                               .facts = IdleInCaptureFacts()});
}

}  // namespace

void FindFragmentation(Analysis& analysis) {
  FindIdleInCapture(analysis);
  const DeviceView& view = analysis.view;
  if (!analysis.Matters(analysis.report.fragmentation.pinned, kPercentIfEnough)) return;
  // What an earlier finding's blocks pin goes away with them. But if they are small themselves,
  // what they pin is the cause.
  const uint64_t claimed = view.heap.live - BytesOf(analysis.view.Unclaimed());
  const bool explains = analysis.Matters(claimed, kCausePercent);
  const auto accounted = [&](const BlockRecord& block) {
    return block.state == BlockState::kPending || (explains && analysis.IsClaimed(block));
  };
  const Fragmentation cache = SurveyCache(view, accounted);
  const uint64_t bytes = std::min(cache.pinned, analysis.report.fragmentation.pinned);
  const bool enough = analysis.Covers(bytes);
  if (!analysis.IsWorthNamingIdle(bytes, enough) || (view.failure != nullptr && !enough)) return;

  const Pin& pin = cache.pins.front();
  const uint64_t gain = GainFromPages(view, accounted);
  const bool pages_help = view.failure != nullptr ? analysis.Covers(gain) : gain > bytes / 2;
  const Holding* holding = view.index.FactsOf(pin.blocks.front()).holding;
  analysis.findings.push_back({.kind = FindingKind::kFragmentation,
                               .bytes = bytes,
                               .where = pin.where,
                               .holder = holding != nullptr ? holding->holder : Holder(),
                               .enough = enough,
                               .facts = PinnedFacts{.blocks = pin.blocks.size(),
                                                    .bytes = pin.bytes,
                                                    .pinned = std::min(pin.pinned, bytes),
                                                    .pages_help = pages_help,
                                                    .origin = view.snapshot.origin}});
}

}  // namespace glassheap
