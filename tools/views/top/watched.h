// What `glassheap top` knows of one process, and how that has changed.
#ifndef GLASSHEAP_TOOLS_VIEWS_TOP_WATCHED_H_
#define GLASSHEAP_TOOLS_VIEWS_TOP_WATCHED_H_

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "allocator/findings/report.h"
#include "tools/views/top/job_finder.h"

namespace glassheap {

struct Reading {
  Snapshot snapshot;
  ProcessReport report;
};

// One device at one instant.
struct Sample {
  int64_t unix_micros = 0;
  Balance balance;
  std::map<std::string, uint64_t> live_by_line;
};

// A copy is cheap, since it shares the readings.
struct Watched {
  // Asks for the figures and, if `with_holders`, for the costlier reading that has the findings.
  void Update(bool with_holders, std::chrono::seconds patience);
  void Add(std::shared_ptr<const Reading> reading);

  RunningJob job;
  std::shared_ptr<const Reading> figures;  // Either may be null.
  std::shared_ptr<const Reading> holders;
  std::map<int, std::deque<std::shared_ptr<const Sample>>> history;  // By device, oldest first.
  std::string problem;  // Why the latest update failed.
};

absl::StatusOr<std::shared_ptr<const Reading>> ReadJob(const RunningJob& job, WatchRequest request,
                                                       std::chrono::seconds patience);

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_VIEWS_TOP_WATCHED_H_
