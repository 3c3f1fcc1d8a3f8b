// What each block in a device's history was for.
//
// The idea: a role is what the program did with a block, not where it was allocated. The history
// has what autograd, autocast and optimizers were seen to do, and the search has what still holds
// the live blocks. The rest follows from when a block lived:
//
//   | forward      | backward      | update |
//     ---------------------                   saved, or freed in a backward pass: an activation
//        --             --                    freed within its phase: a temporary
//                    -------------------      outlives the backward pass that made it: a gradient
//                                    -------- outlives the update that made it: optimizer state
//
// Invariant: each block has exactly one role at each moment, so the roles add up.
#ifndef GLASSHEAP_ALLOCATOR_FINDINGS_USAGE_BLOCK_ROLES_H_
#define GLASSHEAP_ALLOCATOR_FINDINGS_USAGE_BLOCK_ROLES_H_

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "allocator/snapshot/device_view.h"

namespace glassheap {

struct UsedBlock : BlockLife {
  const LiveBlock* live = nullptr;  // Null once it is freed, and for the failed request.
  Role role = Role::kUnknown;       // In the turn that made it: see RoleAt.
  SiteHints hints;
  bool in_model = false;  // It was allocated inside a model's call.
  bool request = false;

  bool InGraph() const;  // An autograd graph holds it now.
  bool InUpdate() const {
    return role == Role::kOptimizerState || role == Role::kOptimizerTemporaries;
  }
  // The role may show an optimizer's step that the label does not.
  Phase PhaseByRole() const { return InUpdate() ? Phase::kOptimizer : label.phase; }
};

// The bytes that are live just after a block's allocation.
struct Level {
  const UsedBlock* block = nullptr;
  uint64_t bytes = 0;
};

// One level for each block that `counts` accepts, summed over only such blocks. The blocks must be
// in order of birth.
std::vector<Level> LevelsOf(std::span<const UsedBlock> blocks,
                            absl::FunctionRef<bool(const UsedBlock&)> counts);

// One or more forward passes, with the backward pass and the update that follow them, if any.
struct Turn {
  Tick start = 0;
  Tick forward_end = 0;
  Tick backward_end = 0;  // 0 if it had none.
  Tick end = 0;
};

class BlockRoles {
 public:
  // The view must outlive it.
  explicit BlockRoles(const DeviceView& view);

  // In order of birth, and after a failure the request is the last. Empty without a history.
  const std::vector<UsedBlock>& blocks() const { return blocks_; }
  const std::vector<Turn>& turns() const { return turns_; }
  const Turn* TurnAt(Tick time) const;  // Null before the first.

  // What outlives its turn, such as the latest output, has become something that the program keeps.
  Role RoleAt(const UsedBlock& block, Tick time) const;

 private:
  void FindTurns(Tick end);
  void SettleGradients();

  std::vector<UsedBlock> blocks_;
  std::vector<Turn> turns_;
  Tick now_ = 0;
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_FINDINGS_USAGE_BLOCK_ROLES_H_
