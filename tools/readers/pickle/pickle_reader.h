// Reads pickles of protocols 0 to 5 as plain data. It has no means to run or import anything.
#ifndef GLASSHEAP_TOOLS_READERS_PICKLE_PICKLE_READER_H_
#define GLASSHEAP_TOOLS_READERS_PICKLE_PICKLE_READER_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "tools/readers/input/input.h"
#include "tools/readers/pickle/pickle.h"

namespace glassheap {

// Whether a file that starts with these bytes is a pickle of a dict or a list.
bool LooksLikePickle(std::string_view start);

// Refuses a pickle that names a class or a function.
absl::StatusOr<Pickle> ReadPickle(Input& input);

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_READERS_PICKLE_PICKLE_READER_H_
