#include "hooks/record/record.h"

#include <unistd.h>

#include <cstdlib>
#include <exception>

#include "hooks/diagnosis/diagnosis.h"
#include "hooks/process/notice.h"
#include "hooks/record/recorder.h"
#include "hooks/sites/sites.h"

namespace glassheap {
namespace {

// Never destroyed: tensors are freed until the very end.
constinit Recorder* recorder = nullptr;
constinit pid_t recording_process = 0;

// A forked child inherits this handler, but neither the writing thread nor the file's ownership.
void FinishAtExit() {
  if (getpid() == recording_process) recorder->Finish();
}

}  // namespace

void StartRecording(HeapView& heaps) noexcept {
  const char* path = std::getenv("GLASSHEAP_RUN_RECORD");
  if (path == nullptr || *path == '\0') return;
  try {
    recorder = new Recorder(
        {.path = path, .describe_sites = DescribeSites, .steps_of_stamps = StepsOfStamps});
    recording_process = getpid();
    (void)std::atexit(FinishAtExit);
    heaps.AddObserver(recorder);
  } catch (const std::exception& error) {
    Notice(path, ": ", error.what());
  }
}

}  // namespace glassheap
