// What happens when the driver runs out of mappings while memory is free.
#include <gmock/gmock.h>

#include "tests/heap/heap_fixture.h"

namespace glassheap {
namespace {

constexpr PoolId kPool = {0, 1};

class Mappings : public HeapFixture {
 protected:
  static void Allow(uint64_t more) {
    sim::Options options = sim::CurrentOptions();
    options.mapping_limit = sim::GetMappingUse().held + more;
    sim::Reconfigure(options);
  }

  // Ten pages move, which leaves as many aliases.
  void LeaveAliases() {
    heap().SetCap(24 * kMiB, kUnknownSite);
    const Address hole = Take(20 * kMiB);
    Take(2 * kMiB);
    Give(hole);
    Take(22 * kMiB);
    heap().SetCap(std::nullopt, kUnknownSite);
    ASSERT_EQ(sim::Outstanding().mappings, sim::Outstanding().handles + 10);
  }

  FailedRequest FailureOf(uint64_t bytes) {
    FailedRequest failure;
    EXPECT_TRUE(absl::IsResourceExhausted(heap().Allocate({bytes}, &failure).status()));
    return failure;
  }
};

TEST_F(Mappings, AliasesMakeWayFirst) {
  Start(256 * kMiB);
  LeaveAliases();
  Allow(0);
  Take(20 * kMiB);
  EXPECT_EQ(sim::Outstanding().mappings, sim::Outstanding().handles);
  EXPECT_EQ(sim::Outstanding().segments, 0);
}

TEST_F(Mappings, AliasesDoNotMakeWayDuringACapture) {
  Start(256 * kMiB);
  LeaveAliases();
  Allow(0);
  const StreamId stream = sim::CreateStream(0);
  BeginCapture(kPool, stream);
  sim::ResetCounters();
  EXPECT_TRUE(RunsOut(20 * kMiB));
  EXPECT_EQ(sim::GetCounters().device_waits, 0);
  EXPECT_EQ(sim::Outstanding().mappings, sim::Outstanding().handles + 10);
  EndCapture(kPool, stream);
  Take(20 * kMiB);
}

TEST_F(Mappings, SegmentsComeNextAndAreNotPrecededByARefusalEachTime) {
  Start(256 * kMiB);
  Take(2 * kMiB);
  Allow(4);
  Take(40 * kMiB);
  sim::ResetCounters();
  Give(Take(40 * kMiB));
  Take(40 * kMiB);
  EXPECT_EQ(sim::Outstanding().segments, 2);
  EXPECT_EQ(sim::GetCounters().memory_calls, 1);
  EXPECT_EQ(sim::GetCounters().device_waits, 0);
}

TEST_F(Mappings, PagesAreBackAfterTheCacheIsEmptied) {
  Start(256 * kMiB);
  Take(2 * kMiB);
  Allow(4);
  Give(Take(40 * kMiB));
  Allow(1000);
  ASSERT_EQ(heap().EmptyCache(), absl::OkStatus());
  Take(40 * kMiB);
  EXPECT_EQ(sim::Outstanding().segments, 0);
}

TEST_F(Mappings, AFailureToMapOnAFullDeviceIsNoReasonToLeavePages) {
  Start(256 * kMiB);
  Give(Take(200 * kMiB, sim::CreateStream(0)));
  for (const uint64_t call : {1, 2}) sim::FailCall({.function = "cuMemMap", .call = call});
  Give(Take(56 * kMiB));
  EXPECT_EQ(sim::ClearFaults(), 2);
  Take(100 * kMiB);
  EXPECT_EQ(sim::Outstanding().segments, 0);
}

TEST_F(Mappings, IdlePagesGiveUpTheirMappingsForASegment) {
  Start(256 * kMiB);
  Give(Take(20 * kMiB));
  Allow(0);
  Take(100 * kMiB);
  EXPECT_EQ(heap().reader().Reserved(), 100 * kMiB);
}

TEST_F(Mappings, APoolsSegmentGetsTheAliasesMappings) {
  Start(256 * kMiB);
  LeaveAliases();
  Allow(0);
  ASSERT_EQ(heaps().OpenScope(0, ScopeOf(kPool), 0, 2), absl::OkStatus());
  Take(40 * kMiB);
  EXPECT_EQ(sim::Outstanding().segments, 1);
}

TEST_F(Mappings, APeerGetsTheAliasesMappings) {
  Start(256 * kMiB, {}, {}, {.devices = 2});
  LeaveAliases();
  Allow(1);
  EXPECT_THAT(heap().sharing().AddPeer(1).ToString(), testing::HasSubstr("run out of mappings"));
  Allow(sim::Outstanding().handles);
  EXPECT_EQ(heap().sharing().AddPeer(1), absl::OkStatus());
}

TEST_F(Mappings, TheFailureSaysSoOnlyIfMemoryIsFree) {
  Start(256 * kMiB);
  Take(20 * kMiB);
  Allow(0);
  EXPECT_TRUE(FailureOf(100 * kMiB).out_of_mappings);
  EXPECT_TRUE(FailureOf(kKiB).out_of_mappings);
  EXPECT_FALSE(FailureOf(240 * kMiB).out_of_mappings);
  ASSERT_EQ(heaps().OpenScope(0, ScopeOf(kPool), 0, 2), absl::OkStatus());
  EXPECT_TRUE(FailureOf(100 * kMiB).out_of_mappings);
  Allow(1000);
  EXPECT_FALSE(FailureOf(240 * kMiB).out_of_mappings);
}

TEST_F(Mappings, TheVeryFirstRequestCanLackThem) {
  Start(256 * kMiB);
  Allow(0);
  EXPECT_TRUE(FailureOf(4 * kMiB).out_of_mappings);
  Allow(1000);
  Take(4 * kMiB);
  EXPECT_EQ(sim::Outstanding().segments, 0);
}

}  // namespace
}  // namespace glassheap
