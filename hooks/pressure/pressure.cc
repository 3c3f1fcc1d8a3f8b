#include "hooks/pressure/pressure.h"

#include <cxxabi.h>

#include <exception>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "hooks/process/fork_safe_mutex.h"
#include "hooks/process/notice.h"

namespace glassheap {
namespace {

// Shared, so that none of the program's code runs under the lock, not even a copy or a destructor.
using Callbacks = std::vector<std::shared_ptr<PressureCallback>>;

struct Registry {
  ForkSafeMutex mutex;
  Callbacks callbacks ABSL_GUARDED_BY(mutex);
};

Callbacks Registered() {
  Registry& registry = Singleton<Registry>();
  const ForkSafeLock lock(registry.mutex);
  return registry.callbacks;
}

// What this thread frees, less what it takes. The device's own figures would hide that while other
// threads allocate.
class OwnFrees final : public HeapObserver {
 public:
  OwnFrees(HeapView& heaps, int device) : heaps_(heaps), device_(device) {
    heaps_.AddObserver(this);
  }
  ~OwnFrees() override { heaps_.RemoveObserver(this); }
  OwnFrees(const OwnFrees&) = delete;
  OwnFrees& operator=(const OwnFrees&) = delete;

  void OnEvent(const HeapEvent& event) noexcept override {
    if (event.device != device_ || std::this_thread::get_id() != thread_) return;
    if (event.kind == HeapEvent::Kind::kFreeRequested) freed_ += event.block_size;
    if (event.kind == HeapEvent::Kind::kAllocated) taken_ += event.block_size;
  }
  bool any() const { return freed_ > taken_; }
  uint64_t taken() const { return taken_; }

 private:
  HeapView& heaps_;
  const int device_;
  const std::thread::id thread_ = std::this_thread::get_id();
  uint64_t freed_ = 0;
  uint64_t taken_ = 0;
};

void Call(const PressureCallback& callback, int device, uint64_t lacking) {
  try {
    callback(device, lacking);
  } catch (const abi::__forced_unwind&) {
    throw;  // The thread is being ended.
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    Notice("a pressure callback threw: ", message.substr(0, message.find('\n')));
  } catch (...) {
    Notice("a pressure callback threw something that is no std::exception");
  }
}

}  // namespace

void AddPressureCallback(PressureCallback callback) {
  Callbacks removed;
  auto added = callback ? std::make_shared<PressureCallback>(std::move(callback)) : nullptr;
  Registry& registry = Singleton<Registry>();
  const ForkSafeLock lock(registry.mutex);
  if (added == nullptr) {
    removed.swap(registry.callbacks);
  } else {
    registry.callbacks.push_back(std::move(added));
  }
}

bool RelievePressure(HeapView& heaps, int device, absl::FunctionRef<uint64_t()> lacking) {
  // A request that a callback itself makes gets no callbacks.
  thread_local bool inside = false;
  if (std::exchange(inside, true)) return false;
  const absl::Cleanup leave = [] { inside = false; };
  for (const auto& callback : Registered()) {
    const uint64_t before = lacking();
    if (before == 0) return false;
    const OwnFrees frees(heaps, device);
    Call(*callback, device, before);
    // It may also have freed memory through another thread, or outside the allocator. Its own
    // temporaries are no gain, though they count as reclaimable while they are pending.
    if (frees.any() || lacking() + frees.taken() < before) return true;
  }
  return false;
}

}  // namespace glassheap
