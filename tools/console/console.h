// What the commands print besides their results, and the statuses with which they exit.
#ifndef GLASSHEAP_TOOLS_CONSOLE_CONSOLE_H_
#define GLASSHEAP_TOOLS_CONSOLE_CONSOLE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "allocator/render/text.h"

namespace glassheap {

inline constexpr int kExitFailure = 1;  // A file could not be read or written.
inline constexpr int kExitUsage = 2;
inline constexpr int kExitFinding = 3;  // What --fail-on asked about was found.

// One line on standard error, safe whatever `message` holds.
void PrintError(std::string_view message);

// Prints an error, and returns `status` for the caller to exit with.
int Fail(std::string_view message, int status = kExitFailure);

std::string NameOfFile(std::string_view path);  // "standard input" for "-".

// Prints an error about a file, and returns the exit status for that.
int FailOnFile(std::string_view path, const absl::Status& status);

// Writes to standard output, and returns the exit status: a full disk is a failure.
int Print(std::string_view text);

TextOptions TextOptionsFor(int descriptor);

// "Next: glassheap map FILE", quoted for a shell and on one line, so that it can be pasted.
std::string NextCommand(const std::vector<std::string>& words, const TextOptions& options);

// The same for a person at a terminal only, since it is no part of a result.
void SuggestNext(const std::vector<std::string>& words);

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_CONSOLE_CONSOLE_H_
