// Sizes in bytes: units, rounding, and their text form.
#ifndef GLASSHEAP_ALLOCATOR_BASE_SIZES_H_
#define GLASSHEAP_ALLOCATOR_BASE_SIZES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace glassheap {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;
inline constexpr uint64_t kTiB = 1024 * kGiB;
inline constexpr uint64_t kBlockAlignment = 512;

constexpr uint64_t RoundDown(uint64_t value, uint64_t unit) { return value / unit * unit; }
constexpr uint64_t RoundUp(uint64_t value, uint64_t unit) {
  return RoundDown(value + unit - 1, unit);
}

// Stops at zero.
constexpr uint64_t Minus(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

// Reads a size as people type it: "4096", "8G", "8 gb", "7.5GiB". Every unit is a power of 1024,
// as it is on a graphics card's box.
absl::StatusOr<uint64_t> ParseSize(std::string_view text);

// "512 bytes", "20.00 MiB", "1.50 GiB": the form in which PyTorch's messages give sizes.
std::string FormatSize(uint64_t bytes);

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_BASE_SIZES_H_
