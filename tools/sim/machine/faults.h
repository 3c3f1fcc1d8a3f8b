// Failures, and another process's doings, that a test has scheduled for later calls.
#ifndef GLASSHEAP_TOOLS_SIM_MACHINE_FAULTS_H_
#define GLASSHEAP_TOOLS_SIM_MACHINE_FAULTS_H_

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "tools/sim/control.h"

namespace glassheap::sim {

class Faults {
 public:
  void Add(const Fault& fault) { faults_.push_back(fault); }
  void Schedule(uint64_t call, std::function<void()> action);
  // Returns how many had struck.
  int Clear();

  // The error with which this call must fail. A `local` call is one that only a named fault hits.
  CUresult OnCall(const char* function, bool local) {
    if (!faults_.empty() || !actions_.empty()) {
      if (const CUresult error = Advance(function, local)) return error;
    }
    return local ? CUDA_SUCCESS : sticky_;
  }

 private:
  struct Action {
    uint64_t call = 0;
    std::function<void()> run;
  };

  CUresult Advance(std::string_view function, bool local);

  std::vector<Fault> faults_;
  std::vector<Action> actions_;
  CUresult sticky_ = CUDA_SUCCESS;
  int struck_ = 0;
};

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_MACHINE_FAULTS_H_
