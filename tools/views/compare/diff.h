// What changed between two reports, by site, and between their peaks.
#ifndef GLASSHEAP_TOOLS_VIEWS_COMPARE_DIFF_H_
#define GLASSHEAP_TOOLS_VIEWS_COMPARE_DIFF_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/findings/report.h"
#include "allocator/render/text.h"

namespace glassheap {

inline uint64_t Distance(uint64_t a, uint64_t b) { return std::max(a, b) - std::min(a, b); }

inline int64_t Change(uint64_t before, uint64_t after) {
  return static_cast<int64_t>(after - before);
}

// "+4.00 MiB", "-512 bytes", or "0".
std::string FormatChange(uint64_t before, uint64_t after);

struct SiteChange {
  SiteRow before;  // Both have the site's `where`.
  SiteRow after;

  // Of the live bytes: "appeared", "went", "grew", "shrank" or "same".
  std::string_view Name() const;
};

struct GroupChange {
  Group before;  // Both have the name.
  Group after;
};

struct DeviceDiff {
  int index = 0;
  Balance before;
  Balance after;
  std::vector<SiteChange> sites;  // Those that changed at all, most live bytes first.
  std::vector<Finding> new_findings;
  uint64_t peak_before = 0;
  uint64_t peak_after = 0;
  BytesByRole roles_before = {};  // At the peak; all 0 unless both reports know its make-up.
  BytesByRole roles_after = {};
  Grouping by = Grouping::kModule;
  std::vector<GroupChange> groups;  // Those that changed, the most at the peak first.
};

// Devices are paired by index, except that two reports of one device each are always paired: they
// may be two ranks.
std::vector<DeviceDiff> Diff(const ProcessReport& before, const ProcessReport& after,
                             Grouping by = Grouping::kModule);

std::string DiffText(const std::vector<DeviceDiff>& diff, const TextOptions& options);
std::string DiffJson(const std::vector<DeviceDiff>& diff);  // With no line end.

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_VIEWS_COMPARE_DIFF_H_
