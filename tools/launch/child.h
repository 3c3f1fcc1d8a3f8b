// Starts the user's command, passes signals on to it, and exits as it does.
#ifndef GLASSHEAP_TOOLS_LAUNCH_CHILD_H_
#define GLASSHEAP_TOOLS_LAUNCH_CHILD_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace glassheap {

struct ChildExit {
  int status = 0;  // As a shell gives it: 128 + `signal` after a signal.
  int signal = 0;
  bool started = true;
  int interruption = 0;  // A signal that asked this process to end meanwhile, as Ctrl-C does.
};

// Replaces this process. On failure it prints an error and returns a shell's status, 126 or 127.
int Exec(std::vector<std::string> command);

// Runs `command` to its end, passing on the signals that are sent to this process alone. Those stay
// blocked afterwards. With a `log`, the command gets no input, and all its output goes there.
absl::StatusOr<ChildExit> RunChild(const std::vector<std::string>& command,
                                   const std::string& log = "");

// Dies of the signal that killed the child, if one did, so that the caller sees the same. Otherwise
// returns the child's status.
int ExitLike(const ChildExit& ending);

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_LAUNCH_CHILD_H_
