#include "hooks/outside/nvml.h"

#include <dlfcn.h>
#include <nvml.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/base/sizes.h"

namespace glassheap {
namespace {

// Less than this, used by no listed process, is the driver's own.
constexpr uint64_t kLeastUnlisted = 128 * kMiB;

OutsideMemory Unknown(std::string_view reason) {
  return {.note = absl::StrCat(
              "Other processes' memory is not told apart from this one's: ", reason, ".")};
}

// Its functions throw std::runtime_error, with a reason for Unknown().
class Session {
 public:
  // NVML stays loaded and initialized, which makes the next session cheap.
  explicit Session(const std::string& library)
      : handle_(dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
    if (handle_ == nullptr) throw std::runtime_error(absl::StrCat(library, " cannot be loaded"));
    Check(Call("nvmlInit_v2"));
  }

  void Select(const DeviceIdentity& device) {
    const auto found = [&](const char* prefix) {
      const std::string uuid = prefix + device.uuid;
      return Call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device_) == NVML_SUCCESS;
    };
    if (!found("GPU-")) {
      if (found("MIG-")) return;
      Check(Call("nvmlDeviceGetHandleByPciBusId_v2", device.pci_bus_id.c_str(), &device_));
    }
    // This is a whole card. A MIG instance has its card's PCI address, and may have its UUID.
    unsigned mode = NVML_DEVICE_MIG_DISABLE;
    unsigned pending = 0;
    Call("nvmlDeviceGetMigMode", device_, &mode, &pending);
    if (mode == NVML_DEVICE_MIG_ENABLE) throw std::runtime_error("NVML hides this MIG instance");
  }

  // A process that both computes and draws is in two lists, each time with all of its memory.
  std::map<int64_t, uint64_t> BytesByProcess() {
    std::map<int64_t, uint64_t> bytes;
    Check(List("nvmlDeviceGetComputeRunningProcesses_v3", bytes));
    List("nvmlDeviceGetGraphicsRunningProcesses_v3", bytes);
    List("nvmlDeviceGetMPSComputeRunningProcesses_v3", bytes);
    return bytes;
  }

  // Without what the driver sets aside for itself. 0 if NVML does not say.
  uint64_t UsedBytes() {
    nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
    return Call("nvmlDeviceGetMemoryInfo_v2", device_, &memory) == NVML_SUCCESS ? memory.used : 0;
  }

  std::string NameOf(int64_t pid) {
    char path[256] = {};
    Call("nvmlSystemGetProcessName", static_cast<unsigned>(pid), &path[0],
         unsigned{sizeof(path) - 1});
    const std::string_view name = path;
    return std::string(name.substr(name.rfind('/') + 1));
  }

 private:
  template <typename... Arguments>
  nvmlReturn_t Call(const char* name, Arguments... arguments) {
    auto* function = reinterpret_cast<nvmlReturn_t (*)(Arguments...)>(dlsym(handle_, name));
    return function != nullptr ? function(arguments...) : NVML_ERROR_FUNCTION_NOT_FOUND;
  }

  void Check(nvmlReturn_t status) {
    if (status == NVML_SUCCESS) return;
    auto* text = reinterpret_cast<decltype(&nvmlErrorString)>(dlsym(handle_, "nvmlErrorString"));
    throw std::runtime_error(absl::StrCat("NVML failed with error ", status, " (",
                                          text != nullptr ? text(status) : "unknown", ")"));
  }

  nvmlReturn_t List(const char* function, std::map<int64_t, uint64_t>& bytes) {
    std::vector<nvmlProcessInfo_t> listed;
    unsigned count = 0;
    nvmlReturn_t status = NVML_ERROR_INSUFFICIENT_SIZE;
    // Processes may start between one call and the next.
    for (int attempt = 0; attempt < 4 && status == NVML_ERROR_INSUFFICIENT_SIZE; ++attempt) {
      listed.resize(count += 32);
      status = Call(function, device_, &count, listed.data());
    }
    if (status != NVML_SUCCESS) return status;
    listed.resize(count);
    for (const nvmlProcessInfo_t& process : listed) {
      if (process.usedGpuMemory == static_cast<uint64_t>(NVML_VALUE_NOT_AVAILABLE)) {
        throw std::runtime_error("this driver does not count memory by process");
      }
      bytes[process.pid] = std::max<uint64_t>(bytes[process.pid], process.usedGpuMemory);
    }
    return status;
  }

  void* const handle_;
  nvmlDevice_t device_ = nullptr;
};

std::vector<OtherProcess> OtherProcesses(Session& session) {
  std::map<int64_t, uint64_t> bytes = session.BytesByProcess();
  uint64_t listed = 0;
  for (const auto& [pid, held] : bytes) listed += held;
  // In a container NVML may give the host's process ids. This process uses the device, so if there
  // is just one, that is it.
  if (bytes.erase(getpid()) == 0) {
    if (bytes.size() != 1) {
      throw std::runtime_error("NVML does not list this process, as happens in a container");
    }
    bytes.clear();
  }
  std::vector<OtherProcess> others;
  for (const auto& [pid, held] : bytes) {
    if (held > 0) others.push_back({pid, session.NameOf(pid), held});
  }
  // Or it may leave out the processes of other containers.
  if (const uint64_t used = session.UsedBytes(); used > listed + kLeastUnlisted) {
    others.push_back({.name = "processes that NVML does not list", .bytes = used - listed});
  }
  return others;
}

OutsideMemory AskNow(const std::string& library, const DeviceIdentity& device) {
  try {
    Session session(library);
    session.Select(device);
    return {.processes = OtherProcesses(session)};
  } catch (const std::runtime_error& error) {
    return Unknown(error.what());
  }
}

}  // namespace

OutsideMemory Nvml::Ask(const DeviceIdentity& device) {
  if (!overdue_.valid() ||
      overdue_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    std::packaged_task<OutsideMemory()> task(
        [library = library_, device] { return AskNow(library, device); });
    std::future<OutsideMemory> answer = task.get_future();
    std::thread(std::move(task)).detach();
    if (answer.wait_for(timeout_) == std::future_status::ready) return answer.get();
    overdue_ = std::move(answer);
  }
  return Unknown("NVML did not answer in time");
}

}  // namespace glassheap
