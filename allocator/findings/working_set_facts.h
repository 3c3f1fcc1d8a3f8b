// What a working_set finding has seen, and the changes that would make the job smaller.
#ifndef GLASSHEAP_ALLOCATOR_FINDINGS_WORKING_SET_FACTS_H_
#define GLASSHEAP_ALLOCATOR_FINDINGS_WORKING_SET_FACTS_H_

#include <cstdint>
#include <optional>

#include "allocator/findings/added.h"
#include "allocator/findings/advice/option.h"
#include "allocator/snapshot/holding.h"

namespace glassheap {

struct WorkingSetFacts {
  enum class Leaks : uint8_t { kNotVisible, kSearchCutShort, kNoneFound, kTooSmall };

  Leaks leaks = Leaks::kNoneFound;
  BytesByRole by_role = {};
  std::optional<Role> largest;  // Absent if the request is larger than any role.
  Advice advice;
  std::optional<AddedFacts> added;  // If present, the job is not simply too big.
};

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_FINDINGS_WORKING_SET_FACTS_H_
