#include "hooks/python/bindings/gil.h"

#include <Python.h>

#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "hooks/python/frames/shutdown.h"

namespace glassheap {
namespace {

struct PendingJob {
  enum class State : uint8_t { kStarting, kWaiting, kCancelled, kRunning, kDone };

  bool Move(State from, State to) {
    const std::lock_guard lock(mutex);
    if (state != from) return false;
    state = to;
    changed.notify_all();
    return true;
  }

  const ShutdownBlocker blocker;
  PythonRuntime::Job job;
  std::mutex mutex;
  std::condition_variable changed;
  State state = State::kStarting;
  std::exception_ptr error;
};

using State = PendingJob::State;

// Once shutdown has stopped waiting, Python ends a thread that asks for the GIL by unwinding it.
// Hence neither noexcept nor catch (...) here.
void Run(const std::shared_ptr<PendingJob>& pending) {
  pending->Move(State::kStarting, State::kWaiting);
  const PyGILState_STATE gil = PyGILState_Ensure();
  if (pending->Move(State::kWaiting, State::kRunning)) {
    RetainedReferences retained;
    try {
      retained = pending->job();
    } catch (const std::exception&) {
      pending->error = std::current_exception();
    }
    pending->Move(State::kRunning, State::kDone);
  }
  PyGILState_Release(gil);
}

}  // namespace

bool RunOnNewThread(PythonRuntime::Job job, Clock::time_point begin_by,
                    std::optional<Clock::time_point> end_by) {
  const auto pending = std::make_shared<PendingJob>();
  if (!pending->blocker.granted()) return false;
  pending->job = std::move(job);
  const Clock::duration timeout = begin_by - Clock::now();
  std::thread(Run, pending).detach();
  std::unique_lock lock(pending->mutex);
  // On a busy host a thread may take long to start, and that is no waiting for the GIL.
  pending->changed.wait(lock, [&] { return pending->state != State::kStarting; });
  if (!pending->changed.wait_for(lock, timeout,
                                 [&] { return pending->state != State::kWaiting; })) {
    pending->state = State::kCancelled;
    return false;
  }
  const auto done = [&] { return pending->state == State::kDone; };
  if (!end_by) {
    pending->changed.wait(lock, done);
  } else if (!pending->changed.wait_until(lock, *end_by, done)) {
    return false;
  }
  if (pending->error) std::rethrow_exception(pending->error);
  return true;
}

}  // namespace glassheap
