#include "allocator/steps/step_detector.h"

#include <algorithm>
#include <new>
#include <utility>

namespace glassheap {
namespace {

// One operator may allocate several blocks in a row, and other threads run at their own pace. Only
// this many returns within one turn show that the marker's loop is over.
constexpr uint32_t kRepeatsOfAnOperator = 16;
constexpr uint32_t kRepeatsOfAnotherThread = 64;

constexpr uint32_t kMostLayers = 256;
constexpr uint32_t kMostParameters = 4096;
constexpr uint32_t kTurnsBeforeARise = 3;
constexpr size_t kOpeningsOfAMainLoop = 4;  // Fewer may be epochs.

}  // namespace

StepDetector::StepDetector(std::function<SiteTraits(SiteId)> classify,
                           std::function<ModuleId()> running_module)
    : classify_(std::move(classify)),
      running_module_(std::move(running_module)),
      // NOLINTNEXTLINE(cppcoreguidelines-no-malloc): `new` would touch every page.
      states_(static_cast<SiteState*>(std::calloc(kMaxSites, 2 * sizeof(SiteState))), &std::free) {
  if (states_ == nullptr) throw std::bad_alloc();
}

Stamp StepDetector::Mark() {
  const absl::MutexLock lock(&mutex_);
  if (site_limit_.exchange(0) != 0) Retract(kFirstStamp, false);
  Advance(1);
  return now_;
}

void StepDetector::RetractLayers(uint64_t layers) {
  const absl::MutexLock lock(&mutex_);
  if (marker_ == kUnknownSite || now_ - loop_.start > layers + kTurnsBeforeARise) return;
  Retract(loop_.start + 1, false);
}

StepDetector::View StepDetector::Look() const {
  const absl::MutexLock lock(&mutex_);
  return {map_, map_.StepOf(now_), marker_, site_limit_ == 0};
}

uint64_t StepDetector::Revision() const {
  const absl::MutexLock lock(&mutex_);
  return map_.revision();
}

bool StepDetector::IsInLaterLayer(SiteId entry, Thread& thread) const {
  const ModuleId module = running_module_();
  const ModuleId previous = std::exchange(thread.entry_module, module);
  const bool same_site = std::exchange(thread.entry_site, entry) == entry;
  const bool same_operator = module == previous && thread.last_site == entry + kMaxSites &&
                             thread.layer_requests < kRepeatsOfAnOperator;
  if (same_operator) {
    ++thread.layer_requests;
  } else {
    thread.layer_requests = same_site && module > previous ? 1 : 0;
  }
  return thread.layer_requests > 0;
}

StepDetector::Noted StepDetector::NoteWithLock(SiteId site, Thread& thread, bool again) {
  SiteState& state = StateOf(site);
  const SiteTraits traits =
      state.level == Level::kUnseen ? classify_(site % kMaxSites) : SiteTraits();
  const ModuleId module = traits.kind == SiteKind::kModel ? running_module_() : 0;
  const absl::MutexLock lock(&mutex_);
  if (site_limit_ == 0 || state.level >= Level::kInner) return {now_};
  bool new_step = false;
  if (state.level == Level::kUnseen) {
    AddSite(site, traits);
    if (state.level == Level::kEntry) thread = {site, site, module};
  } else if (site == marker_) {
    new_step = MarkerReturns(again);
  } else if (state.seen == now_) {
    new_step = RepeatsInTurn(site, thread, again);
  } else {
    new_step = ReturnsAfterTurns(site);
  }
  const Stamp now = now_;
  state.seen.store(now, kRelaxed);
  state.thread.store(&thread, kRelaxed);
  if (site != marker_) other_site_turn_.store(now, kRelaxed);
  if (state.level == Level::kEntry) inner_turn_.store(now, kRelaxed);
  if (state.level >= Level::kInner) NoteInner(state, state.level, now);
  const SiteId plain = StateOf(marker_).level == Level::kPlain ? marker_.load() : kUnknownSite;
  steady_marker_[0].store(!loop_.marker_only && past_set_up_ ? plain : kUnknownSite, kRelaxed);
  steady_marker_[1].store(loop_.marker_only ? plain : kUnknownSite, kRelaxed);
  return {now, new_step};
}

void StepDetector::AddSite(SiteId site, SiteTraits traits) {
  const bool plain_marker = StateOf(marker_).level == Level::kPlain;
  if (loop_.marker_only && other_site_turn_ <= loop_.start) Retract(loop_.start, false);
  Level level = Level::kPlain;
  if (traits.kind == SiteKind::kHelper) level = Level::kHelper;
  // Whatever loops came before the first model call or backward pass were set-up, or layers.
  if (traits.kind == SiteKind::kModel) {
    level = model_calls_.insert(traits.call).second ? Level::kEntry : Level::kInner;
    if (!past_set_up_ && plain_marker) Retract(kFirstStamp, false);
  }
  if (traits.kind == SiteKind::kBackward) {
    level = Level::kBackward;
    if (!std::exchange(past_set_up_, true)) Retract(kFirstStamp, true);
  }
  if (level < Level::kInner) candidates_.push_back(site);
  StateOf(site).run_start = now_;
  StateOf(site).level = level;
}

bool StepDetector::MarkerReturns(bool again) {
  const Stamp now = now_;
  if (!again) loop_.marker_only = false;
  const bool entry = StateOf(marker_).level == Level::kEntry;
  const bool ends_turn = loop_.marker_only || (entry ? EndsModelCall(again) : !again);
  if (!ends_turn) return again && RepeatsInTurn(marker_, *StateOf(marker_).thread, again);
  if (!entry) {
    if (inner_turn_ == now) model_turn_ = now;
    if (backward_turn_ == now) previous_training_turn_ = std::exchange(training_turn_, now);
    past_set_up_ = past_set_up_ || model_turn_ == now ||
                   (!loop_.marker_only && now - loop_.start > kMostLayers);
  }
  Advance(1);
  return true;
}

bool StepDetector::EndsModelCall(bool again) {
  if (std::exchange(loop_.repeating, again) && again) return false;
  if (!again) {
    // The repeat may have been a single event, such as a workspace.
    if (++loop_.unclosed > kMostLayers) loop_.closes_on_repeat = false;
    return !loop_.closes_on_repeat;
  }
  const bool first = !std::exchange(loop_.closes_on_repeat, true);
  if (first && now_ - loop_.start <= kMostLayers) map_.Retract(loop_.start, now_);
  loop_.unclosed = 0;
  return true;
}

bool StepDetector::RepeatsInTurn(SiteId site, const Thread& thread, bool again) {
  SiteState& state = StateOf(site);
  const SiteState& marker = StateOf(marker_);
  const Stamp now = now_;
  if (std::exchange(state.repeats_stamp, now) != now) state.repeats = 0;
  ++state.repeats;
  const bool loop_under_way = marker_ != kUnknownSite;
  uint32_t needed = again && (loop_under_way || past_set_up_) ? kRepeatsOfAnOperator : 1;
  if (loop_under_way && (state.thread != &thread || marker.thread != &thread)) {
    needed = kRepeatsOfAnotherThread;
  }
  if (state.repeats < needed) return false;
  // The new loop's first turn went by as part of the old loop's last.
  const bool missed = loop_under_way && state.run_start == now && now - marker.run_start >= 2;
  MakeMarker(site, needed + (missed ? 1 : 0), again);
  return true;
}

bool StepDetector::ReturnsAfterTurns(SiteId site) {
  SiteState& state = StateOf(site);
  // The first turn ended with an operator that allocates several blocks.
  if (loop_.marker_only && state.seen == loop_.start && now_ - loop_.start < kRepeatsOfAnOperator) {
    Retract(loop_.start, false);
    MakeMarker(site, 1, false);
    return true;
  }
  state.EndRun(state.seen);
  const bool encloses =
      state.level == Level::kPlain && marker_ != kUnknownSite && EnclosesLoop(site);
  // If the site comes after the model's call, the layers began before it was first seen.
  const bool layers = StateOf(marker_).level == Level::kEntry;
  if (encloses)
    Retract(layers ? std::min<Stamp>(state.seen, loop_.start) : state.seen.load(), true);
  state.run_start = now_;
  if (encloses) MakeMarker(site, 1, false);
  return encloses;
}

// Whether the turns since the site was last seen were layers within a step, and not steps within
// an epoch or between two uses of a rare branch.
bool StepDetector::EnclosesLoop(SiteId site) {
  const SiteState& state = StateOf(site);
  const SiteState& marker = StateOf(marker_);
  const Stamp from = state.seen;
  const uint32_t turns = now_ - from;
  if (turns > kMostParameters || previous_training_turn_ >= from) return false;
  if (training_turn_ >= from && turns <= 3) return false;
  if (!state.regular && backward_turn_ > from) return true;
  if (model_turn_ > from) return false;
  if (!state.regular && backward_turn_ == from) return true;
  if (marker.level == Level::kEntry) return true;
  if (state.regular) return marker.run_start >= from;
  // Ids are given in order of first sight. A branch of a loop is first seen after its marker.
  return site < marker_ && turns <= kMostLayers && OpensLoopOften(site);
}

bool StepDetector::OpensLoopOften(SiteId site) {
  std::vector<Stamp>& openings = openings_[site];
  openings.push_back(StateOf(site).seen);
  if (openings.size() + 1 < kOpeningsOfAMainLoop) return false;
  for (size_t i = 1; i < openings.size(); ++i) {
    const Stamp begin = openings[i - 1];
    if (openings[i] - begin <= kMostLayers) map_.Retract(begin, openings[i] - 1);
  }
  openings_.erase(site);
  return true;
}

void StepDetector::Retract(Stamp from, bool exclude_sites) {
  const Stamp now = now_;
  map_.Retract(from, now);
  for (const SiteId site : candidates_) {
    SiteState& state = StateOf(site);
    if (state.seen < from) continue;
    const bool looped = site == marker_ || (state.seen > from && state.seen > state.run_start);
    if (exclude_sites && looped) state.level = Level::kInner;
    state.EndRun(now);
    state.seen = now;
  }
  std::erase_if(candidates_, [&](SiteId site) { return StateOf(site).level == Level::kInner; });
  if (backward_turn_ >= from) backward_turn_ = now;
  marker_ = kUnknownSite;
  for (auto& steady : steady_marker_) steady.store(kUnknownSite, kRelaxed);
  loop_ = {};
}

void StepDetector::MakeMarker(SiteId site, uint32_t turns, bool marker_only) {
  marker_ = site;
  const Stamp now = now_;
  loop_ = {.start = now, .marker_only = marker_only};
  Advance(turns);
  if (turns == 1 || marker_only) return;
  // The loop's other sites were in the turns that are counted late.
  for (const SiteId other : candidates_) {
    SiteState& state = StateOf(other);
    if (state.seen != now || state.run_start != now) continue;
    state.run_start = now_ - 1;
    state.seen = state.run_start;
  }
}

void StepDetector::Advance(uint32_t turns) {
  if (now_.load(kRelaxed) < kLastStamp) now_.fetch_add(turns, kRelaxed);
}

}  // namespace glassheap
