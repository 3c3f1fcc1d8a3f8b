#include "tools/console/console.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "allocator/io/output.h"
#include "tools/console/terminal.h"

namespace glassheap {
namespace {

std::string ShellWord(std::string_view word) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+=.,:/@%", c);
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  if (Printable(word) == word) {
    return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
  }
  const std::string escaped = absl::StrReplaceAll(word, {{"\\", R"(\\)"}, {"'", R"(\x27)"}});
  return absl::StrCat("$'", Printable(escaped), "'");
}

}  // namespace

void PrintError(std::string_view message) {
  absl::FPrintF(stderr, "glassheap: %s\n", Printable(message));
}

int Fail(std::string_view message, int status) {
  PrintError(message);
  return status;
}

std::string NameOfFile(std::string_view path) {
  return std::string(path == "-" ? "standard input" : path);
}

int FailOnFile(std::string_view path, const absl::Status& status) {
  return Fail(absl::StrCat(NameOfFile(path), ": ", status.message()));
}

int Print(std::string_view text) {
  const absl::Status status = WriteAll(STDOUT_FILENO, text);
  return status.ok() ? 0 : FailOnFile("standard output", status);
}

TextOptions TextOptionsFor(int descriptor) {
  constexpr size_t kWidest = 160;  // Longer lines of prose are hard to follow.
  const Terminal terminal = DescribeTerminal(descriptor);
  TextOptions options = {.color = terminal.colour};
  if (terminal.width != 0) options.width = std::min(terminal.width, kWidest);
  return options;
}

std::string NextCommand(const std::vector<std::string>& words, const TextOptions& options) {
  std::string command = "glassheap";
  for (const std::string& word : words) absl::StrAppend(&command, " ", ShellWord(word));
  return absl::StrCat("Next: ", Styled(command, Style::kBold, options), "\n");
}

void SuggestNext(const std::vector<std::string>& words) {
  if (isatty(STDOUT_FILENO) != 1 || std::ranges::count(words, "-") > 0) return;
  absl::FPrintF(stderr, "\n%s", NextCommand(words, TextOptionsFor(STDERR_FILENO)));
}

}  // namespace glassheap
