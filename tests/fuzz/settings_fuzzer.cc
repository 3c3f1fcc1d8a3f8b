#include <bit>

#include "absl/strings/str_cat.h"
#include "allocator/base/settings.h"
#include "allocator/base/sizes.h"
#include "tests/fuzz/fuzzer.h"

namespace glassheap {

void Fuzz(std::string_view bytes) {
  if (const absl::StatusOr<Settings> settings = ParseSettings(bytes); settings.ok()) {
    Expect(std::popcount(settings->page_size) <= 1, "the page size is 0 or a power of two");
    Expect(settings->holder_seconds >= 0, "the time limit is a number");
  } else {
    ExpectSafeText(settings.status().message());
  }
  if (const absl::StatusOr<uint64_t> size = ParseSize(bytes); size.ok()) {
    Expect(ParseSize(absl::StrCat(*size)) == size, "a size can be written back as bytes");
  } else {
    ExpectSafeText(size.status().message());
  }
}

}  // namespace glassheap
