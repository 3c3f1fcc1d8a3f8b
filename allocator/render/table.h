// A table for a terminal, fitted to its width.
#ifndef GLASSHEAP_ALLOCATOR_RENDER_TABLE_H_
#define GLASSHEAP_ALLOCATOR_RENDER_TABLE_H_

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "allocator/render/text.h"

namespace glassheap {

class Table {
 public:
  enum class Kind : uint8_t {
    kNumber,  // To the right, and never cut.
    kPath,    // Loses its start if it must.
    kText,    // Loses its end.
  };
  struct Column {
    std::string title;
    Kind kind = Kind::kNumber;
    Style style = Style::kPlain;
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  // One cell for each column, of any text.
  void Add(std::vector<std::string> cells);

  // Whole lines, indented by two. A column whose cells are all empty is left out.
  std::string Text(const TextOptions& options) const;

 private:
  std::vector<size_t> Widths(size_t available) const;
  std::string Line(const std::vector<std::string>& cells, const std::vector<size_t>& widths,
                   bool titles, const TextOptions& options) const;

  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

// Calls `add` for the first `rows` items, and then for one row in which `merge` has summed up the
// rest. A single item that is left over is added as it is. A Row's first member is its name.
template <typename Row>
void AddRows(const std::vector<Row>& items, size_t rows, auto merge, auto add) {
  const size_t shown = items.size() > rows && items.size() - rows > 1 ? rows : items.size();
  for (const Row& item : std::span(items).first(shown)) add(item);
  if (shown == items.size()) return;
  Row rest = {"(" + Grouped(items.size() - shown) + " more)"};
  for (const Row& item : std::span(items).subspan(shown)) merge(item, rest);
  add(rest);
}

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_RENDER_TABLE_H_
