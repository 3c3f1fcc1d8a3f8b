// A heap on the simulated device, with the referee watching and work completing late.
#ifndef GLASSHEAP_TESTS_HEAP_HEAP_FIXTURE_H_
#define GLASSHEAP_TESTS_HEAP_HEAP_FIXTURE_H_

#include <gtest/gtest.h>

#include <map>
#include <memory>

#include "allocator/driver/cuda_driver.h"
#include "allocator/heap/heap_set.h"
#include "tools/sim/control.h"

namespace glassheap {

class HeapFixture : public testing::Test {
 protected:
  void Start(uint64_t memory, const HeapPolicy& policy = {}, HeapCallbacks callbacks = {},
             sim::Options options = {}) {
    options.memory = memory;
    options.referee = options.late = true;
    sim::Reset(options);
    driver_ = *OpenCudaDriver();
    heaps_ = std::make_unique<HeapSet>(*driver_, options.devices, policy, std::move(callbacks));
  }

  // Every test also shows that the heap is valid, broke no rule and leaks nothing.
  void TearDown() override {
    for (int device = 0; device < heaps_->size(); ++device) {
      EXPECT_EQ((*heaps_)[device].reader().Validate(), absl::OkStatus());
    }
    heaps_.reset();
    for (const sim::Violation& violation : sim::TakeViolations()) ADD_FAILURE() << violation.text;
    EXPECT_EQ(sim::Outstanding(), sim::Resources{});
  }

  HeapSet& heaps() { return *heaps_; }
  DeviceHeap& heap() { return (*heaps_)[0]; }

  // Allocates a block and enqueues a kernel that writes all of it.
  Address Take(uint64_t bytes, StreamId stream = 0, SiteId site = kUnknownSite) {
    const absl::StatusOr<Address> address = heap().Allocate({bytes, stream, site});
    EXPECT_EQ(address.status(), absl::OkStatus()) << bytes;
    if (address.ok()) Write({*address, bytes}, stream);
    return address.value_or(0);
  }

  static void Write(sim::Range range, StreamId stream, int device = 0) {
    EXPECT_TRUE(sim::Enqueue(device, stream, {}, {&range, 1}));
  }

  void Give(Address address) { EXPECT_NE(heaps_->Free(address).size, 0); }

  bool RunsOut(uint64_t bytes, StreamId stream = 0) {
    return absl::IsResourceExhausted(heap().Allocate({bytes, stream}).status());
  }

  std::map<SiteId, uint64_t> BytesBySite(BlockState state) {
    std::map<SiteId, uint64_t> bytes;
    for (const SegmentRecord& segment : heap().reader().Snapshot().segments) {
      for (const BlockRecord& block : segment.blocks) {
        if (block.state == state) bytes[block.site] += block.size;
      }
    }
    return bytes;
  }

  static PoolScope ScopeOf(PoolId pool) {
    return {pool, [](StreamId) { return true; }};
  }

  // Requests on other streams go on to the default pool.
  void BeginCapture(PoolId pool, StreamId stream, SiteId site = kUnknownSite) {
    const PoolScope scope = {pool, [=](StreamId asker) { return asker == stream; }, true};
    EXPECT_EQ(heaps_->OpenScope(0, scope, stream, site), absl::OkStatus());
    EXPECT_TRUE(sim::BeginCapture(0, stream));
  }

  sim::Graph EndCapture(PoolId pool, StreamId stream) {
    const sim::Graph graph = sim::EndCapture(0, stream);
    EXPECT_NE(graph, 0) << "the capture was invalidated";
    EXPECT_EQ(heaps_->CloseScope(0, pool), absl::OkStatus());
    return graph;
  }

 private:
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<HeapSet> heaps_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_TESTS_HEAP_HEAP_FIXTURE_H_
