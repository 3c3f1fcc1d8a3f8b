#include "tools/sim/machine/timelines.h"

#include <algorithm>

namespace glassheap::sim {

uint64_t Clock::At(Lane lane) const {
  const auto* found = std::ranges::find(ticks_, lane, &Tick::lane);
  return found == ticks_.end() ? 0 : found->count;
}

void Clock::Raise(Tick tick) {
  auto* found = std::ranges::find(ticks_, tick.lane, &Tick::lane);
  if (found == ticks_.end()) {
    ticks_.push_back(tick);
  } else {
    found->count = std::max(found->count, tick.count);
  }
}

Lane Timelines::Open(int device) {
  // A lane with unobserved work must keep its identity, or its successor would be ordered with it.
  if (!closed_.empty()) {
    const Lane lane = closed_.front();
    closed_.pop_front();
    State& state = lanes_[lane];
    if (state.observed == state.submitted) {
      state.device = device;
      state.clock.Clear();
      return lane;
    }
    closed_.push_back(lane);
  }
  lanes_.push_back({.device = device});
  return lanes_.size() - 1;
}

void Timelines::Close(Lane lane) { closed_.push_back(lane); }

Tick Timelines::Submit(Lane lane) {
  State& state = lanes_[lane];
  const Tick tick{lane, ++state.submitted};
  state.clock.Raise(tick);
  return tick;
}

void Timelines::Delay(Lane lane, std::chrono::nanoseconds time) {
  State& state = lanes_[lane];
  const auto now = std::chrono::steady_clock::now();
  if (state.busy_until <= now || state.first_delayed <= state.completed) {
    state.first_delayed = state.submitted;
    state.busy_until = now;
  }
  state.busy_until += time;
}

void Timelines::Merge(Clock& into, const Clock& from) const {
  if (&into == &from) return;
  Prune(into);
  for (const Tick tick : from) {
    if (!Observed(tick)) into.Raise(tick);
  }
}

void Timelines::Prune(Clock& clock) const {
  auto stale = std::ranges::remove_if(clock.ticks_, [&](Tick tick) { return Observed(tick); });
  clock.ticks_.erase(stale.begin(), stale.end());
}

Clock Timelines::ClockOfDevice(int device) const {
  Clock clock;
  for (const State& state : lanes_) {
    if (state.device == device) Merge(clock, state.clock);
  }
  return clock;
}

uint64_t Timelines::LastOrderedBefore(Lane lane, Lane other) const {
  return std::max(lanes_[other].observed, lanes_[lane].clock.At(other));
}

bool Timelines::IsComplete(Tick tick, bool late) const {
  const State& state = lanes_[tick.lane];
  if (tick.count <= state.completed) return true;
  if (late) return false;
  const bool delayed = state.first_delayed > state.completed && tick.count >= state.first_delayed;
  return !delayed || state.busy_until <= std::chrono::steady_clock::now();
}

bool Timelines::Poll(const Clock& clock, bool late) {
  if (!std::ranges::all_of(clock, [&](Tick tick) { return IsComplete(tick, late); })) return false;
  Observe(clock);
  return true;
}

void Timelines::Observe(const Clock& clock) {
  for (const Tick tick : clock) {
    State& state = lanes_[tick.lane];
    state.observed = std::max(state.observed, tick.count);
    state.completed = std::max(state.completed, tick.count);
  }
}

void Timelines::ObserveDevice(int device) {
  for (State& state : lanes_) {
    if (state.device != device) continue;
    Observe(state.clock);
    state.clock.Clear();
  }
}

void Timelines::Complete(const Clock& clock) {
  for (const Tick tick : clock) {
    State& state = lanes_[tick.lane];
    state.completed = std::max(state.completed, tick.count);
  }
}

// Lanes may advance one by one: a clock counts as complete only when all that it waits for is.
void Timelines::CompleteSome(uint64_t seed) {
  for (State& state : lanes_) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    const uint64_t left = state.submitted - state.completed;
    state.completed += std::min(left, (seed >> 33) % (2 * left + 1));
  }
}

void Timelines::CompleteAll() {
  for (State& state : lanes_) state.completed = state.submitted;
}

}  // namespace glassheap::sim
