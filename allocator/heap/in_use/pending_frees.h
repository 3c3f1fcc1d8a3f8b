// Freed blocks that other streams may still use, until those streams have passed the free.
//
// Each such stream has a queue of blocks, in the order of their frees. An event recorded on the
// stream covers every block queued before it, so frees that come close together share one:
//
//   queue:  A B C | D E | F G        A to C wait for the first event, D and E for the second.
//             event 1   event 2      F and G have none yet.
//
// An event that is recorded late also covers later work, and so keeps its blocks pending for
// longer. So a free's event is put off, to be shared with later frees, only while the stream has an
// event under way and only for a few bytes. A driver failure never frees a block early: the block
// then waits for the next fence.
#ifndef GLASSHEAP_ALLOCATOR_HEAP_IN_USE_PENDING_FREES_H_
#define GLASSHEAP_ALLOCATOR_HEAP_IN_USE_PENDING_FREES_H_

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "allocator/driver/driver.h"
#include "allocator/heap/blocks/lane.h"

namespace glassheap {

class PendingFrees {
 public:
  struct User {
    auto operator<=>(const User&) const = default;

    int device = 0;
    StreamKey stream;
    // The stream is never destroyed. Any other may be gone right after the free, so its event
    // cannot be put off.
    bool lasting = false;
  };
  using Complete = absl::FunctionRef<void(Block*)>;

  explicit PendingFrees(Driver& driver) : driver_(driver) {}
  ~PendingFrees();
  PendingFrees(const PendingFrees&) = delete;
  PendingFrees& operator=(const PendingFrees&) = delete;

  void AddUser(Block* block, const User& user);
  // For a live block whose users a fence has covered.
  void ForgetUsers(Block* block);

  // The block, which has users, was freed. Up to `deferrable` bytes on each stream may wait for a
  // later free's event. It makes no driver call, and is true if Advance should follow.
  bool Hold(Block* block, uint64_t deferrable);

  // Safety rule 5: these two are not for use during an announced capture. Advance records the
  // events that cannot wait, and completes what is done on those streams. Collect does so for all.
  void Advance(Complete complete);
  void Collect(Complete complete);

  // A fence has covered every user's device.
  void CompleteAll(Complete complete);

  bool empty() const { return held_ == 0; }
  uint64_t size() const { return held_; }

 private:
  struct Mark {
    EventHandle event;
    size_t blocks;  // Those that it covers and the mark before it does not.
  };
  struct Queue {
    std::deque<Block*> blocks;
    std::deque<Mark> marks;  // A stream's events complete in order.
    size_t unmarked = 0;
    uint64_t unmarked_bytes = 0;
    bool due = false;
  };

  void Poll(const User& user, Queue& queue, Complete complete);
  void Cover(const User& user, Queue& queue, bool ask_if_idle, Complete complete);
  absl::Status TryCover(const User& user, Queue& queue, bool ask_if_idle, Complete complete);
  void PassFirstMark(const User& user, Queue& queue, Complete complete);
  void PassAll(const User& user, Queue& queue, Complete complete);
  void Pass(Block* block, Complete complete);

  Driver& driver_;
  uint64_t held_ = 0;
  absl::flat_hash_map<Block*, absl::InlinedVector<User, 1>> users_;  // Of live blocks.
  std::map<User, Queue> queues_;
  std::vector<Block*> awaiting_fence_;
  std::map<int, std::vector<EventHandle>> spare_events_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_HEAP_IN_USE_PENDING_FREES_H_
