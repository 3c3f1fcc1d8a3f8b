#include "tools/sim/machine/shadow.h"

#include <algorithm>
#include <iterator>

namespace glassheap::sim {

std::optional<uint64_t> Shadow::Track::FindAfter(uint64_t count, uint64_t begin,
                                                 uint64_t end) const {
  if (latest.count <= count) return std::nullopt;
  auto it = extents.upper_bound(begin);
  if (it != extents.begin()) --it;
  for (; it != extents.end() && it->first < end; ++it) {
    if (it->second.end > begin && it->second.count > count) return std::max(begin, it->first);
  }
  return std::nullopt;
}

void Shadow::Track::Assign(uint64_t count, uint64_t begin, uint64_t end) {
  latest.count = count;
  auto it = extents.lower_bound(begin);
  if (it != extents.end() && it->first == begin && it->second.end == end) {
    it->second.count = count;
    return;
  }
  if (it != extents.begin()) {
    Extent& before = std::prev(it)->second;
    if (before.end > end) it = extents.emplace_hint(it, end, before);
    before.end = std::min(before.end, begin);
  }
  while (it != extents.end() && it->first < end) {
    const Extent covered = it->second;
    it = extents.erase(it);
    if (covered.end > end) it = extents.emplace_hint(it, end, covered);
  }
  extents.emplace_hint(it, begin, Extent{end, count});
}

std::optional<Shadow::Conflict> Shadow::Use(const Timelines& timelines, Tick tick, uint64_t begin,
                                            uint64_t end, bool writes) {
  std::erase_if(tracks_, [&](const Track& track) { return timelines.Observed(track.latest); });
  std::optional<Conflict> conflict;
  Track* own = nullptr;
  for (Track& track : tracks_) {
    const Lane lane = track.latest.lane;
    if (lane == tick.lane) {
      if (track.writes == writes) own = &track;
    } else if (writes || track.writes) {
      if (const auto offset =
              track.FindAfter(timelines.LastOrderedBefore(tick.lane, lane), begin, end)) {
        conflict = Conflict{*offset, lane, track.writes};
      }
    }
  }
  if (own == nullptr) own = &tracks_.emplace_back(Track{tick, writes});
  own->Assign(tick.count, begin, end);
  return conflict;
}

}  // namespace glassheap::sim
