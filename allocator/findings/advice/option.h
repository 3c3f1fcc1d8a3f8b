// The changes that would make a job smaller, as plain facts. render/option_words.cc words them.
#ifndef GLASSHEAP_ALLOCATOR_FINDINGS_ADVICE_OPTION_H_
#define GLASSHEAP_ALLOCATOR_FINDINGS_ADVICE_OPTION_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "allocator/snapshot/holding.h"

namespace glassheap {

struct ProgramChange {
  // In the order in which they are worth trying.
  enum class Kind : uint8_t {
    // These leave the results and the speed as they are.
    kDropUnneeded,
    kDropModelCopy,
    kFreeLeftovers,  // Of an earlier step that fitted without them.
    kNoGrad,
    kZeroGradEarly,
    kLeanOptimizer,
    kNoCastCache,
    // These cost time.
    kKeepOnHost,
    kCheckpoint,
    kSmallerBatch,
    kChunkedLoss,
    kInPieces,
    // These change the training, or take more devices.
    kLowerPrecision,
    kStatelessOptimizer,
    kShard,
  };

  Kind kind = Kind::kSmallerBatch;
  Holding holding;              // What is to be dropped or moved, without its blocks.
  std::string subject;          // The modules, the line or the optimizer.
  uint64_t bytes = 0;           // Of that holding.
  uint64_t parts = 0;           // Of the batch, the loss, the layers or the model.
  uint64_t batch = 0;           // The present one; 0 if unknown.
  bool can_accumulate = false;  // The smaller batch also fits if it accumulates gradients.
  bool can_fuse = false;        // The optimizer takes fused=True.
};

// One change, or several that are needed together.
struct Option {
  std::vector<ProgramChange> changes;
  uint64_t saves = 0;   // Of the step's peak.
  bool enough = false;  // The whole step is expected to fit after it.
};

// Whose flags the advice can use.
enum class Framework : uint8_t { kCpp, kPython, kTransformers, kTrainer, kLightning };

// What the step would have needed, had it gone on.
struct StepEstimate {
  uint64_t needs = 0;
  uint64_t available = 0;  // What is live now, and all that could still be had.
  Phase phase = Phase::kPlain;
  // If it broke off in a repeated layer. The layer counts from 1.
  std::string stack;
  uint64_t layer = 0;
  uint64_t layers = 0;

  uint64_t ShortBy() const { return needs - std::min(needs, available); }
};

struct Advice {
  std::vector<Option> options;  // The best first.
  std::optional<StepEstimate> estimate;
  Framework framework = Framework::kPython;
  bool evaluating = false;
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_FINDINGS_ADVICE_OPTION_H_
