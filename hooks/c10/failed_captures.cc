#include "hooks/c10/failed_captures.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "hooks/holders/torch/versions.h"
#include "hooks/process/fork_safe_mutex.h"
#include "hooks/process/import_tables.h"

namespace glassheap {
namespace {

using PoolKey = std::pair<int, PoolId>;

class Captures {
 public:
  void Opened(PoolKey pool, StreamId stream) {
    const ForkSafeLock lock(mutex_);
    pools_[pool].open_on = stream;
  }

  // The pool of the one capture that was open on the stream.
  std::optional<PoolKey> Failed(StreamId stream) {
    const ForkSafeLock lock(mutex_);
    const auto is_open = [&](const auto& entry) { return entry.second.open_on == stream; };
    if (std::ranges::count_if(pools_, is_open) != 1) return std::nullopt;
    auto& [pool, state] = *std::ranges::find_if(pools_, is_open);
    state = {.closed = true, .released = state.released + 1};
    return pool;
  }

  bool TakeClosed(PoolKey pool) {
    return Update(pool, [](State& state) {
      state.open_on.reset();
      return std::exchange(state.closed, false);
    });
  }

  // The call may be that of another graph in the pool. The pool then stays held, which is safe.
  bool TakeReleased(PoolKey pool) {
    return Update(pool, [](State& state) {
      // It may be the release of a capture that was abandoned, which this must not repeat.
      state.open_on.reset();
      if (state.released == 0) return false;
      --state.released;
      return true;
    });
  }

 private:
  struct State {
    std::optional<StreamId> open_on;
    bool closed = false;  // These two were done here, and PyTorch has not asked for them since.
    int released = 0;
  };

  bool Update(PoolKey pool, bool (*change)(State&)) {
    const ForkSafeLock lock(mutex_);
    const auto found = pools_.find(pool);
    if (found == pools_.end()) return false;
    const bool result = change(found->second);
    if (!found->second.closed && found->second.released == 0) pools_.erase(found);
    return result;
  }

  ForkSafeMutex mutex_;
  std::map<PoolKey, State> pools_ ABSL_GUARDED_BY(mutex_);
};

HeapSet* watched_heaps = nullptr;  // Set before the redirection.

cudaError_t EndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const cudaError_t result = cudaStreamEndCapture(stream, graph);
  // After any other error the capture may still be under way.
  if (result != cudaErrorStreamCaptureInvalidated && result != cudaErrorStreamCaptureUnjoined) {
    return result;
  }
  if (const auto failed = Singleton<Captures>().Failed(reinterpret_cast<StreamId>(stream))) {
    const auto& [device, pool] = *failed;
    if (watched_heaps->CloseScope(device, pool).ok()) {
      (*watched_heaps)[device].pools().Release(pool).IgnoreError();
    }
  }
  return result;
}

}  // namespace

void NoteScope(HeapSet& heaps, int device, PoolId pool, std::optional<StreamId> captured) {
  // The next call to close the scope is about this one.
  Singleton<Captures>().TakeClosed({device, pool});
  // In an unknown release a MemPool's scope passes for a capture's.
  if (!captured || !TorchIsKnown()) return;
  static std::once_flag once;
  std::call_once(once, [&] {
    watched_heaps = &heaps;
    RedirectImports({{"cudaStreamEndCapture", reinterpret_cast<void*>(&EndCapture)}});
  });
  Singleton<Captures>().Opened({device, pool}, *captured);
}

bool WasClosedOnFailure(int device, PoolId pool) {
  return Singleton<Captures>().TakeClosed({device, pool});
}

bool WasReleasedOnFailure(int device, PoolId pool) {
  return Singleton<Captures>().TakeReleased({device, pool});
}

}  // namespace glassheap
