// Lays out what `glassheap top` shows, as lines of text.
#ifndef GLASSHEAP_TOOLS_VIEWS_TOP_BOARD_H_
#define GLASSHEAP_TOOLS_VIEWS_TOP_BOARD_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "allocator/render/text.h"
#include "tools/views/top/watched.h"

namespace glassheap {

enum class SiteOrder : uint8_t { kLive, kCached, kTrend };

// What the user has chosen. DrawBoard clamps the indices to what exists.
struct Choice {
  size_t device = 0;  // Among the devices of all processes.
  size_t site = 0;
  SiteOrder order = SiteOrder::kLive;
  std::string opened;  // The line whose stacks are shown, if any.
  size_t scroll = 0;   // In those stacks.
};

struct BoardLine {
  std::string text;  // Printable.
  Style style = Style::kPlain;
  bool chosen = false;
};

struct Board {
  std::vector<BoardLine> lines;
  std::string chosen_site;
};

// At most `height` lines, none wider than `width`.
Board DrawBoard(std::span<const Watched> processes, Choice& choice, size_t width, size_t height);

// For --once: the table of processes, then the findings and sites of each device.
std::string BoardText(std::span<const Watched> processes, const TextOptions& options);

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_VIEWS_TOP_BOARD_H_
