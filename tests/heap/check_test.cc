// Guards, fills and the quarantine. A direct write stands in for a faulty kernel.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "tests/heap/heap_fixture.h"

namespace glassheap {
namespace {

using Kind = Corruption::Kind;

constexpr uint64_t kDevice = 64 * kMiB;
constexpr SiteId kMadeAt = 7;
constexpr SiteId kFreedAt = 9;

class Checking : public HeapFixture, public testing::WithParamInterface<Backing> {
 protected:
  void Begin(uint64_t spill = 0) {
    Start(kDevice, {.backing = GetParam(), .spill = spill, .check = true}, {},
          {.real_bytes = true});
  }

  static void Scribble(Address address, uint64_t bytes) {
    const std::vector<uint8_t> zeros(bytes);
    ASSERT_TRUE(sim::WriteBytes(address, zeros.data(), bytes));
  }

  static bool IsNan(Address address) {
    float value = 0;
    return sim::ReadBytes(address, &value, sizeof value) && std::isnan(value);
  }

  std::vector<Corruption> Verify() {
    EXPECT_EQ(heap().checks().VerifyAll(), absl::OkStatus());
    return heap().checks().TakeNew();
  }
};

TEST_P(Checking, FreshAndFreedBlocksReadAsNan) {
  Begin();
  const Address block = Take(4000);
  EXPECT_TRUE(IsNan(block) && IsNan(block + 3996));
  Scribble(block, 4000);
  Give(block);
  EXPECT_TRUE(IsNan(block) && IsNan(block + 3996));
  EXPECT_TRUE(Verify().empty());
}

TEST_P(Checking, AFreedBlockIsFilledLaterIfAnotherStreamMayBeBusy) {
  Begin();
  const StreamId side = sim::CreateStream(0);
  for (const bool external : {false, true}) {
    heap().checks().NoteStream({0, side, external});
    const Address block = Take(4000);
    Scribble(block, 4000);
    sim::WaitStream(0, side, 0, 0);
    if (!external) Write({block, 4000}, side);
    sim::ResetCounters();
    Give(block);
    EXPECT_EQ(sim::CallCount("cuMemsetD8Async"), 0);
    sim::WaitStream(0, 0, 0, side);
    Take(4000);
    EXPECT_TRUE(IsNan(block));
    EXPECT_TRUE(Verify().empty());
  }
}

TEST_P(Checking, ARequestOnAnotherStreamDoesNotFillAFreedBlock) {
  Begin();
  const StreamId side = sim::CreateStream(0);
  heap().checks().NoteStream({0, side});
  const Address block = Take(4000);
  Scribble(block, 4000);
  sim::WaitStream(0, side, 0, 0);
  Write({block, 4000}, side);
  Give(block);
  Take(4000, side);
  EXPECT_FALSE(IsNan(block));
}

TEST_P(Checking, NoFreedBlockIsFilledOrReadDuringACapture) {
  Begin();
  const std::array blocks = {Take(6 * kMiB), Take(6 * kMiB)};  // More than the quarantine holds.
  const StreamId stream = sim::CreateStream(0);
  BeginCapture({0, 1}, stream);
  sim::ResetCounters();
  for (const Address block : blocks) {
    Scribble(block, 4);
    Give(block);
  }
  Take(4000);
  EXPECT_TRUE(absl::IsFailedPrecondition(heap().checks().VerifyAll()));
  EXPECT_FALSE(IsNan(blocks[0]) || IsNan(blocks[1]));
  EXPECT_EQ(sim::CallCount("cuCtxSynchronize"), 0);
  EndCapture({0, 1}, stream);
  EXPECT_TRUE(Verify().empty());
  EXPECT_TRUE(IsNan(blocks[0]) && IsNan(blocks[1]));
}

TEST_P(Checking, AnOomInItsOwnCallsNamesTheRequest) {
  Begin();
  Take(512);
  sim::FailCall({"cuStreamIsCapturing", 1, sim::kOutOfMemory});
  FailedRequest failure;
  EXPECT_TRUE(absl::IsResourceExhausted(heap().Allocate({4000}, &failure).status()));
  EXPECT_EQ(failure.bytes, 4000);
}

TEST_P(Checking, FindsOneBytePastTheEndWhateverTheSize) {
  Begin();
  for (const uint64_t size : {uint64_t{1}, uint64_t{511}, uint64_t{512}, kMiB - 512, kMiB - 1, kMiB,
                              kMiB + 1, 2 * kMiB, 10 * kMiB - 512, 10 * kMiB, 19 * kMiB + 4096}) {
    const Address block = Take(size, 0, kMadeAt);
    Scribble(block, size);
    EXPECT_TRUE(Verify().empty()) << size;
    Scribble(block + size, 1);
    EXPECT_EQ(Verify(), (std::vector<Corruption>{{Kind::kPastEnd, size, size, 1, kMadeAt}}));
    EXPECT_TRUE(Verify().empty()) << "it is found once";
    Give(block);
  }
}

TEST_P(Checking, FindsAWriteAfterTheFreeWithBothSites) {
  Begin();
  const Address block = Take(6 * kMiB, 0, kMadeAt);
  heap().checks().NoteFreeSite(block, kFreedAt);
  Give(block);
  EXPECT_NE(Take(6 * kMiB), block);
  Scribble(block + 5 * kMiB, 16);
  EXPECT_EQ(
      Verify(),
      (std::vector<Corruption>{{Kind::kAfterFree, 6 * kMiB, 5 * kMiB, 16, kMadeAt, kFreedAt}}));
}

TEST_P(Checking, TheQuarantineIsBoundedAndVerifiedAsBlocksLeave) {
  Begin();
  const Address first = Take(kMiB);
  Give(first);
  Scribble(first, 4);
  for (int i = 0; i < 100; ++i) {
    Give(Take(kMiB));
    ASSERT_LE(heap().reader().Counters().pending, kDevice / 8 + kMiB);
  }
  EXPECT_EQ(heap().checks().TakeNew().size(), 1);
}

TEST_P(Checking, TheQuarantineGivesWayBeforeAnOom) {
  Begin();
  for (int i = 0; i < 3; ++i) Give(Take(60 * kMiB));
  EXPECT_EQ(heap().EmptyCache(kDefaultPool, 0), absl::OkStatus());
  EXPECT_EQ(heap().reader().Reserved(), 0);
}

TEST_P(Checking, APoolIsLeftAlone) {
  Begin();
  ASSERT_EQ(heaps().OpenScope(0, ScopeOf({0, 1}), 0, kUnknownSite), absl::OkStatus());
  const Address block = Take(4096);
  Give(block);
  EXPECT_EQ(Take(4096), block);
  EXPECT_EQ(sim::CallCount("cuMemsetD8Async"), 0);
}

// The referee judges the checker's own fills and reads too.
TEST_P(Checking, ACorrectProgramOnManyStreamsGivesNoFindingAndKeepsItsValues) {
  Begin(/*spill=*/16 * kMiB);
  const std::array<StreamId, 3> streams = {0, sim::CreateStream(0), sim::CreateStream(0)};
  for (const StreamId stream : streams) heap().checks().NoteStream({0, stream});
  struct Tensor {
    sim::Range range;
    StreamId stream;
    uint64_t value;
  };
  std::vector<Tensor> live;
  const auto drop = [&](size_t index) {
    const Tensor tensor = live[index];
    uint64_t value = 0;
    const Address last = tensor.range.address + tensor.range.size - 8;
    if (!sim::ReadBytes(last, &value, 8)) std::memcpy(&value, std::bit_cast<void*>(last), 8);
    EXPECT_EQ(value, tensor.value);
    Give(tensor.range.address);
    live.erase(live.begin() + static_cast<ptrdiff_t>(index));
  };
  std::seed_seq seed = {17};
  std::mt19937_64 random(seed);
  for (uint64_t turn = 1; turn <= 3000; ++turn) {
    const StreamId stream = streams.at(random() % streams.size());
    const uint64_t choice = random() % 100;
    if (choice < 45 || live.empty()) {
      const uint64_t size = 8 + random() % (choice % 3 == 0 ? 6 * kMiB : 20 * kKiB);
      const absl::StatusOr<Address> address = heap().Allocate({size, stream});
      if (!address.ok()) continue;
      Write({*address, size}, stream);
      const Address last = *address + size - 8;
      // A spilled block is no memory of the device.
      if (!sim::WriteBytes(last, &turn, 8)) std::memcpy(std::bit_cast<void*>(last), &turn, 8);
      live.push_back({{*address, size}, stream, turn});
    } else if (choice < 58) {
      const Tensor& tensor = live[random() % live.size()];
      sim::WaitStream(0, stream, 0, tensor.stream);
      sim::Enqueue(0, stream, {&tensor.range, 1}, {});
      heaps().RecordStream(tensor.range.address, 0, stream, true);
    } else if (choice < 96) {
      drop(random() % live.size());
    } else if (choice < 99) {
      sim::CompleteSome(turn);
    } else {
      ASSERT_EQ(heap().reader().Validate(), absl::OkStatus());
      ASSERT_TRUE(Verify().empty());
    }
  }
  while (!live.empty()) drop(0);
  EXPECT_TRUE(Verify().empty());
  EXPECT_GT(heap().reader().Snapshot().spill.peak, 0) << "the device was never full";
}

INSTANTIATE_TEST_SUITE_P(Heap, Checking, testing::Values(Backing::kPages, Backing::kSegments));

}  // namespace
}  // namespace glassheap
