#include "tools/sim/driver/kernels.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "tools/sim/driver/call.h"
#include "tools/sim/machine/bytes.h"

namespace glassheap::sim {
namespace {

// The few of PyTorch's kernels whose effect a program cannot do without.
enum class Role : uint8_t {
  kUnclassified,
  kOrdinary,
  kSleep,    // torch.cuda._sleep.
  kCheck,    // Ends a test that healthy data passes: all(), equal(), isfinite().
  kFlag,     // Fills a tensor of bools.
  kLibrary,  // Of cuBLAS or the like.
  kMaximum,
  kEquals,
  kCount,  // Of the elements that nonzero() will give.
};

struct Kernel {
  const char* name = nullptr;
  Role role = Role::kUnclassified;  // Worked out at the first launch, to keep loading quick.
};

Role RoleOf(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
  if (has("spin_kernel")) return Role::kSleep;
  if (has("15and_kernel_cuda") || has("10MulFunctorIb")) return Role::kCheck;
  if (has("vectorized_elementwise_kernel") && has("11FillFunctorIb")) return Role::kFlag;
  if (has("MaxNanFunctorIl")) return Role::kMaximum;
  if (has("CompareEqFunctorIl")) return Role::kEquals;
  if (has("DeviceReduce") && has("NonZeroOp")) return Role::kCount;
  return Role::kOrdinary;
}

// Decoding loops fill a tensor with "the length is reached" and stop on `unfinished.max() == 0`.
// The answer is yes if such a flag was raised after the model's last matrix product, or they would
// never stop.
void Guess(Guesses& guesses, Role role, void** arguments) {
  const bool stops = role == Role::kEquals && guesses.after_maximum && guesses.latest_flag;
  guesses.reads_true = role == Role::kCheck || stops;
  guesses.after_maximum = role == Role::kMaximum;
  guesses.reads_count |= role == Role::kCount;
  if (role == Role::kLibrary || stops) guesses.latest_flag = false;
  if (role == Role::kFlag) guesses.latest_flag |= *static_cast<const char*>(arguments[1]) != 0;
}

class Registry {
 public:
  void Add(const void* function, const char* name) {
    const std::lock_guard lock(mutex_);
    kernels_[function] = {name};
  }

  Role Find(const void* function) {
    if (function == nullptr) return Role::kLibrary;
    const std::lock_guard lock(mutex_);
    auto found = kernels_.find(function);
    if (found == kernels_.end()) return Role::kOrdinary;
    Kernel& kernel = found->second;
    if (kernel.role == Role::kUnclassified) kernel.role = RoleOf(kernel.name);
    return kernel.role;
  }

 private:
  std::mutex mutex_;
  absl::flat_hash_map<const void*, Kernel> kernels_;
};

Registry& TheRegistry() {
  static auto* registry = new Registry;
  return *registry;
}

std::chrono::nanoseconds SleepTime(void** arguments) {
  constexpr int64_t kCyclesPerNanosecond = 2;
  const int64_t cycles = *static_cast<const int64_t*>(arguments[0]);
  return std::min<std::chrono::nanoseconds>(std::chrono::nanoseconds(cycles / kCyclesPerNanosecond),
                                            std::chrono::hours(24));
}

}  // namespace

void RegisterKernel(const void* function, const char* name) { TheRegistry().Add(function, name); }

CUresult Launch(const void* function, void** arguments, CUstream handle) {
  return ServeOnStream(
      "cuLaunchKernel", kNeedsContext, handle, [&](Machine& machine, StreamState& stream) {
        if (stream.device != CurrentContext()) {
          return machine.Flag(ViolationKind::kBadHandle, "a kernel on another device's stream",
                              CUDA_ERROR_INVALID_HANDLE);
        }
        if (const CUresult error = Submit(machine, stream, {})) return error;
        ++machine.counters.kernels;
        const Role role = TheRegistry().Find(function);
        if (role == Role::kSleep) {
          if (stream.capture == nullptr) machine.timelines.Delay(stream.lane, SleepTime(arguments));
        } else {
          ++this_thread.launches;
          Guess(machine.guesses, role, arguments);
          ForgetBytes(machine);
        }
        return CUDA_SUCCESS;
      });
}

extern "C" {

CUresult cuLaunchKernel(CUfunction function, unsigned /*grid_x*/, unsigned /*grid_y*/,
                        unsigned /*grid_z*/, unsigned /*block_x*/, unsigned /*block_y*/,
                        unsigned /*block_z*/, unsigned /*shared_bytes*/, CUstream stream,
                        void** arguments, void** /*extra*/) {
  return Launch(function, arguments, stream);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned /*grid_x*/, unsigned /*grid_y*/,
                                   unsigned /*grid_z*/, unsigned /*block_x*/, unsigned /*block_y*/,
                                   unsigned /*block_z*/, unsigned /*shared_bytes*/, CUstream stream,
                                   void** arguments) {
  return Launch(function, arguments, stream);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** /*extra*/) {
  return Launch(function, arguments, config->hStream);
}

// The function runs at once, so the work before it is made to complete first. A capture drops it.
CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  bool captured = false;
  const CUresult result =
      ServeOnStream(__func__, kPlainCall, handle, [&](Machine& machine, StreamState& stream) {
        captured = stream.capture != nullptr;
        if (const CUresult error = Submit(machine, stream, {})) return error;
        if (!captured) machine.timelines.Observe(machine.timelines.ClockOf(stream.lane));
        return CUDA_SUCCESS;
      });
  if (result == CUDA_SUCCESS && !captured) function(data);
  return result;
}

}  // extern "C"

}  // namespace glassheap::sim
