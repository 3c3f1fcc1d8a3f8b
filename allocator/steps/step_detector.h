// Finds the program's main loop in the stream of sites that allocate.
//
// One site is the marker: each time it allocates again, a new turn begins. The first site to repeat
// becomes the marker. So does a site that repeats while the marker stays away, which follows a
// program from one loop to the next.
//
// A loop over layers or parameters looks just the same at first. Sites whose frames show that they
// lie in such a loop (SiteTraits) never become the marker. Without such frames the mistake shows
// only later, when a backward pass begins or a site from before the loop keeps returning:
//
//     site     x  a  b  a  b  a  b  B  x  a  b  a  b  a  b  B  x
//     stamp    1  1  1  2  2  3  3  3  4  4  4  4  4  4  4  4  5
//     step     0  0  0  0  0  0  0  0  1  1  1  1  1  1  1  1  2
//
// Here `a` is the marker until the backward pass, `B`. Then stamps 2 and 3 are retracted, `a` and
// `b` are excluded for good, and `x` becomes the marker when it returns. Steps within an epoch are
// a loop within a loop too; EnclosesLoop tells them from layers by where the backward passes fell.
//
// A model's first site is the marker if nothing else is. In a Sequential, later layers have that
// same stack. Modules are numbered in the order of their model, so where the number rises, the
// request is counted under a second, inner site.
//
// Invariants: stamps never fall, and a block keeps the stamp that it was given, so a correction
// changes only the StepMap. A site that was in the previous turn and is not the marker takes no
// lock, and neither does an excluded one, or the marker of a steady loop that runs no model.
#ifndef GLASSHEAP_ALLOCATOR_STEPS_STEP_DETECTOR_H_
#define GLASSHEAP_ALLOCATOR_STEPS_STEP_DETECTOR_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "allocator/base/ids.h"
#include "allocator/snapshot/block_history.h"
#include "allocator/snapshot/site_kind.h"
#include "allocator/steps/step_map.h"

namespace glassheap {

// Safe from any thread.
class StepDetector {
 public:
  // Each allocating thread keeps one, at a fixed address.
  struct Thread {
    SiteId last_site = kUnknownSite;
    // Of its latest request from a model's first site.
    SiteId entry_site = kUnknownSite;
    ModuleId entry_module = 0;
    uint32_t layer_requests = 0;  // In a row, from that module. 0 if it is the first layer.
  };
  struct Noted {
    Stamp stamp = kFirstStamp;
    bool new_step = false;
  };
  struct View {
    StepMap map;
    uint32_t completed = 0;
    SiteId marker = kUnknownSite;
    bool marked = false;  // By the program itself.
  };

  // Both are called with no lock held, and `classify` about once for each site. `running_module`
  // gives the module of the request that is being noted.
  explicit StepDetector(
      std::function<SiteTraits(SiteId)> classify,
      std::function<ModuleId()> running_module = [] { return 0; });

  Noted Note(SiteId site, Thread& thread);

  // Ends a step, and ends detection.
  Stamp Mark();

  // The latest turns have proved to be the layers of one forward pass. If that is about all that
  // their loop has had, they become one step.
  void RetractLayers(uint64_t layers);

  View Look() const;
  uint64_t Revision() const;

 private:
  // Where in the program a site lies. Those from kInner on cannot be the marker.
  enum class Level : uint8_t {
    kUnseen,
    kPlain,
    kEntry,  // The first site of a model's call: a marker only until a plain site encloses it.
    kInner,
    kBackward,
    kHelper,
  };

  // The fast path reads and writes the atomics without the lock. Losing a race costs at worst a
  // miscounted step.
  struct SiteState {
    std::atomic<Stamp> seen;
    std::atomic<Level> level;
    bool regular;  // It has been in three turns running.
    std::atomic<const Thread*> thread;
    Stamp run_start;  // It has been in every turn from this one to `seen`.
    Stamp repeats_stamp;
    uint32_t repeats;  // Within the turn `repeats_stamp`.

    void EndRun(Stamp next) {
      regular = regular || seen - run_start >= 2;
      run_start = next;
    }
  };

  struct Loop {
    Stamp start = kFirstStamp;
    bool marker_only = false;  // The marker follows itself, as in a list comprehension.
    // A model called with nothing around it: its first site returns with every layer, but follows
    // itself only from one call to the next.
    bool closes_on_repeat = false;
    bool repeating = false;
    uint32_t unclosed = 0;
  };

  static constexpr SiteId kMaxSites = 1U << 20U;          // Untouched states take no memory.
  static constexpr Stamp kLastStamp = UINT32_MAX - 1024;  // Leaves room for turns counted late.
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  void NoteInner(SiteState& state, Level level, Stamp now);
  bool IsInLaterLayer(SiteId entry, Thread& thread) const;
  Noted NoteWithLock(SiteId site, Thread& thread, bool again);
  void AddSite(SiteId site, SiteTraits traits) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool MarkerReturns(bool again) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool EndsModelCall(bool again) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool RepeatsInTurn(SiteId site, const Thread& thread, bool again)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool ReturnsAfterTurns(SiteId site) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool EnclosesLoop(SiteId site) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool OpensLoopOften(SiteId site) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Retract(Stamp from, bool exclude_sites) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void MakeMarker(SiteId site, uint32_t turns, bool marker_only)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Advance(uint32_t turns) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  SiteState& StateOf(SiteId site) const { return states_.get()[site]; }

  const std::function<SiteTraits(SiteId)> classify_;
  const std::function<ModuleId()> running_module_;
  // Each site's own, and from kMaxSites on, that of its later layers.
  const std::unique_ptr<SiteState, decltype(&std::free)> states_;
  std::atomic<SiteId> site_limit_ = kMaxSites;  // 0 once the program marks its own steps.
  std::atomic<Stamp> now_ = kFirstStamp;
  std::atomic<SiteId> marker_ = kUnknownSite;
  // The latest turns in which these were seen; 0 for never.
  std::atomic<Stamp> other_site_turn_ = 0;
  std::atomic<Stamp> inner_turn_ = 0;
  std::atomic<Stamp> backward_turn_ = 0;
  // The marker, if its return would only count a turn: after another site, and after itself.
  std::array<std::atomic<SiteId>, 2> steady_marker_ = {};

  mutable absl::Mutex mutex_;
  StepMap map_ ABSL_GUARDED_BY(mutex_);
  Loop loop_ ABSL_GUARDED_BY(mutex_);
  bool past_set_up_ ABSL_GUARDED_BY(mutex_) = false;
  // The latest whole turns of a plain marker that ran a model, and that ran a backward pass.
  Stamp model_turn_ ABSL_GUARDED_BY(mutex_) = 0;
  Stamp training_turn_ ABSL_GUARDED_BY(mutex_) = 0;
  Stamp previous_training_turn_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<SiteId> candidates_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<uint64_t> model_calls_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<SiteId, std::vector<Stamp>> openings_ ABSL_GUARDED_BY(mutex_);
};

inline void StepDetector::NoteInner(SiteState& state, Level level, Stamp now) {
  state.seen.store(now, kRelaxed);
  other_site_turn_.store(now, kRelaxed);
  if (level != Level::kHelper) inner_turn_.store(now, kRelaxed);
  if (level == Level::kBackward) backward_turn_.store(now, kRelaxed);
}

inline StepDetector::Noted StepDetector::Note(SiteId site, Thread& thread) {
  const Stamp now = now_.load(kRelaxed);
  if (site < kFirstSite || site >= site_limit_.load(kRelaxed)) return {now};
  if (StateOf(site).level.load(kRelaxed) == Level::kEntry && IsInLaterLayer(site, thread)) {
    site += kMaxSites;
  }
  const bool again = thread.last_site == site;
  thread.last_site = site;
  SiteState& state = StateOf(site);
  const Level level = state.level.load(kRelaxed);
  const Stamp seen = state.seen.load(kRelaxed);
  if (level >= Level::kInner) {
    if (seen != now) NoteInner(state, level, now);
    return {now};
  }
  // A turn without a model or a backward pass may be only a few allocations long.
  if (Stamp turn = now; site == steady_marker_[again ? 1 : 0].load(kRelaxed) &&
                        inner_turn_.load(kRelaxed) != now && now < kLastStamp &&
                        now_.compare_exchange_strong(turn, now + 1, kRelaxed)) {
    state.seen.store(now + 1, kRelaxed);
    state.thread.store(&thread, kRelaxed);
    return {now + 1, true};
  }
  if (level == Level::kUnseen || seen + 1 != now) return NoteWithLock(site, thread, again);
  state.seen.store(now, kRelaxed);
  state.thread.store(&thread, kRelaxed);
  other_site_turn_.store(now, kRelaxed);
  if (level == Level::kEntry) inner_turn_.store(now, kRelaxed);
  return {now};
}

}  // namespace glassheap

#endif  // GLASSHEAP_ALLOCATOR_STEPS_STEP_DETECTOR_H_
