#include "tools/readers/pytorch/pytorch_snapshot.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "allocator/base/sizes.h"
#include "allocator/base/status_macros.h"
#include "tools/readers/dump/validate.h"
#include "tools/readers/pytorch/history/apply_history.h"
#include "tools/readers/pytorch/history/complete_history.h"
#include "tools/readers/pytorch/history/history_reader.h"
#include "tools/readers/pytorch/segments.h"

namespace glassheap {
namespace {

using Kind = HistoryEvent::Kind;

absl::Status NoSnapshot() {
  return absl::InvalidArgumentError(
      "is a pickle, but not a PyTorch memory snapshot: it has no 'segments'");
}

// A pickle spells out each key at its first use, and whatever part of a snapshot comes first has
// one of these.
bool MayBeSnapshot(std::string_view start) {
  return std::ranges::any_of(
      std::array{"segments", "total_size", "device_traces", "external_annotations"},
      [&](std::string_view key) { return absl::StrContains(start, key); });
}

bool IsSnapshot(const Pickle& pickle) {
  const Pickle::Ref root = pickle.root();
  if (pickle.TypeOf(root) != Pickle::Type::kList) {
    return pickle.Find(root, "segments") != Pickle::kNone;
  }
  const std::span<const Pickle::Ref> segments = pickle.Items(root);
  return segments.empty() || pickle.Find(segments.front(), "total_size") != Pickle::kNone;
}

bool IsRequest(const HistoryEvent& event) {
  return event.kind == Kind::kAllocated || event.kind == Kind::kOutOfMemory;
}

absl::StatusOr<PyTorchSnapshot> Import(const Pickle& pickle) {
  if (!IsSnapshot(pickle)) return NoSnapshot();
  Records records(pickle);
  StackTable stacks(records);
  const Record root(records, pickle.root(), "the snapshot");
  std::map<int, HeapSnapshot> heaps = ReadSegments(
      root.Has("segments") ? root.List("segments") : records.Visit(pickle.root()), records, stacks);

  PyTorchSnapshot result = {.snapshot = {.origin = Origin::kPyTorch}};
  const std::span<const Pickle::Ref> traces = root.List("device_traces");
  if (traces.size() > kMostPyTorchDevices) root.Reject("device_traces", "has too many devices");
  for (size_t device = 0; device < traces.size() && records.ok(); ++device) {
    const std::vector<HistoryEvent> events = ReadEvents(traces[device], records, stacks);
    if (!records.ok() || std::ranges::none_of(events, IsRequest)) continue;
    result.histories.push_back(CompleteHistory(events, heaps[static_cast<int>(device)]));
    result.histories.back().device = static_cast<int>(device);
  }
  if (!records.ok()) return records.status();

  result.snapshot.sites = stacks.Describe();
  if (heaps.empty()) heaps.try_emplace(0);
  for (auto& [device, heap] : heaps) {
    heap.device = device;
    heap.peak_live = heap.live;
    heap.peak_reserved = heap.reserved;
    result.snapshot.devices.push_back({.heap = std::move(heap)});
  }
  // The history is applied to sound blocks only, and may itself bring figures out of range.
  absl::Status status = Validate(result.snapshot);
  if (status.ok() && !result.histories.empty()) {
    for (const DeviceHistory& history : result.histories) ApplyHistory(history, result.snapshot);
    status = Validate(result.snapshot);
  }
  if (!status.ok()) {
    records.Fail(status.message());
    return records.status();
  }
  return result;
}

}  // namespace

absl::StatusOr<PyTorchSnapshot> ReadPyTorchSnapshot(Input& input) {
  // A smaller file is parsed whatever it holds, which is quick and gives a better message.
  constexpr size_t kSample = 4 * kMiB;
  const std::string_view start = input.Peek(kSample);
  if (start.size() >= kSample && !MayBeSnapshot(start)) return NoSnapshot();
  GLASSHEAP_ASSIGN(const Pickle pickle, ReadPickle(input));
  return Import(pickle);
}

}  // namespace glassheap
