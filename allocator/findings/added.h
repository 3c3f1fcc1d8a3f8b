// What is live at a failure that was not in an earlier step with the same shapes, which fitted.
#ifndef GLASSHEAP_ALLOCATOR_FINDINGS_ADDED_H_
#define GLASSHEAP_ALLOCATOR_FINDINGS_ADDED_H_

#include <cstdint>
#include <optional>
#include <string>

#include "allocator/snapshot/holding.h"

namespace glassheap {

struct AddedFacts {
  uint64_t step = 0;  // The one that fitted, counted from 1.
  uint64_t bytes = 0;
  // These are of most of the bytes.
  std::string where;
  Holder holder;
  Role role = Role::kOther;
  bool concurrent = false;  // Several threads are running the latest steps.

  bool IsPartOfTraining() const {
    return role == Role::kGradients || role == Role::kOptimizerState;
  }
};

struct Analysis;

// Among the blocks that no finding has claimed. Absent if they are too few to matter.
std::optional<AddedFacts> FindAdded(Analysis& analysis);

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_FINDINGS_ADDED_H_
