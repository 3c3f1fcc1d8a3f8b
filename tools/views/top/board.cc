#include "tools/views/top/board.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "allocator/render/finding_words.h"
#include "allocator/render/holding_words.h"
#include "allocator/render/table.h"
#include "allocator/render/wording.h"
#include "tools/views/compare/diff.h"

namespace glassheap {
namespace {

using Kind = Table::Kind;
using Lines = std::vector<BoardLine>;
using absl::StrCat;

constexpr size_t kTrendSamples = 30;
constexpr size_t kMostFindings = 3;
constexpr size_t kMostStacks = 3;
constexpr size_t kSitesOnce = 12;
constexpr size_t kColumnsPerPeer = 30;  // A wide terminal has room for other ranks' live bytes.
constexpr size_t kColumnsWithoutPeers = 70;

// One device of one process.
struct Pane {
  std::string Name() const {
    const ProcessReport& report = process->figures->report;
    return StrCat(report.rank ? StrCat("rank ", *report.rank) : StrCat("process ", report.pid),
                  report.devices.size() > 1 ? StrCat(", GPU ", device->index) : "");
  }
  const auto& history() const { return process->history.at(device->index); }

  const Watched* process = nullptr;
  const DeviceReport* device = nullptr;
  const DeviceReport* with_holders = nullptr;  // It may be older, or null.
};

std::vector<Pane> PanesOf(std::span<const Watched> processes) {
  std::vector<Pane> panes;
  for (const Watched& process : processes) {
    if (process.figures == nullptr) continue;
    for (const DeviceReport& device : process.figures->report.devices) {
      Pane& pane = panes.emplace_back(Pane{&process, &device});
      if (process.holders == nullptr) continue;
      const auto& devices = process.holders->report.devices;
      const auto same = std::ranges::find(devices, device.index, &DeviceReport::index);
      if (same != devices.end()) pane.with_holders = &*same;
    }
  }
  return panes;
}

template <typename Row>
const Row* RowAt(const std::vector<Row>& rows, const std::string& where) {
  const auto found = std::ranges::find(rows, where, &Row::where);
  return found != rows.end() ? &*found : nullptr;
}

// The title, and then as many rows as fit, scrolled so that the chosen one shows.
void AddTable(const Table& table, size_t width, size_t chosen, size_t most, Lines& lines) {
  const std::vector<std::string> rows =
      absl::StrSplit(table.Text({width}), '\n', absl::SkipEmpty());
  if (rows.empty()) return;
  lines.push_back({rows.front(), Style::kDim});
  const size_t first = chosen < most || chosen >= rows.size() ? 0 : chosen + 1 - most;
  for (size_t i = first; i + 1 < rows.size() && i - first < most; ++i) {
    lines.push_back({rows[i + 1], Style::kPlain, i == chosen});
  }
}

void AddProcesses(std::span<const Watched> processes, std::span<const Pane> panes, size_t width,
                  size_t chosen, size_t most, Lines& lines) {
  Table table({{"process"},
               {"rank"},
               {"GPU"},
               {"steps"},
               {"live"},
               {"cached"},
               {"spilled"},
               {"free"},
               {"OOMs"},
               {"finding", Kind::kText},
               {"command", Kind::kPath}});
  bool simulated = false;
  for (const Pane& pane : panes) {
    const ProcessReport& report = pane.process->figures->report;
    const Balance& balance = pane.device->balance;
    const bool found = pane.with_holders != nullptr && !pane.with_holders->findings.empty();
    simulated = simulated || report.simulated;
    table.Add({StrCat(report.pid), report.rank ? StrCat(*report.rank) : "",
               StrCat(pane.device->index), Grouped(report.steps), SizeOrZero(balance.live),
               SizeOrZero(balance.cached), balance.spilled != 0 ? FormatSize(balance.spilled) : "",
               SizeOrZero(balance.free), pane.device->ooms != 0 ? Grouped(pane.device->ooms) : "",
               found ? std::string(NameOf(pane.with_holders->findings.front().kind)) : "",
               report.command});
  }
  lines.push_back({simulated ? "Processes (simulated device)" : "Processes", Style::kBold});
  AddTable(table, width, chosen, most, lines);
  for (const Watched& process : processes) {
    if (process.problem.empty()) continue;
    lines.push_back(
        {Printable(StrCat("  process ", process.job.pid, ": ", process.problem)), Style::kAlarm});
  }
}

// One column a second, the latest on the right.
void AddChart(const Pane& pane, size_t width, size_t height, Lines& lines) {
  constexpr size_t kAxis = 14;
  const Balance& now = pane.device->balance;
  lines.push_back({StrCat("Balance of ", pane.Name(), ": ", SizeOrZero(now.live), " live (#), ",
                          SizeOrZero(now.pending), " pending, ", SizeOrZero(now.cached),
                          " cached (-), ", SizeOrZero(now.outside), " outside"),
                   Style::kBold});
  const auto& samples = pane.history();
  const size_t shown = std::min(samples.size(), width - std::min(width, kAxis));
  uint64_t top = 1;
  for (size_t i = samples.size() - shown; i < samples.size(); ++i) {
    top = std::max(top, samples[i]->balance.reserved);
  }
  for (size_t row = height; row-- > 0;) {
    std::string label = row + 1 == height ? FormatSize(top) : row == 0 ? "0" : "";
    std::string text =
        std::string(kAxis - 2 - std::min(label.size(), kAxis - 2), ' ') + label + " |";
    const uint64_t level = top * (2 * row + 1) / (2 * height);
    for (size_t i = samples.size() - shown; i < samples.size(); ++i) {
      const Balance& balance = samples[i]->balance;
      text += balance.live > level ? '#' : balance.reserved > level ? '-' : ' ';
    }
    lines.push_back({text, Style::kLive});
  }
}

void AddFindings(const Pane& pane, size_t width, Lines& lines) {
  if (pane.with_holders == nullptr) return;
  const std::vector<Finding>& findings = pane.with_holders->findings;
  lines.push_back({findings.empty() ? "No findings." : "Findings", Style::kBold});
  for (size_t i = 0; i < std::min(findings.size(), kMostFindings); ++i) {
    lines.push_back({"  " + Printable(Headline(findings[i])), Style::kAlarm});
    if (i != 0) continue;
    const std::string words = StrCat(WordsOf(findings[i]).evidence, " ", FixText(findings[i]));
    for (const std::string& line : Wrap(Printable(words), std::max<size_t>(width, 24) - 4)) {
      lines.push_back({"    " + line});
    }
  }
}

struct LineTrend {
  double bytes = 0;
  std::string text;
};

// The rate of a line that grows, and otherwise its change over the latest samples.
LineTrend TrendOf(const Pane& pane, const SiteRow& row) {
  const DeviceReport& judged = pane.with_holders != nullptr ? *pane.with_holders : *pane.device;
  if (const GrowingSite* site = RowAt(judged.growing, row.where)) {
    return {static_cast<double>(site->bytes),
            StrCat("+", SizePerStep(site->rate.bytes_per_step), " a step")};
  }
  const auto& samples = pane.history();
  const Sample& old = *samples[samples.size() - std::min(samples.size(), kTrendSamples)];
  const auto found = old.live_by_line.find(row.where);
  const uint64_t before = found != old.live_by_line.end() ? found->second : 0;
  if (before == row.live) return {};
  const int64_t seconds = (samples.back()->unix_micros - old.unix_micros + 500'000) / 1'000'000;
  return {static_cast<double>(row.live) - static_cast<double>(before),
          StrCat(FormatChange(before, row.live), " in ", seconds, " s")};
}

std::vector<std::pair<const SiteRow*, LineTrend>> SortedSites(const Pane& pane, SiteOrder order) {
  std::vector<std::pair<const SiteRow*, LineTrend>> sites;
  for (const SiteRow& row : pane.device->sites) sites.emplace_back(&row, TrendOf(pane, row));
  std::ranges::stable_sort(sites, std::greater(), [order](const auto& site) {
    if (order == SiteOrder::kTrend) return site.second.bytes;
    return static_cast<double>(order == SiteOrder::kLive ? site.first->live : site.first->cached);
  });
  return sites;
}

// Gives the chosen line.
std::string AddSites(const Pane& pane, std::span<const Pane> panes, SiteOrder order, size_t chosen,
                     size_t width, size_t most, Lines& lines) {
  constexpr std::array kOrders = {"live bytes", "cached bytes", "trend"};
  std::vector<Table::Column> columns = {{"site", Kind::kPath}, {"live"}, {"cached"}, {"trend"}};
  std::vector<const Pane*> peers;
  for (const Pane& other : panes) {
    const bool fits = kColumnsWithoutPeers + kColumnsPerPeer * (peers.size() + 1) <= width;
    if (!fits || other.device == pane.device || !other.process->figures->report.rank) continue;
    peers.push_back(&other);
    columns.push_back({"live: " + other.Name()});
  }
  columns.push_back({"held by", Kind::kText});
  Table table(columns);
  const auto sites = SortedSites(pane, order);
  for (const auto& [row, trend] : sites) {
    std::vector<std::string> cells = {row->where, SizeOrZero(row->live), SizeOrZero(row->cached),
                                      trend.text};
    for (const Pane* peer : peers) {
      const SiteRow* theirs = RowAt(peer->device->sites, row->where);
      cells.push_back(SizeOrZero(theirs != nullptr ? theirs->live : 0));
    }
    const SiteRow* held =
        pane.with_holders != nullptr ? RowAt(pane.with_holders->sites, row->where) : nullptr;
    cells.push_back(held != nullptr ? HolderText(held->holder) : "");
    table.Add(std::move(cells));
  }
  lines.push_back(
      {StrCat("Sites of ", pane.Name(), ", by ", kOrders.at(static_cast<size_t>(order))),
       Style::kBold});
  AddTable(table, width, chosen, most, lines);
  return chosen < sites.size() ? sites[chosen].first->where : "";
}

void AddStacks(const Pane& pane, const std::string& where, Lines& lines) {
  lines.push_back(
      {Printable(StrCat("Stacks of ", where, ", innermost frame first")), Style::kBold});
  const SiteRow* row = RowAt(pane.device->sites, where);
  if (row == nullptr) return lines.push_back({"  This line has no memory now."});
  for (size_t i = 0; i < std::min(row->sites.size(), kMostStacks); ++i) {
    const Site* site = FindSite(pane.process->figures->snapshot, row->sites[i]);
    if (site == nullptr) continue;
    lines.push_back({StrCat("  Stack ", i + 1, " of ", row->sites.size(),
                            site->backward ? ", in its backward pass" : ""),
                     Style::kDim});
    for (const Frame& frame : site->frames) {
      lines.push_back(
          {Printable(StrCat("    ", frame.function, "  ", frame.file, ":", frame.line))});
    }
  }
}

}  // namespace

Board DrawBoard(std::span<const Watched> processes, Choice& choice, size_t width, size_t height) {
  const std::vector<Pane> panes = PanesOf(processes);
  Board board;
  Lines& lines = board.lines;
  choice.device = panes.empty() ? 0 : choice.device % panes.size();
  AddProcesses(processes, panes, width, choice.device, std::max<size_t>(height / 5, 1), lines);
  if (!panes.empty() && !choice.opened.empty()) {
    Lines stacks;
    AddStacks(panes[choice.device], choice.opened, stacks);
    choice.scroll = std::min(choice.scroll, stacks.size() - 1);
    lines.insert(lines.end(), stacks.begin() + static_cast<ptrdiff_t>(choice.scroll), stacks.end());
  } else if (!panes.empty()) {
    const Pane& pane = panes[choice.device];
    AddChart(pane, width, height / 6, lines);
    AddFindings(pane, width, lines);
    choice.site = std::min(choice.site, std::max<size_t>(pane.device->sites.size(), 1) - 1);
    const size_t rows = std::max(height, lines.size() + 3) - lines.size() - 2;
    board.chosen_site = AddSites(pane, panes, choice.order, choice.site, width, rows, lines);
  }
  lines.resize(std::min(lines.size(), height));
  for (BoardLine& line : lines) line.text = KeepStart(line.text, width);
  return board;
}

std::string BoardText(std::span<const Watched> processes, const TextOptions& options) {
  const std::vector<Pane> panes = PanesOf(processes);
  Lines lines;
  AddProcesses(processes, panes, options.width, SIZE_MAX, panes.size(), lines);
  for (const Pane& pane : panes) {
    lines.emplace_back();
    AddChart(pane, options.width, 0, lines);
    AddFindings(pane, options.width, lines);
    AddSites(pane, panes, SiteOrder::kLive, SIZE_MAX, options.width, kSitesOnce, lines);
  }
  std::string text;
  for (const BoardLine& line : lines)
    absl::StrAppend(&text, Styled(line.text, line.style, options), "\n");
  return text;
}

}  // namespace glassheap
