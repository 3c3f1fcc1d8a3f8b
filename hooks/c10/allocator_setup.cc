// Starting, settings and limits.
#include <c10/cuda/CUDAFunctions.h>
#include <c10/util/env.h>
#include <pthread.h>

#include "absl/strings/str_cat.h"
#include "allocator/driver/cuda_driver.h"
#include "hooks/c10/allocator.h"
#include "hooks/c10/errors.h"
#include "hooks/c10/extensions.h"
#include "hooks/c10/used_streams.h"
#include "hooks/check/damage.h"
#include "hooks/diagnosis/diagnosis.h"
#include "hooks/holders/search.h"
#include "hooks/pressure/pressure.h"
#include "hooks/process/notice.h"
#include "hooks/record/record.h"
#include "hooks/sites/sites.h"
#include "hooks/spill/spill_gate.h"
#include "hooks/watch/watch.h"

namespace glassheap {
namespace {

void RunFreeMemoryCallbacks() {
  for (const std::string& name : c10::FreeCudaMemoryCallbacksRegistry()->Keys()) {
    c10::FreeCudaMemoryCallbacksRegistry()->Create(name)->Execute();
  }
}

HeapCallbacks Callbacks(const Settings& settings) {
  HeapCallbacks callbacks = {.free_memory = RunFreeMemoryCallbacks,
                             .notice = Notice<std::string_view>};
  callbacks.pressure = [](int device, absl::FunctionRef<uint64_t()> lacking) {
    return RelievePressure(*Allocator::instance()->heaps(), device, lacking);
  };
  callbacks.may_spill = MaySpill;
  if (settings.collect) callbacks.last_resort = CollectGarbageInOperator;
  return callbacks;
}

// A data loader's worker inherits CUDA tensors and may drop them, though it cannot use the device.
void GuardForks() {
  pthread_atfork([] { Allocator::instance()->heaps()->BeforeFork(); },
                 [] { Allocator::instance()->heaps()->AfterFork(false); },
                 [] { Allocator::instance()->heaps()->AfterFork(true); });
}

}  // namespace

Allocator::Allocator(Settings settings, std::string replaced)
    : settings_(std::move(settings)),
      replaced_(std::move(replaced)),
      torch_settings_(settings_, replaced_) {}

Allocator& Allocator::Create(Settings settings, std::string replaced) {
  auto* self = new Allocator(std::move(settings), std::move(replaced));
  instance_.store(self, std::memory_order_release);
  self->torch_settings_.Watch([self] {
    const absl::MutexLock lock(&self->setup_mutex_);
    if (self->initialized()) self->ApplyTorchSettings();
  });
  return *self;
}

std::string Allocator::name() {
  return TorchSettings::Parsing::on_this_thread() ? replaced_ : settings_.backend_name;
}

void Allocator::init(int device_count) {
  const absl::MutexLock lock(&setup_mutex_);
  if (initialized() || device_count <= 0) return;
  const TorchSettings::Reading reading = torch_settings_.Read();
  never_cache_ = reading.never_cache;
  driver_ = OrThrow(OpenCudaDriver());
  const int devices = OrThrow(driver_->DeviceCount());
  auto made = std::make_unique<HeapSet>(*driver_, devices, reading.policy, Callbacks(settings_));
  for (int device = 0; reading.memory_fraction && device < devices; ++device) {
    SetFraction((*made)[device], *reading.memory_fraction, device, kUnknownSite);
  }
  StartDiagnosis(*made, settings_);
  if (settings_.sites) WatchExtensions(*made);
  StartRecording(*made);
  if (settings_.check) {
    StartChecking(*made);
    WatchUsedStreams();
  }
  StartWatching(*made, settings_);
  heaps_.store(made.release(), std::memory_order_release);
  GuardForks();
  UpdateObservation();
}

HeapSet& Allocator::Heaps() {
  History::RefuseTrackers();
  if (!initialized()) init(c10::cuda::device_count_ensure_non_zero());
  return *heaps();
}

DeviceHeap& Allocator::Heap(int device) {
  const int devices = Heaps().size();
  if (device < 0 || device >= devices) {
    Throw(absl::InvalidArgumentError(absl::StrCat("Invalid device argument ", device,
                                                  ": the number of CUDA devices is ", devices)));
  }
  return (*heaps())[device];
}

DeviceHeap& Allocator::OwnerOf(const void* pointer) {
  DeviceHeap* owner = Heaps().Owner(ToNumber(pointer));
  if (owner == nullptr) ThrowInvalidPointer(pointer);
  return *owner;
}

void Allocator::ApplyTorchSettings() {
  const TorchSettings::Reading reading = torch_settings_.Read();
  for (int device = 0; device < heaps()->size(); ++device) {
    DeviceHeap& heap = (*heaps())[device];
    heap.SetPolicy(reading.policy);
    if (reading.memory_fraction)
      SetFraction(heap, *reading.memory_fraction, device, CaptureCallSite());
  }
}

void Allocator::UpdateObservation() {
  if (!initialized()) return;
  const bool observed = history_.needs_events();
  if (observed) {
    Heaps().AddObserver(&history_);
  } else {
    Heaps().RemoveObserver(&history_);
  }
  plain_devices_ = observed || never_cache_ || !enabled_ || settings_.check ? 0 : heaps()->size();
}

void Allocator::enable(bool value) {
  const absl::MutexLock lock(&setup_mutex_);
  enabled_ = value;
  UpdateObservation();
}

void Allocator::SetFraction(DeviceHeap& heap, double fraction, int device, SiteId site) {
  const auto total = static_cast<double>(OrThrow(driver_->TotalMemory(device)));
  heap.SetCap(fraction < 1 ? std::optional(static_cast<uint64_t>(fraction * total)) : std::nullopt,
              site);
}

void Allocator::setMemoryFraction(double fraction, c10::DeviceIndex device) {
  if (!(fraction >= 0 && fraction <= 1)) {
    Throw(absl::InvalidArgumentError(
        absl::StrCat("invalid fraction ", fraction, ": it must be from 0 to 1")));
  }
  SetFraction(Heap(device), fraction, device, CaptureCallSite());
}

double Allocator::getMemoryFraction(c10::DeviceIndex device) {
  const std::optional<uint64_t> cap = Heap(device).cap();
  if (!cap) return 1;
  return static_cast<double>(*cap) / static_cast<double>(OrThrow(driver_->TotalMemory(device)));
}

}  // namespace glassheap
