// What the fuzzers share.
#ifndef GLASSHEAP_TESTS_FUZZ_FUZZER_H_
#define GLASSHEAP_TESTS_FUZZ_FUZZER_H_

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace glassheap {

// Each fuzzer defines this.
void Fuzz(std::string_view bytes);

inline void Expect(bool holds, const char* promise) {
  if (holds) return;
  (void)std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

inline void ExpectSafeText(std::string_view text) {
  for (const char c : text) {
    Expect(c == '\n' || static_cast<uint8_t>(c) >= ' ', "no control character is printed");
  }
}

}  // namespace glassheap

#endif  // GLASSHEAP_TESTS_FUZZ_FUZZER_H_
