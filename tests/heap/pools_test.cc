// Private pools, captures and checkpoints.
#include "tests/heap/heap_fixture.h"

namespace glassheap {
namespace {

constexpr PoolId kPool = {1, 0};

class Pools : public HeapFixture {
 protected:
  void SetUp() override {
    Start(128 * kMiB);
    stream_ = sim::CreateStream(0);
  }

  StreamId stream() const { return stream_; }

 private:
  StreamId stream_ = 0;
};

TEST_F(Pools, AGraphKeepsItsFreedBlocksUntilItsPoolIsReleased) {
  BeginCapture(kPool, stream(), 2);
  Give(Take(80 * kMiB, stream()));
  const sim::Graph graph = EndCapture(kPool, stream());
  EXPECT_EQ(heap().EmptyCache(), absl::OkStatus());
  EXPECT_TRUE(RunsOut(80 * kMiB));
  EXPECT_TRUE(sim::LaunchGraph(graph, 0, stream()));
  EXPECT_EQ(heap().pools().Release(kPool), absl::OkStatus());
  Take(80 * kMiB);
  EXPECT_TRUE(heap().reader().Snapshot().pools.empty());
}

TEST_F(Pools, NothingIsReclaimedDuringACapture) {
  Give(Take(100 * kMiB));
  BeginCapture(kPool, stream(), 2);
  EXPECT_EQ(heap().EmptyCache(), absl::OkStatus());
  EXPECT_TRUE(RunsOut(60 * kMiB, stream()));
  EXPECT_EQ(heap().reader().Reserved(), 100 * kMiB);
  EXPECT_NE(EndCapture(kPool, stream()), 0);
}

TEST_F(Pools, AFailedCaptureThatIsNeverClosedDoesNotStopReclaiming) {
  Give(Take(100 * kMiB));
  BeginCapture(kPool, stream(), 2);
  sim::InvalidateCapture(0, stream());
  EXPECT_EQ(sim::EndCapture(0, stream()), 0);
  EXPECT_EQ(heap().EmptyCache(), absl::OkStatus());
  EXPECT_EQ(heap().reader().Reserved(), 0);
}

TEST_F(Pools, AMemPoolsCacheIsReclaimedInItsScopeOnly) {
  ASSERT_EQ(heaps().OpenScope(0, ScopeOf(kPool), 0, 2), absl::OkStatus());
  Give(Take(70 * kMiB));
  Give(Take(80 * kMiB));
  ASSERT_EQ(heaps().CloseScope(0, kPool), absl::OkStatus());
  EXPECT_TRUE(RunsOut(70 * kMiB));

  ASSERT_EQ(heap().pools().Configure(kPool, {.use_on_oom = true}), absl::OkStatus());
  Take(70 * kMiB);
  EXPECT_EQ(heap().reader().Reserved(), 80 * kMiB);
}

TEST_F(Pools, NoSplitGivesEachBlockAWholeSegment) {
  ASSERT_EQ(heaps().OpenScope(0, ScopeOf(kPool), 0, 2), absl::OkStatus());
  ASSERT_EQ(heap().pools().Configure(kPool, {.no_split = true}), absl::OkStatus());
  Take(4 * kMiB);
  Take(4 * kMiB);
  EXPECT_EQ(heap().reader().Snapshot().segments.size(), 2);
  EXPECT_EQ(heap().reader().Live(), heap().reader().Reserved());
}

TEST_F(Pools, RestoringACheckpointMakesTheSameBlocksLive) {
  BeginCapture(kPool, stream(), 2);
  const Address dropped = Take(3 * kMiB, stream());
  const Address output = Take(5 * kMiB, stream(), 7);
  Give(dropped);
  EndCapture(kPool, stream());
  const PoolCheckpoint checkpoint = *heap().pools().Checkpoint(kPool);
  Give(output);
  BeginCapture(kPool, stream(), 2);
  const Address later = Take(6 * kMiB, stream());
  EndCapture(kPool, stream());

  EXPECT_EQ(heap().pools().Restore(checkpoint).value_or(std::vector<Address>{}),
            std::vector<Address>{later});
  EXPECT_EQ(heap().reader().LiveBySite(), (std::vector<SiteUsage>{{7, 5 * kMiB, 1}}));
  Give(output);
}

TEST_F(Pools, MisuseIsAnError) {
  EXPECT_TRUE(absl::IsNotFound(heap().pools().Release(kPool)));
  EXPECT_FALSE(heaps().CloseScope(0, kPool).ok());
  EXPECT_FALSE(heaps().OpenScope(0, ScopeOf(kDefaultPool), 0, 2).ok());
  EXPECT_EQ(heaps().OpenScope(0, ScopeOf(kPool), 0, 2), absl::OkStatus());
  EXPECT_FALSE(heaps().OpenScope(0, ScopeOf(kPool), 0, 2).ok());
}

}  // namespace
}  // namespace glassheap
