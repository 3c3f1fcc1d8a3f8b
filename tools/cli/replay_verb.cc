#include "tools/cli/verbs.h"
#include "tools/console/console.h"
#include "tools/launch/child.h"
#include "tools/launch/installation.h"

namespace glassheap {

int ReplayVerb(const std::vector<std::string>& arguments) {
  const absl::StatusOr<std::filesystem::path> program =
      FindInstalled("glassheap/glassheap-replay", "`glassheap replay`");
  if (!program.ok()) return Fail(program.status().message());
  std::vector<std::string> command = {*program};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return Exec(command);
}

}  // namespace glassheap
