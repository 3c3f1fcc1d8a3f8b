// Runs the checks, each in a process of its own, so that a crash, a hang or a sticky CUDA error in
// one does not affect the others.
#ifndef GLASSHEAP_TOOLS_DOCTOR_RUN_CHECKS_H_
#define GLASSHEAP_TOOLS_DOCTOR_RUN_CHECKS_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/doctor/outcome.h"

namespace glassheap::doctor {

inline constexpr std::string_view kSegmentsSetting = "GLASSHEAP=backing=segments";

struct Machine {
  bool simulated = false;
  std::string name;  // Of device 0, which is the one checked.
  uint64_t memory = 0;
  int devices = 0;
  int driver = 0;  // As CUDA gives it: 13000 for 13.0.
};

struct CheckResult {
  std::string_view name;
  Outcome outcome;
  bool segments_help = false;  // It failed, and what it needs works under kSegmentsSetting.
  double seconds = 0;
};

struct Results {
  Machine machine;
  std::vector<CheckResult> checks;
};

// Runs the checks named, or all if none is. It fails with kInvalidArgument for an unknown name, and
// otherwise only if there is no GPU to check.
absl::StatusOr<Results> RunChecks(std::span<const std::string> names);

}  // namespace glassheap::doctor

#endif  // GLASSHEAP_TOOLS_DOCTOR_RUN_CHECKS_H_
