#include "allocator/heap/spill/spill.h"

#include <algorithm>
#include <utility>

#include "allocator/base/status_macros.h"

namespace glassheap {
namespace {

constexpr size_t kStepsListed = 100;

}  // namespace

bool Spill::Accepts(const Request& request, PoolId pool) const {
  const uint64_t left = policy_.spill - std::min(policy_.spill, held_);
  return pool == kDefaultPool && request.bytes <= left &&
         policy_.BlockSize(request.bytes) <= left &&
         device_.MayWaitOn(request.stream).value_or(false);
}

absl::StatusOr<Fit> Spill::Serve(const Request& request) {
  const uint64_t size = policy_.BlockSize(request.bytes);
  GLASSHEAP_ASSIGN(const Room room, limits_.Measure(ledger_.reserved()));
  GLASSHEAP_ASSIGN(const Address address, device_.driver().AllocateOnHost(device_.index(), size));
  record_.capacity = room.capacity;
  held_ += size;
  limits_.SetSpilled(limits_.spilled() + size);
  Note(request, size);
  Lane& lane =
      lanes_.Get({kDefaultPool, StreamKey::OnThisThread(request.stream), Backing::kHost}, nullptr);
  Arena& arena = lane.arenas[ClassOf(size)];
  return Fit{&arena, segments_.Adopt(arena, {address, size}).edge.next, size};
}

void Spill::Note(const Request& request, uint64_t size) {
  record_.peak = std::max(record_.peak, limits_.spilled());
  if (std::exchange(latest_step_, request.step) != request.step || record_.step_count == 0) {
    if (++record_.step_count <= kStepsListed) record_.steps.push_back(request.step);
  }
  auto site = std::ranges::find(record_.sites, request.site, &SiteUsage::site);
  if (site == record_.sites.end()) site = record_.sites.insert(site, {request.site});
  site->bytes += size;
  ++site->blocks;
}

// Safety rules 3 and 4: a free neither waits nor unmaps. A request that is about to spill has
// passed a fence in the ladder, so this memory never keeps it from doing so.
void Spill::Release(Arena& arena, Range block) {
  segments_.Drop(arena.SpanAt(block.address));
  limits_.SetSpilled(limits_.spilled() - block.size);
  device_.GiveBackAtNextFence([this, block] {
    GLASSHEAP_TRY(device_.driver().FreeOnHost(device_.index(), block.address));
    held_ -= block.size;
    return absl::OkStatus();
  });
}

SpillRecord Spill::Record() const {
  SpillRecord record = record_;
  record.limit = policy_.spill;
  record.bytes = limits_.spilled();
  return record;
}

}  // namespace glassheap
