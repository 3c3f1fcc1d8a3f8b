// How large pages are, and what that saves.
#include <gmock/gmock.h>

#include <random>

#include "allocator/heap/pages/page_size.h"
#include "tests/heap/heap_fixture.h"

namespace glassheap {
namespace {

// PyTorch's expandable segments create and map a page of 20 MiB, and later unmap and release it.
constexpr uint64_t kPeersPage = 20 * kMiB;

class Sizing : public HeapFixture {
 protected:
  std::vector<uint64_t> SizesOfPages() {
    std::vector<uint64_t> sizes;
    for (const SegmentRecord& segment : heap().reader().Snapshot().segments) {
      for (uint64_t at = 0; at < segment.size; at += sizes.back()) {
        sizes.push_back(segment.PageEnd(at + 1) - at);
      }
    }
    return sizes;
  }
};

TEST(PageSize, FollowsTheDeviceAndTheShareInUse) {
  const auto mib_at = [](uint64_t capacity) {
    std::vector<uint64_t> sizes;
    for (const uint64_t percent : {0, 10, 25, 50, 75, 100, 200}) {
      const uint64_t peak = capacity * percent / 100;
      sizes.push_back(PageSizeAt(peak, capacity, LargestPageSize(capacity, peak), 2 * kMiB) / kMiB);
    }
    return sizes;
  };
  EXPECT_THAT(mib_at(80 * kGiB), testing::ElementsAre(20, 42, 36, 24, 12, 8, 8));
  EXPECT_THAT(mib_at(24 * kGiB), testing::ElementsAre(20, 18, 16, 12, 6, 4, 4));
  EXPECT_THAT(mib_at(kGiB), testing::Each(2));
  EXPECT_THAT(mib_at(0), testing::Each(2));
}

TEST_F(Sizing, ThreeQuartersOfALargeDeviceTakeFewerCallsThanPagesOf20MiB) {
  Start(80 * kGiB);
  for (int i = 0; i < 200; ++i) Take(307 * kMiB);
  EXPECT_LT(sim::GetCounters().memory_calls, 2 * heap().reader().Live() / kPeersPage);
}

TEST_F(Sizing, ASmallProgramOnALargeDeviceReservesLittle) {
  Start(80 * kGiB);
  Take(3 * kMiB);
  Take(kKiB);
  EXPECT_EQ(heap().reader().Reserved(), 6 * kMiB);
}

TEST_F(Sizing, ACapCountsAsTheDevicesSize) {
  Start(80 * kGiB);
  heap().SetCap(kGiB, kUnknownSite);
  Take(100 * kMiB);
  EXPECT_THAT(SizesOfPages(), testing::Each(2 * kMiB));
}

TEST_F(Sizing, APageMadeAheadOfNeedNeverPassesTheCap) {
  Start(8 * kGiB, {.first_page = 256 * kMiB});
  Take(2 * kGiB);
  for (uint64_t size = 2 * kMiB; size < 80 * kMiB; size += 2 * kMiB) {
    for (uint64_t room = size; room < size + 40 * kMiB; room += 2 * kMiB) {
      const uint64_t cap = heap().reader().Reserved() + room;
      heap().SetCap(cap, kUnknownSite);
      Give(Take(size));
      ASSERT_LE(heap().reader().Reserved(), cap);
      ASSERT_EQ(heap().EmptyCache(), absl::OkStatus());
    }
  }
}

TEST_F(Sizing, TheSettingMakesAllPagesAlike) {
  Start(80 * kGiB, {.page_size = 8 * kMiB});
  Take(kGiB + 1);
  Take(kKiB);
  EXPECT_THAT(SizesOfPages(), testing::AllOf(testing::SizeIs(130), testing::Each(8 * kMiB)));
}

TEST_F(Sizing, ALargeIdlePageIsBrokenUpWhereNothingElseFits) {
  Start(64 * kMiB, {.first_page = 64 * kMiB});
  Give(Take(64 * kMiB));
  ASSERT_THAT(SizesOfPages(), testing::ElementsAre(32 * kMiB, 32 * kMiB));
  for (int i = 0; i < 32; ++i) Take(kMiB);
  Take(32 * kMiB);
  EXPECT_EQ(heap().reader().Live(), 64 * kMiB);
}

TEST_F(Sizing, ALargeIdlePageIsBrokenUpWhenTheRequestNeedsOnlyItsStart) {
  Start(8 * kGiB, {.first_page = 32 * kMiB});
  Give(Take(96 * kMiB));
  Take(16 * kMiB);
  const Address hole = Take(48 * kMiB);
  const Address last = Take(32 * kMiB);
  Give(hole);
  ASSERT_EQ(heap().EmptyCache(), absl::OkStatus());
  Give(last);
  ASSERT_THAT(SizesOfPages(), testing::ElementsAre(32 * kMiB, 32 * kMiB));
  heap().SetCap(66 * kMiB, kUnknownSite);
  EXPECT_EQ(Take(50 * kMiB), hole);
}

TEST_F(Sizing, AnExportListsEachPageUnderTheBlock) {
  Start(128 * kMiB, {.first_page = 16 * kMiB}, {}, {.real_bytes = true});
  Take(5 * kMiB);
  const Address block = Take(40 * kMiB);
  const SharedBlock shared = heap().sharing().Export(block).value();
  std::vector<uint64_t> sizes;
  for (const SharedPage& page : std::get<SharedPages>(shared.memory).pages) {
    sizes.push_back(page.size);
  }
  EXPECT_EQ(sizes, SizesOfPages());
  EXPECT_EQ(shared.offset, 5 * kMiB);
}

TEST_F(Sizing, APeerIsLetInWithOneCallForEachMappedRange) {
  Start(80 * kGiB, {}, {}, {.devices = 2});
  Take(20 * kGiB);
  Take(kKiB);
  sim::ResetCounters();
  ASSERT_EQ(heap().sharing().AddPeer(1), absl::OkStatus());
  EXPECT_EQ(sim::CallCount("cuMemSetAccess"), 2);
}

TEST_F(Sizing, StreamsThatTakeTheDeviceInTurnNeedFewFences) {
  Start(80 * kGiB);
  for (const StreamId stream : {sim::CreateStream(0), sim::CreateStream(0)}) {
    std::vector<Address> blocks(600);
    for (Address& block : blocks) block = Take(100 * kMiB, stream);
    for (const Address block : blocks) Give(block);
  }
  EXPECT_LE(heap().reader().Stats().fences, 10);
}

TEST_F(Sizing, ServingOnANearlyFullDeviceHasNoLongStallAndFewMappings) {
  constexpr uint64_t kDevice = 80 * kGiB;
  Start(kDevice);
  Take(kDevice / 2);
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same run each time.
  std::vector<Address> caches;
  uint64_t most_calls = 0;
  for (int request = 0; request < 5000; ++request) {
    const uint64_t size = (16 * kMiB + random() % (16 * kMiB)) << random() % 6;
    while (heap().reader().Live() + size > kDevice * 95 / 100) {
      std::swap(caches[random() % caches.size()], caches.back());
      Give(caches.back());
      caches.pop_back();
    }
    sim::ResetCounters();
    caches.push_back(Take(size));
    most_calls = std::max(most_calls, sim::GetCounters().memory_calls);
    ASSERT_LT(sim::GetMappingUse().held, 12'000);
  }
  EXPECT_GT(heap().reader().Stats().fences, 0);
  EXPECT_LT(most_calls, 700);
}

}  // namespace
}  // namespace glassheap
