// Turns a snapshot's lists of frames into sites.
#ifndef GLASSHEAP_TOOLS_READERS_PYTORCH_STACK_TABLE_H_
#define GLASSHEAP_TOOLS_READERS_PYTORCH_STACK_TABLE_H_

#include <cstdint>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/snapshot/code_origin.h"
#include "allocator/snapshot/site.h"
#include "tools/readers/pytorch/records.h"

namespace glassheap {

class StackTable {
 public:
  explicit StackTable(Records& records);

  // The site of the record's "frames". Stacks that differ only in PyTorch's native code are one.
  SiteId SiteOf(const Record& record);

  // The site of requests that have no frame although others do. With stacks="python" those come
  // from autograd's thread, which runs no Python.
  SiteId StacklessSite();

  // In order of id, from kFirstSite on.
  std::vector<Site> Describe() const;

 private:
  using FrameId = uint32_t;
  // In the order in which they are worth showing. Other native frames are dropped.
  enum class Kind : uint8_t { kPython, kBackwardNode, kNativeUser, kWorkspace, kEngine, kDropped };
  struct KnownFrame {
    std::string_view file;
    uint32_t line = 0;
    std::string_view function;
    CodeOrigin origin = CodeOrigin::kSystem;
    Kind kind = Kind::kDropped;
  };

  static Kind KindOf(const KnownFrame& frame);
  FrameId FrameOf(Pickle::Ref frame);
  SiteId Intern(Pickle::Ref frames);
  SiteId IdOf(const std::vector<FrameId>& stack);
  const KnownFrame& NamingFrame(const std::vector<FrameId>& stack) const;
  absl::flat_hash_map<std::string_view, std::string_view> ShortFileNames() const;

  Records& records_;
  std::vector<uint32_t> seen_;  // By value of the pickle: a list's site, or a dict's frame + 1.
  std::vector<KnownFrame> frames_;
  absl::flat_hash_map<std::tuple<std::string_view, uint32_t, std::string_view>, FrameId> frame_ids_;
  absl::flat_hash_map<std::vector<FrameId>, SiteId> site_ids_;
  std::vector<FrameId> stack_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_READERS_PYTORCH_STACK_TABLE_H_
