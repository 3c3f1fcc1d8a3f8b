// The lines of a text, with their numbers.
#ifndef GLASSHEAP_TOOLS_READERS_INPUT_LINE_READER_H_
#define GLASSHEAP_TOOLS_READERS_INPUT_LINE_READER_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "tools/readers/input/input.h"

namespace glassheap {

// Splits at LF, CRLF and a lone CR. Give it the result of DecodeText.
class LineReader {
 public:
  explicit LineReader(Input& input) : input_(input) {}

  // False at the end and on failure. `line` has no line end, and lasts until the next call.
  bool Next(std::string_view& line);
  uint64_t number() const { return number_; }  // Of the latest line, from 1.
  const absl::Status& status() const { return status_; }

 private:
  Input& input_;
  uint64_t number_ = 0;
  absl::Status status_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_READERS_INPUT_LINE_READER_H_
