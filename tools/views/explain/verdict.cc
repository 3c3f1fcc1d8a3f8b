#include "tools/views/explain/verdict.h"

#include <algorithm>
#include <utility>

#include "allocator/base/sizes.h"
#include "allocator/findings/rules.h"

namespace glassheap {
namespace {

std::optional<uint64_t> OtherProcesses(const OomFigures& figures, uint64_t reserved,
                                       uint64_t outside) {
  std::optional<uint64_t> own = figures.this_process;
  if (!own) {
    // In a container, this process is the listed one that fits PyTorch's own memory most closely.
    // Both figures were rounded to two decimals.
    for (const ProcessUse& process : figures.processes) {
      if (process.bytes + 16 * kMiB < reserved) continue;
      own = std::min(own.value_or(UINT64_MAX), process.bytes);
    }
  }
  if (!own) return std::nullopt;
  uint64_t listed = 0;
  for (const ProcessUse& process : figures.processes) {
    listed = std::min(listed + process.bytes, *figures.capacity);
  }
  if (!figures.this_process) listed = Minus(listed, *own);
  // Other containers' processes are not listed, but the driver keeps a little for itself as well.
  const uint64_t not_own = Minus(outside, Minus(*own, reserved));
  return not_own > listed + ContextAllowance(*figures.capacity) ? not_own
                                                                : std::min(listed, not_own);
}

// Ranks that touch GPU 0 before they choose their own device each leave a context there, and all
// are of one size.
size_t RankContexts(const OomFigures& figures) {
  constexpr uint64_t kSmallest = 100 * kMiB;
  constexpr uint64_t kLargest = 3 * kGiB / 2;
  std::vector<uint64_t> sizes;
  for (const ProcessUse& process : figures.processes) {
    if (process.bytes >= kSmallest && process.bytes <= kLargest) sizes.push_back(process.bytes);
  }
  std::ranges::sort(sizes);
  size_t most = 0;
  for (auto first = sizes.begin(); first != sizes.end(); ++first) {
    const auto last = std::upper_bound(first, sizes.end(), *first + *first / 50);
    most = std::max(most, static_cast<size_t>(last - first));
  }
  return most >= 2 ? most : 0;
}

bool IsCapped(const OomFigures& figures) { return figures.cap && *figures.cap < *figures.capacity; }

bool HitCap(const OomFigures& figures, uint64_t reserved) {
  return IsCapped(figures) &&
         reserved + *figures.wanted > Minus(*figures.cap, *figures.cap / 100) &&
         *figures.free + figures.cached.value_or(0) >= *figures.wanted;
}

// Memory that is not live, by who has it.
struct Candidate {
  Cause cause;
  uint64_t bytes;
  bool major;      // So much that it is the cause, if it would have been enough.
  uint64_t least;  // Less than this is not worth naming, even if it would have been enough.
};

// Where the message names no process, all that is known is that the figures do not add up.
bool IsMajorOutside(const OomFigures& figures, uint64_t bytes, uint64_t reserved) {
  constexpr uint64_t kPercentOfReserved = 20;
  if (!IsShare(bytes, kPercentIfEnough, *figures.capacity)) return false;
  // That back end leaves its own cache out.
  if (figures.wording == Wording::kAsync) return bytes > *figures.live;
  // Before 2.1 PyTorch loaded all its kernels at once, and Windows keeps a share of the card back.
  // Together they may take a gigabyte more than ContextAllowance.
  if (figures.wording == Wording::kSentences) return true;
  return bytes >= 2 * kGiB || IsShare(bytes, kPercentOfReserved, reserved);
}

// Largest first.
std::vector<Candidate> IdleMemory(const OomFigures& figures, const LogVerdict& verdict) {
  // A desktop or a monitor on a card that the job has filled is not why the job failed.
  constexpr uint64_t kPercentOfOthers = 10;
  constexpr uint64_t kSmallestContext = 100 * kMiB;
  const uint64_t capacity = *figures.capacity;
  const uint64_t cached = figures.cached.value_or(0);
  const uint64_t pooled = std::min(figures.in_private_pools.value_or(0), cached);
  const uint64_t others = verdict.other_processes.value_or(0);
  const uint64_t unexplained = Minus(*verdict.outside - others, ContextAllowance(capacity));
  const uint64_t reserved = *figures.live + cached;
  const uint64_t one_percent = (IsCapped(figures) ? *figures.cap : capacity) / 100;
  std::vector<Candidate> candidates = {
      {Cause::kPrivatePool, pooled, IsShare(pooled, kPercentIfEnough, reserved), one_percent},
      {Cause::kFragmentation, cached - pooled, IsShare(cached - pooled, kPercentIfEnough, reserved),
       one_percent},
      {Cause::kOtherProcess, others, IsShare(others, kPercentOfOthers, capacity), kSmallestContext},
      {Cause::kOutside, unexplained, IsMajorOutside(figures, unexplained, reserved), one_percent}};
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::bytes);
  return candidates;
}

bool IsCache(Cause cause) { return cause == Cause::kFragmentation || cause == Cause::kPrivatePool; }

// The cap counts PyTorch's cache and nothing else, so only the cache can be a second cause.
void AddCausesUnderCap(const OomFigures& figures, uint64_t reserved, LogVerdict& verdict) {
  const uint64_t missing = Minus(reserved + *figures.wanted, *figures.cap);
  verdict.too_large_for_any_layout = *figures.live + *figures.wanted > *figures.cap;
  for (const Candidate& candidate : IdleMemory(figures, verdict)) {
    if (!IsCache(candidate.cause) || candidate.bytes < std::max(missing, candidate.least)) continue;
    verdict.also.push_back(candidate.cause);
    verdict.enough.push_back(candidate.cause);
  }
}

// No one of them would have been enough. If all together would, and they hold a good part of the
// device, the large ones share the blame.
bool IsJointCause(const OomFigures& figures, const Candidate& candidate, uint64_t idle,
                  uint64_t missing) {
  return candidate.major && idle >= missing &&
         (idle > *figures.live || IsShare(idle, kPercentAlways, *figures.capacity));
}

void ChooseCause(const OomFigures& figures, LogVerdict& verdict) {
  // The driver keeps its very last bytes back. So where the free memory looks enough, all of the
  // request counts as missing.
  const uint64_t missing =
      *figures.free < *figures.wanted ? *figures.wanted - *figures.free : *figures.wanted;
  const std::vector<Candidate> candidates = IdleMemory(figures, verdict);
  uint64_t idle = 0;
  for (const Candidate& candidate : candidates) idle += candidate.bytes;
  const bool over_cap = IsCapped(figures) && *figures.live + *figures.wanted > *figures.cap;
  const uint64_t cached = figures.cached.value_or(0);
  const bool over_limit = over_cap || *figures.live + *figures.wanted > *figures.capacity;
  verdict.too_large_for_any_layout = over_limit || cached + *figures.free < *figures.wanted;
  std::vector<Cause> causes;
  std::vector<Cause> joint;
  std::vector<Cause> lesser;
  for (const Candidate& candidate : candidates) {
    if (IsCache(candidate.cause) && over_limit) continue;
    const bool enough = candidate.bytes >= std::max(missing, candidate.least);
    if (enough && !over_cap) verdict.enough.push_back(candidate.cause);
    if (candidate.major && candidate.bytes >= missing) {
      causes.push_back(candidate.cause);
    } else if (IsJointCause(figures, candidate, idle, missing)) {
      joint.push_back(candidate.cause);
    } else if (enough || (!IsCache(candidate.cause) &&
                          IsShare(candidate.bytes, kPercentAlways, *figures.capacity))) {
      lesser.push_back(candidate.cause);
    }
  }
  causes.insert(causes.end(), joint.begin(), joint.end());
  // The cache is never the cause where no layout of it could have served the request.
  auto first = std::ranges::find_if(
      causes, [&](Cause cause) { return !IsCache(cause) || !verdict.too_large_for_any_layout; });
  verdict.cause = first == causes.end() ? Cause::kLiveMemory : *first;
  if (first != causes.end()) causes.erase(first);
  if (verdict.cause == Cause::kLiveMemory) causes.clear();
  verdict.also = std::move(causes);
  verdict.also.insert(verdict.also.end(), lesser.begin(), lesser.end());
  if (over_cap) verdict.also.push_back(Cause::kCap);
  std::erase(verdict.enough, verdict.cause);
}

}  // namespace

LogVerdict VerdictOn(const OomFigures& figures) {
  const uint64_t wanted = figures.wanted.value_or(0);
  if (figures.wording == Wording::kRetry) return {.cause = Cause::kRetry};
  if (!figures.library.empty()) return {.cause = Cause::kLibrary};
  LogVerdict verdict = {.rank_contexts = RankContexts(figures)};
  if (figures.wording == Wording::kRejected || figures.wording == Wording::kSegmentReserve) {
    verdict.cause = Cause::kCap;
  }
  if (figures.wording == Wording::kExabyte ||
      IsOversized(wanted, figures.capacity.value_or(0), 0)) {
    verdict.cause = Cause::kOversizedRequest;
  }
  if (figures.wording == Wording::kGlassheap) verdict.cause = Cause::kSeeReport;
  if (!figures.wanted || !figures.capacity || !figures.live || !figures.free) return verdict;
  const uint64_t capacity = *figures.capacity;
  const uint64_t reserved = *figures.live + figures.cached.value_or(0);
  verdict.outside = Minus(capacity, reserved + *figures.free);
  verdict.other_processes = OtherProcesses(figures, reserved, *verdict.outside);
  if (verdict.cause != Cause::kUnknown) return verdict;

  if (HitCap(figures, reserved)) {
    verdict.cause = Cause::kCap;
    AddCausesUnderCap(figures, reserved, verdict);
  } else if (IsOversized(wanted, capacity,
                         std::min(*verdict.outside, ContextAllowance(capacity)))) {
    verdict.cause = Cause::kOversizedRequest;
  } else if (HadRoom(wanted + capacity / 100 * kPercentIfEnough, *figures.free)) {
    verdict.cause = Cause::kRefusedWithRoom;
  } else if (figures.wording != Wording::kCut) {
    ChooseCause(figures, verdict);
  }
  return verdict;
}

}  // namespace glassheap
