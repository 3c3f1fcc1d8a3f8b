// Requests that go to host memory, and the callback that comes before them.
#include "tests/heap/heap_fixture.h"

namespace glassheap {
namespace {

constexpr uint64_t kDevice = 64 * kMiB;

class Spilling : public HeapFixture {
 protected:
  Address Fill(uint64_t spill, HeapCallbacks callbacks = {}) {
    Start(kDevice, {.spill = spill}, std::move(callbacks), {.real_bytes = true});
    return Take(kDevice);
  }
  HeapCounters Now() { return heap().reader().Counters(); }
};

TEST_F(Spilling, ServesWhatTheDeviceCannotUpToTheLimit) {
  Fill(24 * kMiB);
  const Address first = Take(16 * kMiB, 0, 7);
  EXPECT_TRUE(RunsOut(16 * kMiB));
  const Address second = Take(8 * kMiB, 0, 8);
  EXPECT_TRUE(RunsOut(1));
  EXPECT_EQ(Now().spilled, 24 * kMiB);
  EXPECT_EQ(Now().live, kDevice);
  EXPECT_EQ(Now().reserved, kDevice);
  EXPECT_EQ(heap().reader().Validate(), absl::OkStatus());
  Give(first);
  Give(second);
  const HeapSnapshot snapshot = heap().reader().Snapshot();
  EXPECT_EQ(snapshot.spill.bytes, 0);
  EXPECT_EQ(snapshot.spill.peak, 24 * kMiB);
  EXPECT_EQ(snapshot.peak_live - snapshot.spill.capacity, 24 * kMiB);
  EXPECT_EQ(snapshot.spill.sites, (std::vector<SiteUsage>{{7, 16 * kMiB, 1}, {8, 8 * kMiB, 1}}));
  Take(24 * kMiB);  // What was freed makes way.
  EXPECT_EQ(sim::CallCount("cuMemFreeHost"), 2);
}

TEST_F(Spilling, NeverHandsOutHostMemoryWhileTheDeviceHasRoom) {
  const Address large = Fill(kGiB);
  Give(Take(16 * kMiB));
  const Address kept = Take(16 * kMiB);
  Give(large);
  for (int i = 0; i < 4; ++i) Take(16 * kMiB);
  EXPECT_EQ(Now().spilled, 16 * kMiB);
  EXPECT_EQ(sim::CallCount("cuMemHostAlloc"), 2);
  Give(kept);
}

TEST_F(Spilling, GoesBackOnlyBehindEveryStreamThatUsesIt) {
  Fill(kGiB);
  const StreamId side = sim::CreateStream(0);
  const Address block = Take(16 * kMiB);
  sim::WaitStream(0, side, 0, 0);
  Write({block, 16 * kMiB}, side);
  EXPECT_TRUE(heaps().RecordStream(block, 0, side, true));
  sim::ResetCounters();
  Give(block);
  EXPECT_EQ(sim::CallCount("cuMemFreeHost"), 0);
  EXPECT_EQ(sim::GetCounters().device_waits, 0);
  EXPECT_EQ(Now().pending, 0);
  EXPECT_EQ(heap().EmptyCache(kDefaultPool, 0), absl::OkStatus());
  EXPECT_EQ(sim::CallCount("cuMemFreeHost"), 1);
  EXPECT_GE(sim::GetCounters().device_waits, 1);
}

TEST_F(Spilling, ACaptureThatWasNotAnnouncedSurvivesAFreeAndGetsNoCallback) {
  int calls = 0;
  Fill(kGiB, {.pressure = [&](int, absl::FunctionRef<uint64_t()>) { return ++calls == 0; }});
  const Address block = Take(16 * kMiB);
  const StreamId stream = sim::CreateStream(0);
  ASSERT_TRUE(sim::BeginCapture(0, stream));
  Give(block);
  EXPECT_TRUE(RunsOut(16 * kMiB, stream));
  EXPECT_NE(sim::EndCapture(0, stream), 0);
  EXPECT_EQ(calls, 1);
}

TEST_F(Spilling, NothingSpillsOrGoesBackDuringACapture) {
  Fill(kGiB);
  const Address before = Take(16 * kMiB);
  const StreamId stream = sim::CreateStream(0);
  const PoolId pool = {1, 0};
  BeginCapture(pool, stream);
  EXPECT_TRUE(RunsOut(16 * kMiB, stream));
  Give(before);
  EXPECT_EQ(sim::CallCount("cuMemFreeHost"), 0);
  EndCapture(pool, stream);
  EXPECT_EQ(heap().EmptyCache(kDefaultPool, 0), absl::OkStatus());
  EXPECT_EQ(sim::CallCount("cuMemFreeHost"), 1);
}

TEST_F(Spilling, APoolNeverSpills) {
  Fill(kGiB);
  ASSERT_EQ(heaps().OpenScope(0, ScopeOf({0, 1}), 0, kUnknownSite), absl::OkStatus());
  EXPECT_TRUE(RunsOut(16 * kMiB));
}

TEST_F(Spilling, ASpilledBlockCannotBeShared) {
  Fill(kGiB);
  const Address block = Take(16 * kMiB);
  EXPECT_TRUE(absl::IsFailedPrecondition(heap().sharing().Export(block).status()));
  Give(block);
}

TEST_F(Spilling, AHostThatRefusesLeavesAnOrdinaryOom) {
  bool allowed = false;
  Fill(kGiB, {.may_spill = [&](const FailedRequest&) { return allowed; }});
  EXPECT_TRUE(RunsOut(16 * kMiB));
  allowed = true;
  sim::FailCall({"cuMemHostAlloc"});
  EXPECT_TRUE(RunsOut(16 * kMiB));
  EXPECT_EQ(Now().spilled, 0);
  EXPECT_EQ(heap().reader().Snapshot().ooms, 2);
}

TEST_F(Spilling, HostMemoryCountsAgainstNoCap) {
  Start(kDevice, {.spill = kGiB});
  heap().SetCap(32 * kMiB, kUnknownSite);
  const Address spilled = Take(48 * kMiB);
  Take(32 * kMiB);
  EXPECT_EQ(Now().spilled, 48 * kMiB);
  Give(spilled);
}

TEST_F(Spilling, TheProgramMayFreeMemoryFirst) {
  Address large = 0;
  std::vector<uint64_t> asked;
  const auto pressure = [&](int, absl::FunctionRef<uint64_t()> lacking) {
    asked.push_back(lacking());
    Give(large);
    return true;
  };
  large = Fill(kGiB, {.pressure = pressure});
  Take(16 * kMiB);
  EXPECT_EQ(asked, std::vector<uint64_t>{16 * kMiB});
  EXPECT_EQ(Now().spilled, 0);
  EXPECT_EQ(heap().reader().Snapshot().ooms, 0);
}

}  // namespace
}  // namespace glassheap
