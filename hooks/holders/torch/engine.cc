#include "hooks/holders/torch/engine.h"

#include <cxxabi.h>

#include <exception>

#include "hooks/holders/torch/node_compat.h"
#include "hooks/process/import_tables.h"
#include "hooks/sites/sites.h"

namespace glassheap {
namespace {

void* BeginCatch(void* exception) noexcept {
  if (const uint64_t made = at::sequence_number::peek(); made > 0) {
    NoteCatch(at::RecordFunction::currentThreadId(), made);
  }
  return abi::__cxa_begin_catch(exception);
}

}  // namespace

// LibTorch's own catches skip nothing: a convolution tries one plan after another that way.
void ObserveCatches() {
  RedirectImports({{"__cxa_begin_catch", reinterpret_cast<void*>(&BeginCatch)}},
                  Importers::kProgram);
}

void ObserveBackwardPasses() {
  SetBackwardObserver([](uint64_t thread, uint64_t sequence, uint64_t made) noexcept {
    NoteBackward({thread, sequence}, made, torch::autograd::get_current_graph_task_id(),
                 torch::autograd::get_current_graph_task_keep_graph());
  });
}

Node* ExecutingNode() { return torch::autograd::get_current_node().get(); }

CallerState CallerStateOf(const Snapshot& snapshot) {
  const uint64_t thread = at::RecordFunction::currentThreadId();
  return {.out_of_memory = snapshot.failure.has_value(),
          .in_backward = ExecutingNode() != nullptr,
          .in_handler = AttachedPython() == nullptr && std::current_exception() != nullptr,
          .thread = thread,
          .nodes_made = at::sequence_number::peek(),
          .waits = BackwardWaitsOf(thread),
          .failed_site = snapshot.failure ? snapshot.failure->site : kNeverUsedSite,
          .step = snapshot.steps,
          .added = snapshot.fitted ? snapshot.fitted->added : std::vector<SiteUsage>(),
          .retained = RetainedRanges(),
          .catches = LatestCatches()};
}

}  // namespace glassheap
