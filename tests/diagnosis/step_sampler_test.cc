#include "hooks/diagnosis/step_sampler.h"

#include <malloc.h>

#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "allocator/base/sizes.h"
#include "gtest/gtest.h"

namespace glassheap {
namespace {

// Has one block more at each sample.
class FakeHeaps : public HeapView {
 public:
  std::vector<int> UsedDevices() override { return {0}; }
  HeapSnapshot Snapshot(int) override { return {}; }
  std::vector<SiteUsage> LiveBySite(int) override {
    const uint64_t blocks = ++samples;
    return {{kFirstSite, blocks * 512, blocks}};
  }
  uint64_t Live(int) override { return samples * 512; }
  uint64_t Reserved(int) override { return kGiB; }
  void AddObserver(HeapObserver*) override {}
  void RemoveObserver(HeapObserver*) override {}

  std::atomic<uint64_t> samples = 0;
};

class StepWatchTest : public testing::Test {
 protected:
  void Run(int steps, size_t thread = 0) {
    for (int i = 0; i < steps; ++i) {
      watch_.Note(kFirstSite, 512, threads_.at(thread));
      watch_.Note(kFirstSite + 1, 512, threads_.at(thread));
    }
  }

  Snapshot Take() {
    Snapshot snapshot;
    snapshot.devices.emplace_back();
    watch_.Fill(snapshot);
    return snapshot;
  }

  FakeHeaps heaps_;
  StepSampler watch_{heaps_, [](SiteId) { return SiteTraits(); }, [] { return 0; }};
  std::array<StepSampler::Thread, 4> threads_;
};

TEST_F(StepWatchTest, SamplesEachOfTheFirstSteps) {
  Run(100);
  const Snapshot snapshot = Take();
  EXPECT_EQ(snapshot.steps, 100);
  EXPECT_EQ(snapshot.devices[0].timeline.size(), 99);
  EXPECT_GT(snapshot.devices[0].timeline.back().host, kMiB);
  EXPECT_EQ(snapshot.devices[0].histories.at(0).blocks.values.back(), 99);
}

TEST_F(StepWatchTest, BookkeepingDoesNotGrowOverAMillionSteps) {
  Run(1000);
  const size_t before = mallinfo2().uordblks;
  Run(1'000'000);
  EXPECT_LE(mallinfo2().uordblks, before + 4 * kKiB);
  const Snapshot snapshot = Take();
  EXPECT_EQ(snapshot.steps, 1'001'000);
  EXPECT_EQ(snapshot.devices[0].timeline.size(), StepHistory::kMaxSamples);
  EXPECT_LT(heaps_.samples, 100'000);
}

TEST_F(StepWatchTest, CountsMarkedStepsWhenTheyEnd) {
  for (int i = 0; i < 7; ++i) {
    Run(10);
    watch_.Mark();
  }
  EXPECT_EQ(Take().steps, 7);
  EXPECT_EQ(Take().devices[0].timeline.size(), 7);
}

TEST_F(StepWatchTest, KeepsItsTimelineInOrderAmongThreads) {
  std::vector<std::jthread> threads;
  for (size_t i = 0; i < threads_.size(); ++i) threads.emplace_back([this, i] { Run(5000, i); });
  for (int i = 0; i < 50; ++i) {
    const std::vector<StepSample> timeline = Take().devices[0].timeline;
    EXPECT_EQ(std::ranges::adjacent_find(timeline, std::greater_equal(), &StepSample::step),
              timeline.end());
  }
}

}  // namespace
}  // namespace glassheap
