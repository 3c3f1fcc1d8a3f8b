#include "tools/sim/machine/machine.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "tools/sim/cards.h"
#include "tools/sim/machine/environment.h"
#include "tools/sim/machine/thread_state.h"

namespace glassheap::sim {
namespace {

constinit std::mutex machine_mutex;
// Never destroyed: other libraries free device memory from their own destructors at exit.
constinit Machine* the_machine = nullptr;

void GuardForks() {
  pthread_atfork([] { machine_mutex.lock(); }, [] { machine_mutex.unlock(); },
                 [] {
                   the_machine->forked = the_machine->initialized;
                   if (the_machine->forked) ForgetAllContexts();
                   machine_mutex.unlock();
                 });
}

}  // namespace

Machine::Machine(const Options& options) : options(options) {
  this->options.devices = std::clamp(options.devices, 0, kMaxDevices);
  devices.resize(this->options.devices);
  for (int index = 0; index < this->options.devices; ++index) {
    devices[index].memory.total = options.memory;
    devices[index].legacy = {.device = index, .lane = timelines.Open(index), .legacy = true};
  }
}

CUresult Machine::CheckRoomForMappings(int64_t more) {
  if (more <= 0 || memory.use.held + more <= options.mapping_limit) return CUDA_SUCCESS;
  ++memory.use.refusals;
  return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult Machine::Flag(ViolationKind kind, std::string text, CUresult error) {
  constexpr size_t kMaxViolations = 100;
  if (options.referee && violations.size() < kMaxViolations) {
    violations.push_back({kind, std::move(text)});
  }
  return error;
}

LockedMachine::LockedMachine() : lock_(machine_mutex), machine_(the_machine) {
  if (machine_ != nullptr) return;
  machine_ = the_machine = new Machine(OptionsFromEnvironment());
  machine_->from_environment = true;
  for (Device& device : machine_->devices) {
    device.memory.used = device.memory.peak = SimulatedCard().context();
  }
  GuardForks();
}

void LockedMachine::Replace(const Options& options) {
  const uint64_t next_handle = machine_->next_handle;
  delete machine_;
  machine_ = the_machine = new Machine(options);
  machine_->next_handle = next_handle;
  ForgetAllContexts();
}

}  // namespace glassheap::sim
