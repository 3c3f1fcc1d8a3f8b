#include "hooks/record/recorder.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "allocator/base/status_macros.h"
#include "allocator/trace/recording.h"
#include "hooks/process/background.h"
#include "hooks/process/notice.h"
#include "hooks/record/trace_file.h"

namespace glassheap {
namespace {

using Kind = HeapEvent::Kind;

constexpr std::chrono::milliseconds kWriteEvery{20};  // What a killed process can lose.
constexpr std::chrono::seconds kLongestWaitAtExit{30};

// Whether the program asked for it. A trace has no pools, so it leaves out the emptying of one.
bool IsRequest(const HeapEvent& event) {
  return event.kind == Kind::kAllocated || event.kind == Kind::kFreeRequested ||
         event.kind == Kind::kStreamRecorded ||
         (event.kind == Kind::kCacheEmptied && event.pool == kDefaultPool);
}

class TraceOutput {
 public:
  explicit TraceOutput(const Recorder::Options& options) : options_(options), file_(options.path) {}

  // The events go out before their sites are looked up, which may take seconds.
  absl::Status Write(std::span<const HeapEvent> events) {
    if (events.empty()) return absl::OkStatus();
    for (const HeapEvent& event : events) Add(event);
    if (stamps_.empty()) return absl::OkStatus();
    GLASSHEAP_TRY(file_.Append(text_.Take()));
    if (new_sites_.empty()) return absl::OkStatus();
    for (const Site& site : options_.describe_sites(new_sites_))
      text_.NameSite(site.id, site.where);
    new_sites_.clear();
    return file_.Append(text_.Take());
  }

  // A process that never allocated leaves the name to one that does.
  absl::Status End() {
    if (stamps_.empty()) return absl::OkStatus();
    const StepMap steps = options_.steps_of_stamps();
    for (size_t mark = 1; mark < stamps_.size(); ++mark) {
      if (steps.StepOf(stamps_[mark]) == steps.StepOf(stamps_[mark - 1])) text_.RetractStep(mark);
    }
    text_.End();
    return file_.Append(text_.Take());
  }

  const std::string& path() const { return file_.path(); }

 private:
  void Add(const HeapEvent& event) {
    if (event.kind == Kind::kFreeRequested) return text_.Free(event.address);
    if (event.kind == Kind::kStreamRecorded) return text_.RecordStream(event.address, event.stream);
    if (event.kind == Kind::kCacheEmptied) {
      if (!stamps_.empty()) text_.EmptyCache(event.device);
      return;
    }
    if (stamps_.empty() || event.step > stamps_.back()) {
      if (!stamps_.empty()) text_.BeginStep();
      stamps_.push_back(event.step);
    }
    if (event.site >= kFirstSite && sites_.insert(event.site).second) {
      new_sites_.push_back(event.site);
    }
    text_.Allocate(event.address, event.size, event.stream, event.device, event.site);
  }

  const Recorder::Options& options_;
  TraceFile file_;
  RecordingWriter text_;
  std::vector<Stamp> stamps_;  // The first, and then one for each step mark.
  absl::flat_hash_set<SiteId> sites_;
  std::vector<SiteId> new_sites_;
};

}  // namespace

Recorder::Recorder(Options options) : options_(std::move(options)) {
  // The thread takes none of the job's signals, and a closed pipe or a file size limit gives it an
  // error instead of killing the job.
  writer_ = ThreadWithoutSignals([this] { WriteUntilStopped(); });
}

Recorder::~Recorder() {
  Finish();
  writer_.join();
}

void Recorder::OnEvent(const HeapEvent& event) noexcept {
  if (!IsRequest(event)) return;
  const std::scoped_lock lock(mutex_);
  if (state_ != State::kRecording) return;
  try {
    queue_.push_back(event);
    if (queue_.size() >= options_.most_queued) state_ = State::kOverrun;
  } catch (const std::bad_alloc&) {
    state_ = State::kOverrun;
  }
}

void Recorder::Finish() noexcept {
  std::unique_lock lock(mutex_);
  if (state_ == State::kRecording) state_ = State::kFinishing;
  changed_.notify_all();
  if (changed_.wait_for(lock, kLongestWaitAtExit, [this] { return state_ == State::kStopped; }))
    return;
  lock.unlock();
  Notice(options_.path, ": is left unfinished, since writing it takes too long");
}

Recorder::State Recorder::Collect(std::vector<HeapEvent>& events) {
  events.clear();
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kWriteEvery, [this] { return state_ != State::kRecording; });
  events.swap(queue_);
  return state_;
}

void Recorder::WriteUntilStopped() noexcept {
  try {
    TraceOutput output(options_);
    std::vector<HeapEvent> events;
    absl::Status status;
    for (State state = State::kRecording; state == State::kRecording && status.ok();) {
      state = Collect(events);
      status = output.Write(events);
      if (state == State::kOverrun) status.Update(absl::DataLossError("is written too slowly"));
    }
    if (status.ok()) status = output.End();
    if (!status.ok()) {
      Notice(output.path(), ": ", status.message(), ". The job goes on unrecorded");
    }
  } catch (const std::exception& error) {
    Notice(options_.path, ": ", error.what());
  }
  const std::scoped_lock lock(mutex_);
  state_ = State::kStopped;
  queue_ = std::vector<HeapEvent>();
  changed_.notify_all();
}

}  // namespace glassheap
