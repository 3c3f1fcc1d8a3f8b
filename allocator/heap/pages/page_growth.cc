#include "allocator/heap/pages/page_growth.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "allocator/base/status_macros.h"
#include "allocator/heap/pages/page_size.h"

namespace glassheap {
namespace {

// The slack, as a share of the peak: at first, and what it gains once each page has moved once.
constexpr double kFirstSlack = 0.07;
constexpr double kSlackPerMove = 0.09;
constexpr uint64_t kLeastSlack = 16 * kMiB;
// Once there are this many aliases for each page, keeping the headroom is no longer worth a move.
constexpr double kMovesForHeadroom = 1;
// Moving pages for a request of this share of the peak would leave the heap in pieces.
constexpr double kGiantShare = 0.25;
// Bringing pages back to an alias calls no driver, but takes some microseconds.
constexpr uint64_t kFreeReturns = 64;
constexpr uint64_t kAllocationsPerReturn = 256;
// Where there is room, a second move usually ends in a layout that needs no more.
constexpr int kMovesBeforeLending = 2;
constexpr size_t kSizesRemembered = 4096;

// Each alias takes one of the driver's mappings. Beyond one for each page and these, the oldest are
// unmapped, in batches that keep both the stall and the number of fences small.
constexpr uint64_t kFreeAliases = 1024;
constexpr uint64_t kAliasesPerFence = 192;

// A page that is made low in a step often stays under a live block, so its size goes by a level
// between the present use and the peak.
constexpr double kWeightOfPeak = 0.6;
// No more than this is made ahead of need.
constexpr uint64_t kLargestLastPage = 32 * kMiB;

uint64_t AtLeastZero(int64_t bytes) { return std::max<int64_t>(bytes, 0); }

double Ratio(uint64_t part, uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
}

}  // namespace

struct PageGrowth::Miss {
  Arena& arena;
  const WindowSearch search;
  const uint64_t peak;  // With this request.
  std::optional<Window> plain;
  std::optional<Window> with_aliases;
  bool must_grow = false;
  bool lent = false;
};

absl::StatusOr<bool> PageGrowth::Grow(Arena& arena, uint64_t size) {
  if (!limits_.UnderCap(ledger_.reserved())) return NoRoom();
  Miss miss = {arena, {size, pages_.unit()}, std::max(peak_, ledger_.active() + size)};
  miss.plain = FindWindow(arena, pages_.mappings(), miss.search);
  if (!device_.MayWait() || !TryAliases(miss)) GLASSHEAP_TRY(CreateOrMove(miss));
  return miss.lent;
}

// Serves the request from aliases alone, which takes no driver call.
bool PageGrowth::TryAliases(Miss& miss) {
  const bool would_grow = miss.plain && miss.plain->empty <= Slack(miss) && !short_of_room_;
  if (would_grow || pages_.aliases() == 0) return false;
  absl::flat_hash_set<const Page*> movable;
  for (const Page* page : Movable(miss.arena.lane())) {
    if (!page->known_to_graph && page->addresses.size() > 1) movable.insert(page);
  }
  const std::optional<Window> window =
      FindWindow(miss.arena, pages_.mappings(),
                 {miss.search.size, pages_.unit(), AliasUse::kReturn, &movable});
  if (!window || window->empty != 0) {
    miss.with_aliases = window;
    return false;
  }
  const uint64_t allocations = ledger_.stats().blocks.allocations();
  if (!short_of_room_ && returns_ > kFreeReturns + allocations / kAllocationsPerReturn) {
    miss.must_grow = true;
    return false;
  }
  ++returns_;
  return Fill(miss, *window, PlanFill(pages_.mappings(), *window, {})).ok();
}

absl::Status PageGrowth::CreateOrMove(Miss& miss) {
  GLASSHEAP_ASSIGN(const Room room, limits_.Measure(ledger_.reserved()));
  if (!miss.plain) {
    // Reserve no addresses for a request that cannot be met.
    if (miss.search.size > AtLeastZero(room.hard) + ledger_.reserved()) return NoRoom();
    GLASSHEAP_ASSIGN(miss.plain, reservations_.FindOrMakeWindow(miss.arena, miss.search));
  }
  short_of_room_ = miss.plain->empty > AtLeastZero(room.comfortable);
  FillSources sources = {.to_create = BytesToCreate(miss, room),
                         .sizes = SizesFor(miss.arena, miss.search.size, room)};
  // Pages that come back to their aliases cost neither memory nor a driver call.
  Window window = miss.with_aliases.value_or(*miss.plain);
  const uint64_t most_created = window.empty + sources.sizes.last - pages_.unit();
  if (most_created > std::min(Slack(miss), AtLeastZero(room.comfortable))) {
    sources.sizes.last = 0;  // Nothing is made ahead of need beyond the slack.
  }
  if (window.empty <= sources.to_create && window.aliases == 0) {
    const absl::Status status = Fill(miss, window, PlanFill(pages_.mappings(), window, sources));
    if (!absl::IsResourceExhausted(status) || IsRefusal(status)) return status;
    sources.to_create = 0;  // The device has less room than it said.
  }
  std::vector<Page*> donors;
  GLASSHEAP_ASSIGN(const bool may_move, device_.MayWaitOn(miss.arena.lane().key.stream.handle));
  if (!may_move) window = *miss.plain;
  // A large page would be wasted on small blocks.
  if (miss.arena.size_class() == kSmall) window.spare = 0;
  if (may_move && SurplusAliases() == 0) sources.donors = donors = DonorsFor(window);
  FillPlan plan = PlanFill(pages_.mappings(), window, sources);
  if (plan.created > AtLeastZero(room.hard)) return NoRoom();
  return Fill(miss, window, std::move(plan));
}

// Moved pages usually stay where they are put. But if requests of one size keep causing moves below
// the peak, a loop needs the same pages in two places and would move them in every step. They are
// then lent: they move back at the free, so the next step finds the same layout and aliases.
absl::Status PageGrowth::Fill(Miss& miss, const Window& window, FillPlan plan) {
  const uint64_t size = miss.search.size;
  const int tolerated = short_of_room_ ? 1 : kMovesBeforeLending;
  const bool lend = plan.moves && miss.peak == peak_ && moves_by_size_[size] >= tolerated;
  GLASSHEAP_TRY(pages_.Fill(*window.span, std::move(plan.placements), lend));
  if (moves_by_size_.size() >= kSizesRemembered) moves_by_size_.clear();
  if (plan.moves && moves_by_size_[size] < kMovesBeforeLending) ++moves_by_size_[size];
  miss.lent = lend;
  return absl::OkStatus();
}

// How much may be created before idle pages should move instead.
uint64_t PageGrowth::BytesToCreate(const Miss& miss, const Room& room) const {
  if (MovesPerPage() > kMovesForHeadroom) return AtLeastZero(room.soft);
  const bool grows = miss.must_grow || Ratio(miss.search.size, miss.peak) > kGiantShare;
  return std::min(grows ? UINT64_MAX : Slack(miss), AtLeastZero(room.comfortable));
}

double PageGrowth::MovesPerPage() const { return Ratio(pages_.aliases(), pages_.pages()); }

// What is left of the slack.
uint64_t PageGrowth::Slack(const Miss& miss) const {
  const double share = kFirstSlack + kSlackPerMove * MovesPerPage();
  const auto slack = static_cast<uint64_t>(share * static_cast<double>(miss.peak));
  const uint64_t goal = miss.peak + std::max(kLeastSlack, slack);
  return goal - std::min(goal, ledger_.reserved());
}

PageSizes PageGrowth::SizesFor(const Arena& arena, uint64_t size, const Room& room) const {
  const uint64_t unit = pages_.unit();
  if (policy_.page_size != 0 || arena.size_class() == kSmall) return {unit, unit};
  const uint64_t capacity = room.capacity;
  const uint64_t peak = std::max(peak_, ledger_.active() + size);
  const uint64_t first =
      policy_.first_page != 0 ? policy_.first_page : LargestPageSize(capacity, peak);
  const double now = static_cast<double>(ledger_.active()) + static_cast<double>(size) / 2;
  const double used = std::lerp(now, std::max(static_cast<double>(peak_), now), kWeightOfPeak);
  const uint64_t page = PageSizeAt(static_cast<uint64_t>(used), capacity, first, unit);
  return {page, std::min(page, RoundUp(kLargestLastPage, unit))};
}

// Safety rules 1 and 3: only pages that are idle, in this lane, and not shared with a process.
std::vector<Page*> PageGrowth::Movable(Lane& lane) const {
  std::vector<Page*> idle;
  for (Arena& arena : lane.arenas) pages_.AppendIdle(arena, idle);
  std::erase_if(idle, [](const Page* page) { return page->exported; });
  return idle;
}

std::vector<Page*> PageGrowth::DonorsFor(const Window& window) const {
  std::vector<Page*> donors = Movable(window.span->arena->lane());
  std::erase_if(donors, [&](const Page* page) {
    return std::ranges::any_of(page->addresses, [&](Address address) {
      return window.range.Overlaps({address, page->size});
    });
  });
  // Low addresses hold the oldest blocks, so the holes there are the least likely to grow.
  std::ranges::sort(donors, {}, &Page::home);
  std::ranges::stable_partition(donors, [](const Page* page) { return !page->known_to_graph; });
  return donors;
}

uint64_t PageGrowth::SurplusAliases() const {
  const uint64_t bound = kFreeAliases + pages_.pages();
  return pages_.aliases() > bound ? pages_.aliases() - bound + kAliasesPerFence : 0;
}

void PageGrowth::NotePeak() { peak_ = std::max(peak_, ledger_.active()); }

void PageGrowth::CacheEmptied() {
  peak_ = ledger_.active();
  moves_by_size_.clear();
  short_of_room_ = false;
}

}  // namespace glassheap
