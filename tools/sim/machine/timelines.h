// Which work follows which, what has completed, and what the host knows of it: vector clocks.
#ifndef GLASSHEAP_TOOLS_SIM_MACHINE_TIMELINES_H_
#define GLASSHEAP_TOOLS_SIM_MACHINE_TIMELINES_H_

#include <chrono>
#include <cstdint>
#include <deque>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace glassheap::sim {

// A sequence of operations that run in order: a stream, or one branch of a graph.
using Lane = uint32_t;

// The `count`-th operation of a lane. Counts go on rising when a lane is used again.
struct Tick {
  Lane lane = 0;
  uint64_t count = 0;
};

// A set of operations: for each lane, all of them up to a count.
class Clock {
 public:
  uint64_t At(Lane lane) const;
  void Raise(Tick tick);
  void Clear() { ticks_.clear(); }

  auto begin() const { return ticks_.begin(); }
  auto end() const { return ticks_.end(); }

 private:
  friend class Timelines;

  absl::InlinedVector<Tick, 4> ticks_;
};

class Timelines {
 public:
  Lane Open(int device);
  void Close(Lane lane);

  Tick Submit(Lane lane);
  // The lane's latest operation takes real time, as torch.cuda._sleep does.
  void Delay(Lane lane, std::chrono::nanoseconds time);
  void Wait(Lane lane, const Clock& clock) { Merge(lanes_[lane].clock, clock); }
  // Leaves out what the host has seen complete, which keeps clocks short.
  void Merge(Clock& into, const Clock& from) const;
  void Prune(Clock& clock) const;

  // The lane's work and all that it waits for.
  const Clock& ClockOf(Lane lane) const { return lanes_[lane].clock; }
  Clock ClockOfDevice(int device) const;

  bool Observed(Tick tick) const { return tick.count <= lanes_[tick.lane].observed; }
  // The last operation of `other` that the next operation of `lane` is sure to follow.
  uint64_t LastOrderedBefore(Lane lane, Lane other) const;

  // The host asks. Unless `late`, work is complete as soon as anybody looks.
  bool Poll(const Clock& clock, bool late);
  void Observe(const Clock& clock);
  void ObserveDevice(int device);
  void Complete(const Clock& clock);
  void CompleteSome(uint64_t seed);
  void CompleteAll();

 private:
  struct State {
    int device = 0;
    uint64_t submitted = 0;
    uint64_t completed = 0;
    uint64_t observed = 0;
    uint64_t first_delayed = 0;
    std::chrono::steady_clock::time_point busy_until;
    Clock clock;
  };

  bool IsComplete(Tick tick, bool late) const;

  std::vector<State> lanes_;
  std::deque<Lane> closed_;
};

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_MACHINE_TIMELINES_H_
