#include "tools/readers/log/log_scan.h"

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "allocator/base/sizes.h"
#include "tools/readers/log/excerpt.h"
#include "tools/readers/log/message_reader.h"
#include "tools/readers/log/normalized_text.h"
#include "tools/readers/log/other_messages.h"

namespace glassheap {
namespace {

// The first two can only open a message. A line break or a colour code may split "out of", but
// then not "memory". "Tried" finds messages that were copied without their opening.
constexpr std::array<std::string_view, 4> kAnchors = {"OutOfMemoryError", "out of", "memory",
                                                      "Tried"};
constexpr size_t kOpeningAnchors = 2;
constexpr size_t kWindow = kMiB;

// The other messages' anchors are numbered after these.
constexpr std::string_view Anchor(size_t number) {
  return number < kAnchors.size() ? kAnchors.at(number)
                                  : kOtherAnchors.at(number - kAnchors.size());
}

// Whether the anchor can also occur inside a message that has been read already.
constexpr bool CanBeInside(size_t anchor) {
  return anchor >= kOpeningAnchors && anchor < kAnchors.size();
}

uint64_t CountLines(std::string_view text) {
  uint64_t lines = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
    ++lines;
  }
  return lines;
}

// Training logs say "memory" on every line, and a glance at what follows rules most of those out.
bool MayOpen(std::string_view text) {
  if (!absl::ConsumePrefix(&text, "memory") || text.empty()) return true;
  if (text.starts_with(" at")) return true;
  const char next = text.size() > 1 && text[0] == ' ' ? text[1] : text[0];
  return !absl::ascii_isalnum(next) && !absl::StrContains(":=_-/(", next);
}

class Scanner {
 public:
  explicit Scanner(absl::FunctionRef<void(LoggedOom)> found) : found_(found) {}

  // Looks at the spots from `begin` to `end` of a window that starts `base` bytes into the log.
  void Scan(std::string_view window, uint64_t base, size_t begin, size_t end) {
    LineIndex lines(window);
    std::erase_if(message_ends_, [&](const auto& entry) { return entry.second <= base; });
    std::array<size_t, kAnchors.size() + kOtherAnchors.size()> next = {};
    for (size_t i = 0; i < next.size(); ++i) next.at(i) = FindWords(window, Anchor(i), begin);
    size_t counted = begin;
    for (auto* first = std::ranges::min_element(next); *first < end;
         first = std::ranges::min_element(next)) {
      const auto anchor = static_cast<size_t>(first - next.begin());
      const size_t spot = *first;
      *first = FindWords(window, Anchor(anchor), spot + 1);
      if (CanBeInside(anchor) && (base + spot < same_line_end_ || !MayOpen(window.substr(spot))))
        continue;
      line_ += CountLines(window.substr(counted, spot - counted));
      counted = spot;
      Examine(lines, base, spot, anchor);
    }
    line_ += CountLines(window.substr(counted, end - counted));
  }

 private:
  void Examine(LineIndex& lines, uint64_t base, size_t spot, size_t anchor) {
    const std::string_view window = lines.window();
    Excerpt excerpt(lines, spot);
    const auto known = message_ends_.find(excerpt.writer());
    if (CanBeInside(anchor) && known != message_ends_.end() && base + spot < known->second) return;
    if (anchor >= kAnchors.size()) {
      if (std::optional<OomFigures> figures = ReadOtherMessage(excerpt)) {
        found_({.line = line_, .rank = excerpt.writer().rank, .figures = *std::move(figures)});
      }
      return;
    }
    std::optional<OomFigures> figures = ReadMessage(excerpt);
    if (!figures) return;
    message_ends_[excerpt.writer()] = base + excerpt.offset();
    uint64_t& anybodys = message_ends_[Writer{}];
    anybodys = std::max(anybodys, base + excerpt.offset());
    same_line_end_ =
        base + std::min(window.substr(0, excerpt.offset()).find('\n', spot), excerpt.offset());
    found_({.line = line_, .rank = excerpt.writer().rank, .figures = *std::move(figures)});
  }

  absl::FunctionRef<void(LoggedOom)> found_;
  uint64_t line_ = 1;
  // Where each writer's latest message ends. A line that names no writer may be anybody's.
  std::map<Writer, uint64_t> message_ends_;
  uint64_t same_line_end_ = 0;  // Up to here the writer is known without looking.
};

}  // namespace

absl::Status ScanLog(Input& log, absl::FunctionRef<void(LoggedOom)> found) {
  Scanner scanner(found);
  uint64_t base = 0;
  for (size_t begin = 0;; begin = Excerpt::kReachBack) {
    const std::string_view window = log.Peek(kWindow);
    const bool last = window.size() < kWindow;
    const size_t end = last ? window.size() : window.size() - Excerpt::kReachAhead;
    scanner.Scan(window, base, begin, end);
    if (last) return log.status();
    log.Skip(end - Excerpt::kReachBack);
    base += end - Excerpt::kReachBack;
  }
}

}  // namespace glassheap
