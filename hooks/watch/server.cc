#include "hooks/watch/server.h"

#include <poll.h>
#include <sys/random.h>

#include <cstring>
#include <exception>
#include <string>

#include "absl/strings/str_cat.h"
#include "allocator/base/descriptor.h"
#include "allocator/base/local_socket.h"
#include "allocator/io/watch_protocol.h"
#include "allocator/render/dump.h"
#include "hooks/diagnosis/diagnosis.h"
#include "hooks/process/background.h"
#include "hooks/process/notice.h"
#include "hooks/watch/paced_snapshots.h"

namespace glassheap {
namespace {

constexpr timeval kTimeout = {.tv_sec = 1};
constexpr int kPauseAfterFailureMs = 200;

constinit int listener = -1;

// The text of the latest snapshot of one kind.
class PacedDump {
 public:
  explicit PacedDump(Snapshot (*take)()) : snapshots_(take) {}

  const std::string& Text() {
    if (const std::optional<Snapshot> snapshot = snapshots_.TakeIfDue()) {
      text_ = FormatDump(*snapshot);
    }
    return text_;
  }

 private:
  PacedSnapshots snapshots_;
  std::string text_;
};

class Server {
 public:
  void Answer(int watcher) {
    WatchRequest request = {};
    for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO}) {
      setsockopt(watcher, SOL_SOCKET, direction, &kTimeout, sizeof kTimeout);
    }
    if (!PeerOfUser(watcher, geteuid()) || recv(watcher, &request, 1, 0) != 1) return;
    const auto reply = [watcher](const std::string& text) {
      send(watcher, text.data(), text.size(), MSG_NOSIGNAL);
    };
    if (request == WatchRequest::kFigures) reply(figures_.Text());
    if (request == WatchRequest::kHolders) reply(holders_.Text());
    if (request != WatchRequest::kDump) return;
    if (const auto snapshot = SnapshotUnlessExiting(TakeSnapshot)) reply(FormatDump(*snapshot));
  }

 private:
  PacedDump figures_{TakeSnapshotWithoutHolders};
  PacedDump holders_{TakeSnapshot};
};

void Serve() {
  pthread_setname_np(pthread_self(), "glassheap-watch");
  Server server;
  for (;;) {
    const Descriptor watcher(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (!watcher.is_open()) {
      if (errno == EBADF || errno == ENOTSOCK) return;  // The program has closed the socket.
      poll(nullptr, 0, kPauseAfterFailureMs);
      continue;
    }
    try {
      server.Answer(watcher.number());
    } catch (const std::exception& error) {
      Notice("a watcher got no answer: ", error.what());
    }
    // A forked child may hold a copy of the connection, so closing it would not tell the watcher.
    shutdown(watcher.number(), SHUT_RDWR);
  }
}

bool Listen() {
  uint64_t digits = 0;
  if (getentropy(&digits, sizeof digits) != 0) return false;
  const SocketAddress address(absl::StrCat(WatchPrefix(), absl::Hex(digits)));
  listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  return bind(listener, address.get(), address.size) == 0 && listen(listener, SOMAXCONN) == 0;
}

void StopListening() {
  if (listener >= 0) close(std::exchange(listener, -1));
}

}  // namespace

void StartWatchServer() {
  if (Listen() && StartThread(Serve)) {
    // A data loader's worker would keep the name alive, with nobody to answer.
    pthread_atfork(nullptr, nullptr, StopListening);
    return;
  }
  Notice("`glassheap top` cannot watch this process: ", std::strerror(errno));
  StopListening();
}

}  // namespace glassheap
