#include "tools/readers/pytorch/history/history_reader.h"

#include <algorithm>
#include <optional>

#include "absl/strings/match.h"

namespace glassheap {
namespace {

using Kind = HistoryEvent::Kind;

// Releases add actions, such as annotations, so an unknown one is passed over.
std::optional<Kind> KindOf(std::string_view action) {
  if (action == "alloc") return Kind::kAllocated;
  if (action == "free_requested") return Kind::kFreeRequested;
  if (action == "free_completed" || action == "free") return Kind::kFreeCompleted;
  if (action == "segment_alloc" || action == "segment_map") return Kind::kReserved;
  if (action == "segment_free" || action == "segment_unmap") return Kind::kReleased;
  if (action == "oom") return Kind::kOutOfMemory;
  return std::nullopt;
}

// Python's torch.cuda.empty_cache, or C++'s emptyCache, is among the innermost frames.
bool IsInEmptyCache(const Pickle& pickle, Pickle::Ref stack) {
  constexpr size_t kInnermost = 16;
  constexpr size_t kLongestName = 128;
  const auto frames = pickle.Items(stack);
  return std::ranges::any_of(frames.first(std::min(frames.size(), kInnermost)), [&](auto frame) {
    const auto name = pickle.Text(pickle.Find(frame, "name")).substr(0, kLongestName);
    return name == "empty_cache" || absl::StrContains(name, "emptyCache");
  });
}

}  // namespace

std::vector<HistoryEvent> ReadEvents(Pickle::Ref trace, Records& records, StackTable& stacks) {
  constexpr uint64_t kLargestRequest = uint64_t{1} << 60;
  constexpr uint64_t kLargestSum = uint64_t{1} << 62;  // So that no later sum can overflow.
  uint64_t total = 0;
  std::vector<HistoryEvent> events;
  std::vector<size_t> stackless;
  for (const Pickle::Ref item : records.Visit(trace)) {
    const Record record = records.Open(item, "an event");
    const std::optional<Kind> kind = KindOf(record.Text("action"));
    if (!kind) continue;
    const bool oom = kind == Kind::kOutOfMemory;
    const bool request = oom || kind == Kind::kAllocated;
    const uint64_t time = records.pickle().Integer(record.Field("time_us")).value_or(0);
    const HistoryEvent event = {
        .kind = *kind,
        .by_empty_cache =
            kind == Kind::kReleased && IsInEmptyCache(records.pickle(), record.Field("frames")),
        // A free has the stack of the line that freed, which says nothing of who allocated.
        .site = request ? stacks.SiteOf(record) : kUnknownSite,
        .address = oom ? record.Size("device_free", 0) : record.Number("addr"),
        .size = oom ? std::min(record.Number("size"), kLargestRequest) : record.Size("size"),
        .stream = record.Number("stream", 0),
        .unix_micros = time > kLargestRequest ? 0 : static_cast<int64_t>(time)};
    total += oom ? 0 : event.size;
    if (total > kLargestSum) record.Reject("size", "takes the history past the limit of 4 EiB");
    if (event.size == 0) continue;
    if (request && records.pickle().Items(record.Field("frames")).empty()) {
      stackless.push_back(events.size());
    }
    events.push_back(event);
  }
  if (std::ranges::any_of(events, [](const HistoryEvent& one) { return one.site >= kFirstSite; })) {
    for (const size_t index : stackless) events[index].site = stacks.StacklessSite();
  }
  return events;
}

}  // namespace glassheap
