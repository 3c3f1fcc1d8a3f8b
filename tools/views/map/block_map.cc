#include "tools/views/map/block_map.h"

#include <algorithm>
#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/base/sizes.h"
#include "allocator/render/breakdown_text.h"
#include "allocator/render/holding_words.h"
#include "allocator/render/report_text.h"
#include "allocator/render/table.h"
#include "allocator/render/wording.h"
#include "tools/views/map/map_cells.h"

namespace glassheap {
namespace {

constexpr size_t kIndent = 2;
constexpr size_t kMostRows = 12;
constexpr size_t kMostStrips = 10;
constexpr size_t kMostGroups = 6;
constexpr char kWanted = '?';

size_t RowCells(const TextOptions& options) {
  constexpr size_t kGrid = 8;
  return RoundDown(std::max(options.width, kIndent + kGrid) - kIndent, kGrid);
}

Style StyleOf(char cell) {
  if (cell == MapCells::kPin || cell == kWanted) return Style::kAlarm;
  if (cell == MapCells::kPending) return Style::kPending;
  if (cell == MapCells::kBorder) return Style::kDim;
  return cell == MapCells::kOtherLive || absl::ascii_isupper(cell) ? Style::kLive : Style::kCached;
}

std::string Rows(std::string_view cells, const TextOptions& options) {
  std::string text;
  for (size_t start = 0; start < cells.size(); start += RowCells(options)) {
    text.append(kIndent, ' ');
    for (std::string_view row = cells.substr(start, RowCells(options)); !row.empty();) {
      const Style style = StyleOf(row.front());
      size_t run = 1;
      while (run < row.size() && StyleOf(row[run]) == style) ++run;
      text += Styled(row.substr(0, run), style, options);
      row.remove_prefix(run);
    }
    text += '\n';
  }
  return text;
}

std::string Request(const DeviceReport& device, uint64_t cell_bytes, const TextOptions& options) {
  const uint64_t cells = RoundUp(device.failure->bytes, cell_bytes) / cell_bytes;
  const uint64_t drawn = std::min<uint64_t>(cells, RowCells(options) * kMostRows);
  return Paragraph(
             absl::StrCat("The request that failed: ", FormatSize(device.failure->bytes), " at ",
                          device.failure->where, drawn < cells ? " (too large to draw whole)" : "",
                          ". The largest hole that it could use is ",
                          FormatSize(device.fragmentation.largest_hole), ". ",
                          RequestSentence(*device.failure)),
             0, options, Style::kAlarm) +
         Rows(std::string(drawn, kWanted), options);
}

std::string Legend(const MapCells& cells, std::string_view drawn, const DeviceReport& device,
                   Grouping by, const TextOptions& options) {
  const bool by_line = by == Grouping::kLine;
  const auto size = [](uint64_t bytes) { return bytes == 0 ? "" : FormatSize(bytes); };
  Table table({{"key", Table::Kind::kNumber, Style::kBold},
               {"LIVE", Table::Kind::kNumber, Style::kLive},
               {"pending", Table::Kind::kNumber, Style::kPending},
               {"cached", Table::Kind::kNumber, Style::kCached},
               {by_line ? "site" : std::string(NameOf(by)), Table::Kind::kPath},
               {"held by", Table::Kind::kText}});
  Balance rest = device.balance;
  rest.live += rest.spilled;
  char letter = 'A';
  for (const SiteRow& row : cells.lettered()) {
    table.Add(
        {by_line ? std::string{letter, ' ', absl::ascii_tolower(letter)} : std::string{letter},
         size(row.live + row.spilled), size(row.pending), size(row.cached), row.where,
         HolderText(row.holder)});
    ++letter;
    rest.live -= row.live + row.spilled;
    rest.pending -= row.pending;
    rest.cached -= row.cached;
  }
  if (rest.live + rest.pending + rest.cached > 0) {
    table.Add(
        {"# .", size(rest.live), size(rest.pending), size(rest.cached), "(other or none)", ""});
  }
  std::string text = table.Text(options);
  const auto explain = [&](std::string_view key) {
    text += Paragraph(key, kIndent, options, Style::kDim);
  };
  explain(by_line ? "Capitals are live; small letters are cached, by the line that used them last."
                  : "Capitals are live, and dots are cached.");
  if (absl::StrContains(drawn, MapCells::kPending)) explain("~ waits for another stream.");
  if (absl::StrContains(drawn, MapCells::kBorder)) explain("| ends a segment.");
  if (absl::StrContains(drawn, MapCells::kPin)) {
    const Pin& worst = device.fragmentation.pins.front();
    explain(absl::StrCat("! starts a live block that pins cached bytes: ", worst.where, " pins ",
                         FormatSize(worst.pinned), " with ", FormatSize(worst.bytes), "."));
  }
  return text;
}

std::string DeviceMap(const DeviceView& view, const DeviceReport& device, Grouping by,
                      const TextOptions& options) {
  const HeapSnapshot& heap = view.heap;
  constexpr uint64_t kSmallestCell = 512;
  const uint64_t cell_bytes =
      std::bit_ceil(std::max(kSmallestCell, heap.reserved / (RowCells(options) * kMostRows)));
  std::string text =
      Paragraph(absl::StrCat("Block map of ", view.snapshot.simulated ? "simulated " : "", "GPU ",
                             device.index, ", ", FormatSize(cell_bytes), " a cell"),
                0, options, Style::kBold) +
      BalanceText(device.balance, options) + "\n";
  const MapCells cells(device, Usage(view), by);
  const std::vector<Strip> strips = ArrangeInStrips(heap);
  std::string drawn;
  uint64_t left = heap.reserved;
  for (size_t i = 0; i < std::min(strips.size(), kMostStrips); ++i) {
    const std::string strip = cells.Draw(strips[i], cell_bytes);
    text += Paragraph(absl::StrCat(strips[i].label, ": ", FormatSize(strips[i].bytes)), 0, options);
    text += Rows(strip, options);
    drawn += strip;
    left -= strips[i].bytes;
  }
  if (left > 0) {
    text += Paragraph(absl::StrCat("Not drawn: ", FormatSize(left), " in ",
                                   strips.size() - kMostStrips, " smaller streams and pools"),
                      0, options);
  }
  if (device.failure) text += Request(device, cell_bytes, options);
  if (strips.empty()) return text + Paragraph("No memory is reserved.", 0, options);
  absl::StrAppend(&text, "\n", Legend(cells, drawn, device, by, options));
  for (const auto& [other, title] :
       {std::pair(Grouping::kTag, "Tags (--by tag draws them)"),
        std::pair(Grouping::kModule, "Modules (--by module draws them)")}) {
    if (by != Grouping::kLine || !device.breakdown.Tells(other)) continue;
    text += Heading(title, options) + GroupsText(device.breakdown, other, options, kMostGroups);
  }
  return text;
}

}  // namespace

std::string BlockMapText(const Snapshot& snapshot, const ProcessReport& report,
                         const TextOptions& options, Grouping by) {
  const SnapshotIndex index(snapshot);
  std::vector<std::string> maps;
  for (const DeviceReport& device : report.devices) {
    maps.push_back(DeviceMap(DeviceView(index, SnapshotOf(snapshot, device)), device, by, options));
  }
  if (maps.empty()) return Paragraph("The process had not used a device.", 0, options);
  return absl::StrJoin(maps, "\n");
}

}  // namespace glassheap
