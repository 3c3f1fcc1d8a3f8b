// Opens a file that a user has named.
#ifndef GLASSHEAP_TOOLS_READERS_INPUT_READING_H_
#define GLASSHEAP_TOOLS_READERS_INPUT_READING_H_

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "allocator/base/status_macros.h"
#include "tools/console/console.h"
#include "tools/console/progress.h"
#include "tools/readers/input/open.h"

namespace glassheap {

// Refuses an empty file, and shows progress while `read` works through it. Returns what `read`
// does, which is a Status or a StatusOr.
template <typename Reader>
std::invoke_result_t<Reader, Input> ReadWithProgress(const std::string& path, uint64_t limit,
                                                     Reader read) {
  Progress progress("reading " + Printable(NameOfFile(path)));
  const auto update = [&](uint64_t done, uint64_t total) { progress.Update(done, total); };
  GLASSHEAP_ASSIGN(Input input, OpenInput(path, {.limit = limit, .progress = update}));
  const bool empty = input.Peek().empty();
  GLASSHEAP_TRY(input.status());
  if (empty) return absl::InvalidArgumentError("is empty");
  return read(std::move(input));
}

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_READERS_INPUT_READING_H_
