// Glassheap's own threads.
#ifndef GLASSHEAP_HOOKS_PROCESS_BACKGROUND_H_
#define GLASSHEAP_HOOKS_PROCESS_BACKGROUND_H_

#include <pthread.h>

#include <csignal>
#include <functional>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace glassheap {

// The thread blocks all signals, so that it takes none that the program waits for.
inline std::thread ThreadWithoutSignals(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  return std::thread(std::move(work));
}

// A detached one. False if it could not be started.
inline bool StartThread(std::function<void()> work) {
  try {
    ThreadWithoutSignals(std::move(work)).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_PROCESS_BACKGROUND_H_
