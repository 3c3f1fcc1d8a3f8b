#include "hooks/diagnosis/step_sampler.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "allocator/steps/step_comparison.h"
#include "hooks/process/host_memory.h"

namespace glassheap {
namespace {

// A sample costs some microseconds, and so may a whole step. After a burst, which lets a fast leak
// be seen step by step, there is one sample in each interval.
constexpr int64_t kIntervalNanos = 4'000'000;
constexpr int64_t kBurstSamples = 1024;
// Steps between two looks at the clock. A prime, so as not to match the period of a window of
// steps.
constexpr Stamp kStepsSkipped = 13;

// A step that the program marks counts when it ends, and a detected one when it begins.
uint64_t StepsBegun(const StepDetector::View& view, bool failed) {
  const bool under_way = view.marked ? failed : view.completed > 0;
  return uint64_t{view.completed} + (under_way ? 1 : 0);
}

void NumberSteps(const StepMap& map, SpillRecord& spill) {
  for (uint32_t& stamp : spill.steps) stamp = map.StepOf(stamp);
  std::ranges::sort(spill.steps);
  const auto repeated = std::ranges::unique(spill.steps);
  spill.step_count -= repeated.size();
  spill.steps.erase(repeated.begin(), repeated.end());
}

}  // namespace

StepSampler::StepSampler(HeapView& heaps, std::function<SiteTraits(SiteId)> classify,
                         std::function<ModuleId()> running_module)
    : heaps_(heaps),
      classify_(std::move(classify)),
      detector_(classify_, std::move(running_module)) {}

void StepSampler::Join(SiteId site, Thread& thread) {
  const bool engine = site >= kFirstSite && classify_(site).kind == SiteKind::kBackward;
  thread.latest = engine ? &engine_stamp_ : &threads_.Join();
}

bool StepSampler::RateAllowsSample() {
  const int64_t now =
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  if (next_sample_time_ > now) return false;
  next_sample_time_ =
      std::max(next_sample_time_, now - kBurstSamples * kIntervalNanos) + kIntervalNanos;
  return true;
}

void StepSampler::BetweenSteps(Stamp stamp, uint64_t requests) {
  if (stamp < next_look_.load(std::memory_order_relaxed) || !Sample(stamp, requests)) return;
  if (void (*const listener)() = listener_.load(std::memory_order_acquire)) listener();
}

bool StepSampler::Sample(Stamp stamp, uint64_t requests) {
  const absl::MutexLock lock(&mutex_);
  if (!RateAllowsSample()) {
    next_look_.store(stamp + kStepsSkipped, std::memory_order_relaxed);
    return false;
  }
  const uint64_t host = ResidentBytes();
  for (const int device : heaps_.UsedDevices()) {
    StepHistory& history = histories_[device];
    if (history.revision() != detector_.Revision()) history.Revise(detector_.Look().map);
    history.Add({stamp, heaps_.Live(device), heaps_.Reserved(device), host, requests},
                heaps_.LiveBySite(device));
  }
  return true;
}

uint64_t StepSampler::NoteFailure(SiteId site, uint64_t layers) {
  sizes_.NoteFailure(site);
  if (layers > 0) detector_.RetractLayers(layers);
  return StepsBegun(detector_.Look(), /*failed=*/true);
}

void StepSampler::Fill(Snapshot& snapshot) {
  const absl::MutexLock lock(&mutex_);
  const StepDetector::View view = detector_.Look();
  snapshot.steps = StepsBegun(view, snapshot.failure.has_value());
  snapshot.step_site = view.marker;
  for (const Stamp stamp : threads_.Latest()) {
    snapshot.thread_steps.push_back(view.map.StepOf(stamp));
  }
  for (DeviceSnapshot& device : snapshot.devices) {
    StepHistory& history = histories_[device.heap.device];
    history.Fill(view.map, device);
    NumberSteps(view.map, device.heap.spill);
    const bool failed = snapshot.failure && snapshot.failure->device == device.heap.device;
    MarkSitesThatFollowInputs(device, failed, sizes_);
    if (!failed) continue;
    snapshot.fitted =
        FindFittedStep(device, snapshot.failure->site, view.completed, view.map, sizes_, history);
  }
}

}  // namespace glassheap
