// The numbering of frames and sites. It goes by content, so a number outlives the code it stands
// for.
#ifndef GLASSHEAP_HOOKS_SITES_SITE_TABLE_H_
#define GLASSHEAP_HOOKS_SITES_SITE_TABLE_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/container/node_hash_set.h"
#include "allocator/base/ids.h"
#include "hooks/process/fork_safe_mutex.h"
#include "hooks/sites/site_cache.h"

namespace glassheap {

// A Python line, or a return address in a binary.
struct RawFrame {
  std::string_view file;
  std::string_view function;
  uint64_t position = 0;  // The line, or the offset from the binary's load address.
  bool native = false;

  bool operator==(const RawFrame&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const RawFrame& frame) {
    return H::combine(std::move(hash), frame.file, frame.function, frame.position, frame.native);
  }
};

using FrameId = uint32_t;
inline constexpr FrameId kNoFrame = UINT32_MAX;

// The stacks behind a site, innermost frame first. Their text is never freed.
struct RawSite {
  std::vector<RawFrame> frames;  // In a backward pass: what ran there, if that says anything.
  std::vector<RawFrame> forward;
};

// Bounded. Once it is crowded, new stacks that differ only in their recursion share a site; once it
// is full, new stacks get kUnknownSite. Sites that it has keep their ids.
class SiteTable {
 public:
  static constexpr size_t kMaxDepth = 256;  // Deeper stacks lose frames from the middle.
  static constexpr size_t kFoldRecursionFrom = 1 << 15;
  static constexpr size_t kMaxSites = SiteCache::kIdLimit;
  static constexpr size_t kMaxFrames = 1 << 18;

  FrameId AddFrame(const RawFrame& frame);  // Copies the text. kNoFrame if the table is full.
  SiteId AddStack(std::vector<FrameId> stack);
  // The site of what is allocated in the backward of `forward`. Either may be kUnknownSite.
  SiteId AddBackward(SiteId running, SiteId forward);

  bool IsBackward(SiteId site) const {
    return site < kMaxSites && backward_[site].load(std::memory_order_relaxed);
  }
  RawSite Get(SiteId site);
  size_t size();

 private:
  // A stack, or a backward site with the two stacks that it refers to.
  struct Key {
    std::vector<FrameId> stack;
    SiteId running = kUnknownSite;
    SiteId forward = kUnknownSite;

    bool operator==(const Key&) const = default;
    template <typename H>
    friend H AbslHashValue(H hash, const Key& key) {
      return H::combine(std::move(hash), key.stack, key.running, key.forward);
    }
  };

  SiteId Add(Key key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  const Key* Find(SiteId site) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<RawFrame> FramesOf(SiteId site) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  ForkSafeMutex mutex_;
  absl::node_hash_set<std::string> texts_ ABSL_GUARDED_BY(mutex_);
  absl::node_hash_map<RawFrame, FrameId> frame_ids_ ABSL_GUARDED_BY(mutex_);
  std::vector<const RawFrame*> frames_ ABSL_GUARDED_BY(mutex_);
  absl::node_hash_map<Key, SiteId> site_ids_ ABSL_GUARDED_BY(mutex_);
  std::vector<const Key*> sites_ ABSL_GUARDED_BY(mutex_) = std::vector<const Key*>(kFirstSite);
  std::array<std::atomic<bool>, kMaxSites> backward_{};
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_SITES_SITE_TABLE_H_
