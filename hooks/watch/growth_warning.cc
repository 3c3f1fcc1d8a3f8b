#include "hooks/watch/growth_warning.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "allocator/findings/report.h"
#include "allocator/render/warnings.h"
#include "hooks/diagnosis/diagnosis.h"
#include "hooks/process/notice.h"

namespace glassheap {
namespace {

constexpr uint64_t kFewestRises = 6;
constexpr uint64_t kLooksAtTheRoom = 8;
// A job that once filled the device has no room by its peak, and would be looked at in each step.
constexpr uint64_t kLeastRoomShare = 32;
// A site that grows beside the fastest is named too from this share of its rate on.
constexpr double kNotableShare = 0.25;

// Follows one device's live bytes between steps.
class LiveBytesTrend {
 public:
  bool NeedsSnapshot(HeapReader& heap) {
    const HeapCounters now = heap.Counters();
    lowest_ = std::min(lowest_, now.live);
    if (now.live <= highest_) return false;
    highest_ = now.live;
    if (++rises_ < kFewestRises || now.live < next_look_) return false;
    const uint64_t capacity = heap.Capacity().value_or(0);
    const auto room_above = [&](uint64_t bytes) { return capacity - std::min(capacity, bytes); };
    next_look_ = now.live +
                 std::max(room_above(now.peak_live), capacity / kLeastRoomShare) / kLooksAtTheRoom;
    return capacity != 0 && now.live - lowest_ >= room_above(now.peak_live);
  }

 private:
  uint64_t lowest_ = UINT64_MAX;
  uint64_t highest_ = 0;
  uint64_t rises_ = 0;
  uint64_t next_look_ = 0;
};

bool IsSure(const GrowthRate& rate, const DeviceReport& device) {
  return rate.steps_left && *rate.steps_left <= rate.steps && !device.growing.empty() &&
         rate.bytes_per_step >= kNotableShare * device.growing.front().rate.bytes_per_step;
}

class GrowthWarning {
 public:
  explicit GrowthWarning(HeapSet& heaps) : heaps_(heaps), trends_(heaps.size()) {}

  void AfterStep() {
    if (busy_.exchange(true)) return;
    const absl::Cleanup done = [this] { busy_ = false; };
    bool needs_snapshot = false;
    for (const int device : heaps_.UsedDevices()) {
      needs_snapshot = trends_[device].NeedsSnapshot(heaps_[device].reader()) || needs_snapshot;
    }
    // The search for holders is slow, and can only withdraw a verdict, so it comes last.
    if (needs_snapshot && HasUnwarnedGrowth(BuildReport(TakeSnapshotWithoutHolders()))) {
      Warn(BuildReport(TakeSnapshot()));
    }
  }

 private:
  bool HasUnwarnedGrowth(const ProcessReport& report) const {
    return std::ranges::any_of(report.devices, [&](const DeviceReport& device) {
      return std::ranges::any_of(device.growing, [&](const GrowingSite& site) {
        return !site.intended && IsSure(site.rate, device) && !warned_.contains(site.where);
      });
    });
  }

  void Warn(const ProcessReport& report) {
    for (const DeviceReport& device : report.devices) {
      for (const Finding& finding : device.findings) {
        if (!finding.growth || finding.bytes == 0 || !IsSure(*finding.growth, device)) continue;
        if (warned_.insert(finding.where).second) Notice(GrowthWarningText(finding, device.index));
      }
    }
  }

  HeapSet& heaps_;
  std::atomic<bool> busy_ = false;  // It guards the rest.
  std::vector<LiveBytesTrend> trends_;
  std::set<std::string> warned_;
};

}  // namespace

void StartGrowthWarning(HeapSet& heaps) {
  static auto* const warning = new GrowthWarning(heaps);
  AfterEachStep([] { warning->AfterStep(); });
}

}  // namespace glassheap
