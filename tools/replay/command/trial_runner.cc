#include "tools/replay/command/trial_runner.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <new>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/status_macros.h"
#include "allocator/io/system_error.h"
#include "tools/launch/scratch.h"
#include "tools/launch/variables.h"

namespace glassheap {
namespace {

namespace fs = std::filesystem;

// RTLD_GLOBAL: the simulated device must come before the CUDA runtime that c10 brings along.
absl::StatusOr<void*> LoadFunction(const fs::path& library, const char* name) {
  const fs::path path = fs::read_symlink("/proc/self/exe").parent_path() / library;
  void* handle = dlopen(path.lexically_normal().c_str(), RTLD_LAZY | RTLD_GLOBAL);
  void* function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function != nullptr) return function;
  return absl::NotFoundError(
      absl::StrCat(dlerror(), ". Install Glassheap again for the PyTorch that is installed now"));
}

// The user's other settings stay, so that they can be tried on a trace. The last key wins.
void ChooseAllocator(const RunnerOptions& options) {
  for (const char* name : {"GLASSHEAP_RUN", "GLASSHEAP_RUN_RECORD", "GLASSHEAP_RUN_SCRATCH"}) {
    unsetenv(name);  // Of an outer `glassheap run`.
  }
  if (options.sites) AppendToVariable("GLASSHEAP", ",", *options.sites ? "sites=on" : "sites=off");
  if (options.allocator == "cudaMallocAsync") {
    SetVariable("PYTORCH_CUDA_ALLOC_CONF", "");
    SetVariable("PYTORCH_ALLOC_CONF", "backend:cudaMallocAsync");
  } else if (options.allocator != "glassheap") {
    ChooseSegments(options.allocator == "expandable");
  }
}

absl::Status WaitFor(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return SystemError("cannot wait for the replay");
  }
  if (status == 0) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(
      "the replay ended early: ", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited"));
}

}  // namespace

absl::StatusOr<TrialRunner> TrialRunner::Load(const RunnerOptions& options) {
  (void)std::signal(SIGCHLD, SIG_DFL);  // If the caller ignores it, no child can be waited for.
  ChooseAllocator(options);
  TrialRunner runner;
  const bool wants_gpu = options.gpu || options.allocator == "cudaMallocAsync";
  runner.common_.simulated = dlsym(RTLD_DEFAULT, "glassheap_sim_active") != nullptr;
  if (runner.simulated() && wants_gpu) {
    return absl::FailedPreconditionError("--gpu and cudaMallocAsync do not work under --simulate");
  }
  if (!wants_gpu) unsetenv("CUDA_VISIBLE_DEVICES");  // It may hide the simulated device too.
  if (!runner.simulated() && !wants_gpu) {
    GLASSHEAP_TRY(LoadFunction("sim/libcuda.so.1", "glassheap_sim_active").status());
    GLASSHEAP_TRY(LoadFunction("sim/libnvidia-ml.so.1", "nvmlInit_v2").status());
    runner.common_.simulated = true;
  }
  GLASSHEAP_ASSIGN(void* run, LoadFunction("libglassheap_replay.so", "glassheap_run_trial"));
  runner.run_trial_ = reinterpret_cast<decltype(run_trial_)>(run);
  if (options.allocator == "glassheap") {
    GLASSHEAP_ASSIGN(void* install, LoadFunction("../libglassheap.so", "glassheap_install"));
    runner.common_.install = reinterpret_cast<decltype(Trial::install)>(install);
  }
  return runner;
}

absl::StatusOr<TrialResult> TrialRunner::Run(const DeviceTrace& trace, uint64_t capacity,
                                             bool timed) const {
  Trial trial = common_;
  trial.trace = &trace;
  trial.capacity = capacity;
  trial.timed = timed;

  // Glassheap writes a dump when memory runs out, and nobody has asked for one here.
  const Scratch dumps;
  if (dumps.path().empty()) return SystemError("cannot make a temporary folder");
  setenv("GLASSHEAP_RUN_OUT", dumps.path().c_str(), 1);

  void* shared =
      mmap(nullptr, sizeof(TrialResult), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return SystemError("cannot start the replay");
  const absl::Cleanup unmap = [&] { munmap(shared, sizeof(TrialResult)); };
  TrialResult& result = *new (shared) TrialResult;

  const pid_t child = fork();
  if (child < 0) return SystemError("cannot start the replay");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    run_trial_(trial, result);
    _exit(0);
  }
  GLASSHEAP_TRY(WaitFor(child));
  if (result.error.front() != '\0') return absl::FailedPreconditionError(result.error.data());
  return result;
}

}  // namespace glassheap
