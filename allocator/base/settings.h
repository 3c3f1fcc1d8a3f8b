// The settings in the GLASSHEAP environment variable: key=value,key=value.
#ifndef GLASSHEAP_ALLOCATOR_BASE_SETTINGS_H_
#define GLASSHEAP_ALLOCATOR_BASE_SETTINGS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/base/sizes.h"

namespace glassheap {

// Only spilled blocks have kHost.
enum class Backing : uint8_t { kPages, kSegments, kHost };

struct Settings {
  Backing backing = Backing::kPages;
  uint64_t page_size = 0;  // 0 lets the heap choose a size for each page.
  bool sites = true;
  bool collect = false;  // Run Python's collector before throwing.
  bool cupti = false;
  std::string backend_name = "glassheap";
  double holder_seconds = 1;          // Time limit of the search for holders.
  std::string out;                    // Folder for dumps; empty means the working directory.
  std::vector<std::string> intended;  // Sites ("train.py:41") whose growth is no finding.
  int dump_signal = 0;                // 0 means none.
  // Files and folders whose code is the user's, or is not, whatever it looks like.
  std::vector<std::string> user_code;
  std::vector<std::string> library_code;
  bool watch = true;    // Answer `glassheap top` and `glassheap dump`.
  bool warn = true;     // Of growth that will fill the device.
  std::string metrics;  // A file for Prometheus; empty means none.
  uint64_t spill = 0;   // The most host memory that stands in for each device's.
  bool check = false;
};

// A later key overrides an earlier one, except those with lists, which add up.
absl::StatusOr<Settings> ParseSettings(std::string_view text);

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_BASE_SETTINGS_H_
