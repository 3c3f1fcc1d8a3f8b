#include "tools/readers/log/excerpt.h"

#include <algorithm>
#include <utility>

#include "tools/readers/log/normalized_text.h"

namespace glassheap {
namespace {

constexpr size_t kLongestBefore = 512;
constexpr size_t kPiece = 1024;

// Looks at most kLongestBefore bytes back.
size_t LineStart(std::string_view log, size_t spot) {
  const size_t earliest = spot - std::min(spot, kLongestBefore);
  while (spot > earliest && !IsLineEnd(log[spot - 1])) --spot;
  return spot;
}

std::string_view Tail(std::string_view text, size_t size) {
  return text.substr(text.size() - std::min(text.size(), size));
}

// If a line starts with the opening's "of", the "of" that starts a later line is no prefix.
size_t OpeningWordsAtEnd(std::string_view before) {
  for (const std::string_view words : {"CUDA out of memory. ", "CUDA out of "}) {
    for (size_t size = words.size(); size > 1; --size) {
      if (before.ends_with(Tail(words, size))) return size;
    }
  }
  return 0;
}

}  // namespace

Excerpt::Excerpt(LineIndex& lines, size_t spot)
    : lines_(lines),
      log_(lines.window()),
      line_start_(LineStart(log_, spot)),
      next_(spot),
      end_(std::min(log_.size(), spot + kReachAhead)) {
  before_spot_ = WithoutColour(log_.substr(line_start_, spot - line_start_), storage_);
  prefix_limit_ = before_spot_.size() - OpeningWordsAtEnd(before_spot_);
  writer_ = WriterOf(before_spot_);
}

bool Excerpt::IsOwn(std::string_view line) const {
  const Writer other = WriterOf(line);
  return other == writer_ || other == Writer{};
}

// The writer's line before this one, or its end if it is long. Empty if there is none.
std::string_view Excerpt::EarlierLine(std::string& storage) const {
  size_t end = line_start_;
  while (end > 0 && line_start_ - end < kLongestBefore && IsLineEnd(log_[end - 1])) --end;
  if (end == line_start_) return {};
  const size_t start = LineStart(log_, end);
  const std::string_view line = WithoutColour(log_.substr(start, end - start), storage);
  if (IsOwn(line)) return line;
  const std::optional<size_t> own = lines_.PreviousOwn(writer_, start);
  if (!own || line_start_ - *own > kReachBack) return {};
  const std::string_view rest = log_.substr(*own, kLongestBefore);
  return WithoutColour({rest.begin(), std::ranges::find_if(rest, IsLineEnd)}, storage);
}

std::array<std::string, 2> Excerpt::Before() const {
  constexpr size_t kEnough = 192;
  std::string storage;
  const std::string_view earlier = WithoutSourceColumn(EarlierLine(storage));
  std::string_view before = before_spot_;
  if (!earlier.empty()) before.remove_prefix(SharedPrefix(before, earlier));
  std::array<std::string, 2> readings;
  AppendNormalized(Tail(before_spot_, kEnough), readings[0]);
  AppendNormalized(Tail(earlier, kEnough), readings[1]);
  AppendNormalized(Tail(before.substr(StampPrefix(before)), kEnough), readings[1]);
  return readings;
}

bool Excerpt::ReadOn() {
  while (next_ < end_ && IsLineEnd(log_[next_])) {
    ++next_;
    at_line_start_ = true;
  }
  if (next_ == end_) return false;
  std::string_view piece = log_.substr(next_, end_ - next_);
  // Cutting a long line at a space leaves escape codes whole.
  piece = piece.substr(0, std::min(piece.substr(0, 2 * kPiece).find(' ', kPiece), 2 * kPiece));
  piece = piece.substr(0, piece.find('\n'));
  piece = piece.substr(0, piece.find('\r'));
  next_ += piece.size();
  piece = WithoutColour(piece, storage_);
  if (next_ == end_ || IsLineEnd(log_[next_])) piece = WithoutSourceColumn(piece);
  if (std::exchange(at_line_start_, false)) {
    if (!IsOwn(piece)) {
      next_ = std::min(end_, lines_.NextOwn(writer_, next_));
      at_line_start_ = true;
      return true;
    }
    piece.remove_prefix(
        SharedPrefix(piece, std::string_view(before_spot_).substr(0, prefix_limit_)));
    piece.remove_prefix(StampPrefix(piece));
  }
  AppendNormalized(piece, text_);
  return true;
}

bool Excerpt::ReadAtLeast(size_t size) {
  while (text_.size() < size) {
    if (!ReadOn()) return false;
  }
  return true;
}

bool Excerpt::StartsWith(std::string_view words) {
  while (text_.size() < words.size() && words.starts_with(text_)) {
    if (!ReadOn()) break;
  }
  return text_.starts_with(words);
}

}  // namespace glassheap
