// The findings for one device, as they are being made.
#ifndef GLASSHEAP_ALLOCATOR_FINDINGS_ANALYSIS_H_
#define GLASSHEAP_ALLOCATOR_FINDINGS_ANALYSIS_H_

#include <cstdint>
#include <vector>

#include "allocator/findings/fragmentation.h"
#include "allocator/findings/report.h"
#include "allocator/findings/rules.h"
#include "allocator/snapshot/device_view.h"
#include "allocator/steps/growth.h"

namespace glassheap {

// Any little thing would have let the last request through. To be named as the cause, ahead of the
// size of the job itself, it has to be this many hundredths of the memory in use, or to have tipped
// over a loop that fitted before.
inline constexpr uint64_t kCausePercent = 3;

// What the device could have given the failed request.
struct AvailableMemory {
  AvailableMemory(const DeviceView& view, const Fragmentation& cache);

  uint64_t total() const { return from_device + from_cache; }

  uint64_t from_device = 0;  // Its free memory, as far as a cap allows.
  uint64_t from_cache = 0;
  uint64_t needed = 0;    // The request, in whole pages.
  uint64_t short_by = 0;  // 0 if these figures do not explain the failure.
};

struct Analysis {
  // Whether the failed request would have succeeded with this much more memory.
  bool Covers(uint64_t bytes) const;
  // The same if these blocks had been free, which gives only the pages that they leave empty.
  bool CoveredBy(Freed freed) const;
  bool CoveredBy(const LiveBlocks& blocks) const;
  // Whether `bytes` are at least this many hundredths of the memory in use.
  bool Matters(uint64_t bytes, uint64_t percent) const;
  // Whether this much memory that the program has freed, but cannot use again, is a finding.
  bool IsWorthNamingIdle(uint64_t bytes, bool enough) const;
  // The part of the memory outside the allocator that may be the CUDA context's.
  uint64_t ContextBytes() const;
  bool IsClaimed(const BlockRecord& block) const;

  DeviceView& view;
  const DeviceReport& report;  // Complete but for the findings.
  const AvailableMemory& available;
  std::vector<Finding> findings;
};

// One function for each file in kinds/, in the order of their kinds. Those that describe live
// blocks claim them, and later ones leave claimed blocks out.
void FindOversizedRequest(Analysis& analysis);
void FindMappings(Analysis& analysis);
void FindCap(Analysis& analysis);
void FindHeld(Analysis& analysis, HoldKind kind);
void FindGrowth(Analysis& analysis, const Growth& growth);
void FindPrivatePools(Analysis& analysis);
void FindPendingFrees(Analysis& analysis);
void FindFragmentation(Analysis& analysis);
void FindOutside(Analysis& analysis);
void FindWorkingSet(Analysis& analysis);
// These two are no causes of an OOM. They take their places once the others are ranked.
void FindSpilled(Analysis& analysis);
void FindCorruption(Analysis& analysis);

// Runs them all, and ranks what they found.
std::vector<Finding> CollectFindings(DeviceView& view, const DeviceReport& report,
                                     const AvailableMemory& available, const Growth& growth);

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_FINDINGS_ANALYSIS_H_
