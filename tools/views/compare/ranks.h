// Several processes of one job: which failed first, and how it differs from the others.
#ifndef GLASSHEAP_TOOLS_VIEWS_COMPARE_RANKS_H_
#define GLASSHEAP_TOOLS_VIEWS_COMPARE_RANKS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "allocator/findings/report.h"
#include "allocator/render/text.h"

namespace glassheap {

// A report, with what is needed to place it among others.
struct FileReport {
  FileReport(std::string path, const Snapshot& snapshot);

  // The device that ran out of memory, else the one with the highest peak; null if none was used.
  const DeviceReport* MainDevice() const;
  std::string Name() const;  // "rank 3", "process 4242", or the file's name.

  std::string file;
  std::string host;
  int64_t unix_micros = 0;
  ProcessReport report;
};

struct JobProcess {
  const FileReport* shown;   // Its latest out-of-memory dump, else its latest.
  const FileReport* latest;  // The same, or a later one.
  bool survived = false;     // It ran out of memory, and a later dump shows that it went on.

  bool RanOut() const;
};

// Peaks are compared, because the processes were dumped at different points of their work.
struct PeakDifference {
  std::string where;
  uint64_t bytes = 0;
  uint64_t others = 0;  // The median.
};

struct Job {
  // The first is the one to look at: it failed first or, if none failed, had the highest peak.
  std::vector<JobProcess> processes;
  std::vector<PeakDifference> differences;  // Of the first from the others, largest first.
};

// The result points into `reports`.
Job CompareRanks(const std::vector<FileReport>& reports);

// The comparison, without any process's own report.
std::string JobText(const Job& job, const TextOptions& options);
// One object with every file's report, and no line end.
std::string JobJson(const Job& job, const std::vector<FileReport>& reports);

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_VIEWS_COMPARE_RANKS_H_
