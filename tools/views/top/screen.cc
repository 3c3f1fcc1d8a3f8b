#include "tools/views/top/screen.h"

#if GLASSHEAP_WITH_CURSES
#define NCURSES_NOMACROS
#include <curses.h>
#endif

#include <algorithm>
#include <clocale>
#include <future>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "tools/console/terminal.h"
#include "tools/views/top/board.h"

namespace glassheap {

#if GLASSHEAP_WITH_CURSES
namespace {

using Clock = std::chrono::steady_clock;
using Processes = absl::StatusOr<std::vector<Watched>>;

constexpr std::chrono::seconds kInterval(1);
constexpr std::chrono::seconds kPatience(5);
constexpr int kKeyWaitMs = 100;
constexpr int kEscape = 27;
constexpr size_t kPage = 10;

Processes Updated(const std::vector<Watched>& before, std::optional<pid_t> root) {
  const auto jobs = FindJobs(root);
  if (!jobs.ok()) return jobs.status();
  std::vector<Watched> processes;
  for (const RunningJob& job : *jobs) {
    const auto known =
        std::ranges::find(before, job.socket, [](const Watched& one) { return one.job.socket; });
    processes.push_back(known != before.end() ? *known : Watched{job});
  }
  {
    std::vector<std::jthread> threads;
    threads.reserve(processes.size());
    // The first figures show at once, without a wait for the holders.
    for (Watched& one : processes) {
      threads.emplace_back([&one] { one.Update(one.figures != nullptr, kPatience); });
    }
  }
  return processes;
}

// The thread is detached, so that quitting never waits for a process that does not answer.
std::future<Processes> StartUpdate(const std::vector<Watched>& before, std::optional<pid_t> root) {
  std::packaged_task task([before, root] { return Updated(before, root); });
  std::future<Processes> result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

void SetUpColours() {
  if (!DescribeTerminal(STDOUT_FILENO).colour || start_color() != OK) return;
  use_default_colors();
  init_pair(static_cast<short>(Style::kAlarm), COLOR_RED, -1);
  init_pair(static_cast<short>(Style::kLive), COLOR_CYAN, -1);
}

void Draw(const std::vector<BoardLine>& lines, std::string_view footer) {
  erase();
  for (size_t i = 0; i < lines.size(); ++i) {
    const Style style = lines[i].style;
    attr_t look = style == Style::kBold ? A_BOLD : style == Style::kDim ? A_DIM : A_NORMAL;
    if (style == Style::kAlarm || style == Style::kLive) look = COLOR_PAIR(static_cast<int>(style));
    attrset(static_cast<int>(lines[i].chosen ? A_REVERSE : look));
    mvaddstr(static_cast<int>(i), 0, lines[i].text.c_str());
  }
  attrset(A_DIM);
  mvaddstr(LINES - 1, 0, KeepStart(footer, COLS - 1).c_str());
  refresh();
}

void HandleKey(int key, const Board& board, Choice& choice) {
  size_t& place = choice.opened.empty() ? choice.site : choice.scroll;
  const size_t stride = key == KEY_NPAGE || key == KEY_PPAGE ? kPage : 1;
  if (key == KEY_DOWN || key == KEY_NPAGE || key == 'j') place += stride;
  if (key == KEY_UP || key == KEY_PPAGE || key == 'k') place -= std::min(place, stride);
  if (key == '\t' || key == KEY_RIGHT) ++choice.device;
  if (key == KEY_LEFT && choice.device > 0) --choice.device;
  if (key == 'l') choice.order = SiteOrder::kLive;
  if (key == 'c') choice.order = SiteOrder::kCached;
  if (key == 't') choice.order = SiteOrder::kTrend;
  if (key == '\n' || key == KEY_ENTER || key == kEscape) {
    choice.opened = choice.opened.empty() && key != kEscape ? board.chosen_site : "";
    choice.scroll = 0;
  }
}

}  // namespace

absl::Status RunScreen(std::optional<pid_t> root) {
  (void)std::setlocale(LC_CTYPE, "");
  if (newterm(nullptr, stdout, stdin) == nullptr) {
    return absl::FailedPreconditionError("this terminal's type (TERM) is unknown; use --once");
  }
  const absl::Cleanup restore = [] { endwin(); };
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  set_escdelay(kKeyWaitMs);
  timeout(kKeyWaitMs);
  SetUpColours();

  std::vector<Watched> processes;
  Choice choice;
  std::future<Processes> update;
  std::string problem;
  Board board;
  Clock::time_point due;
  for (int key = 0; key != 'q' && isatty(STDIN_FILENO) != 0; key = getch()) {
    bool changed = key != ERR;
    if (!update.valid() && Clock::now() >= due) {
      due = Clock::now() + kInterval;
      update = StartUpdate(processes, root);
    }
    if (update.valid() && update.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      const Processes latest = update.get();
      if (!latest.ok() && root) return absl::OkStatus();
      processes = latest.value_or(std::vector<Watched>());
      problem = latest.status().message();
      changed = true;
    }
    if (!changed) continue;
    HandleKey(key, board, choice);
    board = DrawBoard(processes, choice, COLS, std::max(LINES, 2) - 1);
    for (const std::string& line : Wrap(problem, COLS)) board.lines.push_back({line});
    Draw(board.lines,
         "q quit   tab next process   up/down choose   enter stacks   sort: l live, c cached, t "
         "trend");
  }
  return absl::OkStatus();
}
#else
absl::Status RunScreen(std::optional<pid_t> /*root*/) {
  return absl::UnimplementedError(
      "this Glassheap was built without ncurses, so it has only `top --once`. Install ncurses' "
      "development files, and then Glassheap again");
}
#endif

}  // namespace glassheap
