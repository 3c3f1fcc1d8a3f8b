// What keeps live blocks alive, as the autograd graph and Python's objects showed it.
#ifndef GLASSHEAP_ALLOCATOR_SNAPSHOT_HOLDING_H_
#define GLASSHEAP_ALLOCATOR_SNAPSHOT_HOLDING_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "allocator/base/ids.h"
#include "allocator/snapshot/holder.h"
#include "allocator/snapshot/program_state.h"

namespace glassheap {

enum class HoldKind : uint8_t {
  kVariable,        // Ordinary use.
  kGraph,           // Saved by a graph that gives no cause for alarm.
  kLingeringGraph,  // Saved for a backward pass that was skipped or broke off.
  kException,       // Kept only by an exception's frames.
  kGarbage,         // Kept only by unreachable cycles.
};

// Why memory need not be live.
enum class HoldReason : uint8_t {
  kNone,
  // A lingering graph. The first five are measured, and the others are guesses.
  kDeletedModel,  // Nothing else refers to its parameters.
  kBrokeOff,      // It can be reached only through nodes that a backward pass has released.
  kUnused,        // Only variables that the running code will not use again lead to it.
  kStale,         // What it saved has changed since, so that its backward pass would fail.
  kRetained,      // Unused or stale, after a backward pass with retain_graph.
  kInHandler,     // It was the latest when the exception now being handled was thrown.
  kAfterError,    // A C++ exception was caught after it was made, and the step has begun anew.
  kOverdue,   // Its parameters are in a new forward pass, and no backward pass ever took so long.
  kRepeated,  // Its own lines are running again, in a C++ program that has had no backward pass.
  kLeftOver,  // It is from an earlier step, and steps with the same shapes began without one.
  // An exception.
  kHandledError,
  kUncaughtError,  // The interpreter keeps the latest.
  kStoredError,
  kStoredErrors,
  // Garbage.
  kCycle,
  kCycleThroughNode,
  kCycleThroughError,
  kCycleThroughPackHook,
  // A holder that is no variable.
  kGradientsGraph,  // The graph that create_graph gave a .grad.
  kAutocastCache,
  kExitCallback,
  // An ordinary variable.
  kNotebookOutput,
  kSmallViews,
  kNotReadAgain,
};

// What the search saw. A dump has this and HoldAction only in words, which are kept in `recorded`.
struct HoldEvidence {
  HoldReason reason = HoldReason::kNone;
  Holder subject;              // The unused variable, the one with the exception, or the cycle.
  std::string overwritten_at;  // The line that will overwrite an unused variable, if any.
  std::string error_type;
  bool collector_disabled = false;
  std::string recorded;

  bool operator==(const HoldEvidence&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const HoldEvidence& evidence) {
    return Hash::combine(std::move(hash), evidence.reason, evidence.subject, evidence.recorded);
  }
};

// Where the program can let go of the blocks.
struct HoldAction {
  Holder variable;               // At which the holder's path starts.
  std::string function;          // Of which that is a local variable.
  bool notebook_output = false;  // Only a notebook's history keeps them.
  bool cpp = false;
  std::string recorded;

  bool operator==(const HoldAction&) const = default;
};

// The blocks of one holder. For the three kinds that give cause for alarm they are only those that
// the action would really free; for the others, those to which this holder is the nearest.
struct Holding {
  HoldKind kind = HoldKind::kVariable;
  Holder holder;
  HoldEvidence evidence;
  HoldAction action;
  std::vector<Address> blocks;
  uint64_t nodes = 0;  // The autograd nodes that it keeps. Thousands may come without any block.
  // How often its graphs use a parameter (the median): 1 for one forward pass, however deep, N for
  // N batches, 0 without a graph.
  uint32_t passes = 0;
  bool per_turn = false;         // Its variable does not carry its value into the loop's next turn.
  std::optional<uint64_t> room;  // For a container with a bound, the bytes that it can yet take.

  // Whether it is in ordinary use, although one small change would free it.
  bool HasRemedy() const {
    return (kind == HoldKind::kVariable || kind == HoldKind::kGraph) &&
           (evidence.reason != HoldReason::kNone || !action.recorded.empty());
  }

  bool operator==(const Holding&) const = default;
};

enum class Role : uint8_t {
  kParameters,
  kGradients,
  kOptimizerState,
  kActivations,
  kWorkspaces,
  kOther,  // What the program keeps and is none of the others, such as its data.
  // The search gives none of these. They need a block's history: findings/usage/block_roles.h.
  kOptimizerTemporaries,
  kTemporaries,
  kCaches,
  kUnknown,
};

inline constexpr std::array<std::string_view, 10> kRoleNames = {
    "parameters", "gradients", "optimizer_state",       "activations",
    "workspaces", "other",     "optimizer_temporaries", "temporaries",
    "caches",     "unknown"};

constexpr std::string_view NameOf(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }

using BytesByRole = std::array<uint64_t, kRoleNames.size()>;

struct RoleBlocks {
  Role role = Role::kOther;
  std::vector<Address> blocks;

  bool operator==(const RoleBlocks&) const = default;
};

struct Holdings {
  std::vector<Holding> held;          // A block is in at most one.
  std::vector<RoleBlocks> roles;      // A block is in at most one.
  bool python = false;                // Whether advice should be worded for Python or for C++.
  std::string left_out;               // What the search did not get to; empty if it finished.
  std::vector<TensorRecord> tensors;  // Of the largest blocks.

  bool operator==(const Holdings&) const = default;
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_SNAPSHOT_HOLDING_H_
