// What a snapshot means, as a plain value.
#ifndef GLASSHEAP_ALLOCATOR_FINDINGS_REPORT_H_
#define GLASSHEAP_ALLOCATOR_FINDINGS_REPORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "allocator/findings/finding.h"
#include "allocator/findings/usage/groups.h"
#include "allocator/snapshot/snapshot.h"

namespace glassheap {

// reserved == live + pending + cached. If `total` is known, it is reserved + outside + free.
struct Balance {
  uint64_t live = 0;
  uint64_t pending = 0;
  uint64_t cached = 0;
  uint64_t reserved = 0;
  uint64_t outside = 0;
  std::optional<uint64_t> other_processes;  // Their part of `outside`, if NVML told.
  uint64_t free = 0;
  uint64_t total = 0;  // 0 if unknown, as in PyTorch's snapshots.
  std::optional<uint64_t> cap;
  uint64_t spilled = 0;  // Live too, but in host memory, and so part of none of the above.
};

// All the sites that share one line. The rows add up to the balance.
struct SiteRow {
  std::string where;
  uint64_t live = 0;
  uint64_t pending = 0;
  uint64_t cached = 0;
  uint64_t live_blocks = 0;
  Holder holder;              // Of at least half the live bytes, or empty.
  std::vector<SiteId> sites;  // The one with the most bytes first.
  std::string source;         // The line's text, if it is in a notebook.
  uint64_t spilled = 0;
};

// Live blocks of one line that keep free bytes beside them from being used elsewhere.
struct Pin {
  std::string where;
  uint64_t pinned = 0;          // The free bytes.
  uint64_t bytes = 0;           // The blocks' own.
  std::vector<Address> blocks;  // In order.
};

// cached == reusable + pinned + in_pools.
struct Fragmentation {
  uint64_t reusable = 0;  // Whole pages and segments, which can serve any request.
  uint64_t pinned = 0;    // Shares a page or a segment with a block in use.
  uint64_t in_pools = 0;  // Kept for a private pool.
  // The longest run of cached bytes; after a failure, of those that its stream and pool may use.
  uint64_t largest_hole = 0;
  std::vector<Pin> pins;  // Most pinned first. They add up to `pinned`.
};

struct WorkingSetRow {
  std::string where;
  Role role = Role::kOther;
  uint64_t bytes = 0;
};

// The roles, and the rows, add up to `bytes`.
struct WorkingSet {
  bool at_peak = false;  // Otherwise the peak's make-up is unknown, and this is what is live now.
  uint64_t bytes = 0;
  BytesByRole by_role = {};
  std::vector<WorkingSetRow> rows;  // Largest first.
};

struct GrowingSite {
  std::string where;
  uint64_t bytes = 0;  // Gained while it was measured.
  GrowthRate rate;
  bool intended = false;
};

struct Failure {
  uint64_t bytes = 0;
  std::string where;
  uint64_t short_by = 0;  // What more it needed; 0 if that cannot be told.
  bool capturing = false;
  bool out_of_mappings = false;
  bool unexplained = false;  // By the snapshot's figures it fits, and nothing says why it failed.
  // Each is empty if it is unknown.
  std::string module;
  std::string op;
  std::string tag;
  std::string source;
  Phase phase = Phase::kPlain;
};

// All that has ever gone to the host under the setting `spill`.
struct SpillSummary {
  struct Line {
    std::string where;
    uint64_t bytes = 0;
  };

  uint64_t limit = 0;
  uint64_t peak = 0;        // The most that was there at once.
  uint64_t needs_more = 0;  // What the device lacked for the job's peak.
  uint64_t step_count = 0;
  std::vector<uint64_t> steps;  // The first of them, counted from 1. Empty if none were seen.
  std::vector<Line> lines;      // Largest first.
};

struct DeviceReport {
  int index = 0;
  Balance balance;
  uint64_t peak_live = 0;
  uint64_t peak_reserved = 0;
  uint64_t peak_needed = 0;  // peak_reserved, less the cache that a full device would reuse.
  std::optional<Failure> failure;
  std::vector<Finding> findings;  // The one to act on first.
  std::vector<SiteRow> sites;     // Most live bytes first, then pending, then cached.
  Fragmentation fragmentation;
  WorkingSet working_set;
  Breakdown breakdown;
  std::vector<GrowingSite> growing;  // Fastest first.
  std::vector<OtherProcess> processes;
  struct Library {
    std::string name;
    std::string where;
    uint64_t bytes = 0;
  };
  std::vector<Library> libraries;
  std::string outside_note;
  uint64_t ooms = 0;
  uint64_t driver_calls = 0;
  std::optional<SpillSummary> spill;
};

struct ProcessReport {
  Origin origin = Origin::kGlassheap;
  Occasion occasion = Occasion::kRequest;
  bool simulated = false;
  std::string command;
  int64_t pid = 0;
  std::optional<int> rank;
  uint64_t steps = 0;
  uint64_t survived_ooms = 0;
  uint64_t repeat_of = 0;          // If not 0, the findings are those of the OOM of this number.
  uint64_t host = 0;               // Resident bytes at the latest step; 0 if unknown.
  double host_bytes_per_step = 0;  // 0 unless it rises steadily.
  std::string left_out;            // By the search for holders.
  bool lacks_stacks = false;       // PyTorch recorded none for much of the live memory.
  std::vector<DeviceReport> devices;
  Grouping by = Grouping::kModule;  // That of the groups in its JSON.
};

// The snapshot must be sound (see tools/readers/dump/validate.h). Takes time near linear in its
// blocks.
ProcessReport BuildReport(const Snapshot& snapshot);

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_FINDINGS_REPORT_H_
