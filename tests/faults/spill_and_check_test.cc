// Each driver call of the settings `spill` and `check` fails in turn.
#include <tuple>
#include <vector>

#include "tests/faults/tour.h"
#include "tests/heap/heap_fixture.h"

namespace glassheap::model {
namespace {

class SpillAndCheckFaults
    : public HeapFixture,
      public testing::WithParamInterface<std::tuple<const char*, uint64_t, int>> {};

TEST_P(SpillAndCheckFaults, GiveNoFalseFindingAndLeakNothing) {
  Start(64 * kMiB, {.spill = kGiB, .check = true}, {}, {.real_bytes = true});
  const auto [function, call, code] = GetParam();
  // The simulated device knows that call by the name of the one beneath it.
  const bool makes_stream = function == std::string_view("cuStreamCreate");
  sim::FailCall({makes_stream ? "cuStreamCreateWithPriority" : function, call, code});
  for (int round = 0; round < 4; ++round) {
    std::vector<Address> blocks;
    for (const uint64_t size : {kKiB, 3 * kMiB, 70 * kMiB}) {
      const absl::StatusOr<Address> address = heap().Allocate({size});
      if (!address.ok()) continue;
      Write({*address, size}, 0);
      blocks.push_back(*address);
    }
    for (const Address block : blocks) Give(block);
    heap().checks().VerifyAll().IgnoreError();
  }
  heap().EmptyCache().IgnoreError();  // The last spilled block goes back here.
  // The stream of its own is made only once.
  EXPECT_EQ(sim::ClearFaults(), !makes_stream || call == 1);
  EXPECT_EQ(heap().EmptyCache(kDefaultPool, 0), absl::OkStatus());
  EXPECT_EQ(heap().reader().Reserved(), 0);
  EXPECT_EQ(sim::CallCount("cuMemFreeHost") - (function == std::string_view("cuMemFreeHost")),
            sim::CallCount("cuMemHostAlloc") - (function == std::string_view("cuMemHostAlloc")));
  EXPECT_TRUE(heap().checks().TakeNew().empty());
}

INSTANTIATE_TEST_SUITE_P(, SpillAndCheckFaults,
                         testing::Combine(testing::ValuesIn(kSpillAndCheckFunctions),
                                          testing::Range<uint64_t>(1, 5),
                                          testing::Values(sim::kOutOfMemory, sim::kUnknownError)));

}  // namespace
}  // namespace glassheap::model
