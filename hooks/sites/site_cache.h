// From a stack's hash to its site, in one cache line and without a lock.
//
// The idea: numbering a stack by its content (site_table.h) takes a lock and microseconds, while a
// hash of its addresses takes a multiplication a frame. So the table is asked once for each hash. A
// hash's low 14 bits choose a bucket of four words, and a word holds all else in one atomic store:
//
//   | the hash's upper 47 bits | the site, 17 bits |
//
// Invariants:
// - The table alone gives out ids, so forgetting an entry costs time and changes no site.
// - A word is written whole, so no race can pair a hash with another's site.
// - Entries are never invalidated. Where an address may come to mean other code, the caller mixes a
//   count of such changes into the hash.
#ifndef GLASSHEAP_HOOKS_SITES_SITE_CACHE_H_
#define GLASSHEAP_HOOKS_SITES_SITE_CACHE_H_

#include <array>
#include <atomic>
#include <cstdint>

#include "allocator/base/ids.h"

namespace glassheap {

inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

// Folds one more word into a hash.
inline uint64_t Mix(uint64_t hash, uint64_t word) {
  const __uint128_t product = static_cast<__uint128_t>(hash ^ word) * kGoldenRatio;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline uint64_t HashOf(const void* object) {
  return Mix(Mix(0, reinterpret_cast<uintptr_t>(object)), 0);
}

// It has a fixed size, and so may forget any entry. Hashes that agree in 61 bits count as equal.
class SiteCache {
 public:
  static constexpr SiteId kMiss = kNeverUsedSite;
  static constexpr SiteId kIdLimit = 1 << 17;

  SiteId Find(uint64_t hash) const {
    for (const auto& way : buckets_[hash % kBuckets].ways) {
      const uint64_t entry = way.load(std::memory_order_acquire);
      if ((entry ^ hash) < kIdLimit) return entry % kIdLimit;
    }
    return kMiss;
  }

  // The newest entry goes first, where it hides an older one for the same hash.
  void Insert(uint64_t hash, SiteId site) {
    uint64_t entry = hash - hash % kIdLimit + site;
    for (auto& way : buckets_[hash % kBuckets].ways) {
      entry = way.exchange(entry, std::memory_order_acq_rel);
      if (entry == 0 || (entry ^ hash) < kIdLimit) return;
    }
  }

 private:
  static constexpr uint64_t kBuckets = 1 << 14;
  struct alignas(32) Bucket {
    std::array<std::atomic<uint64_t>, 4> ways{};
  };
  std::array<Bucket, kBuckets> buckets_{};
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_SITES_SITE_CACHE_H_
