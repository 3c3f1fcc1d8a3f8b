#include "hooks/diagnosis/diagnosis.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <optional>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "allocator/io/output.h"
#include "allocator/render/dump.h"
#include "allocator/render/oom_message.h"
#include "hooks/diagnosis/dump_folder.h"
#include "hooks/diagnosis/oom_answers.h"
#include "hooks/diagnosis/process.h"
#include "hooks/diagnosis/step_sampler.h"
#include "hooks/diagnosis/trial_end.h"
#include "hooks/holders/search.h"
#include "hooks/outside/outside.h"
#include "hooks/process/notice.h"
#include "hooks/process/signal_dumps.h"
#include "hooks/sites/blocks/logging.h"
#include "hooks/sites/labels/module_table.h"
#include "hooks/sites/sites.h"

namespace glassheap {
namespace {

// Never destroyed: blocks are allocated and dumps written while the process exits.
struct Diagnosis {
  Diagnosis(HeapView& heaps, const Settings& settings)
      : heaps(heaps),
        holder_seconds(settings.holder_seconds),
        steps(
            heaps, [](SiteId site) { return TraitsOf(DescribeWithoutSymbols(site)); },
            RunningModuleId),
        folder(settings.out) {
    for (const std::string& line : settings.intended) {
      if (std::ranges::count(intended, line) == 0) intended.push_back(line);
    }
  }

  HeapView& heaps;
  const pid_t pid = getpid();
  const double holder_seconds;
  std::vector<std::string> intended;  // The setting, without repeats.
  StepSampler steps;
  DumpFolder folder;
  OomAnswers ooms{steps, folder};
  const std::unique_ptr<TrialEnd> trial = TrialEnd::FromEnvironment(heaps);
  std::atomic<bool> exited = false;
  absl::Mutex mutex;
  std::vector<void (*)()> exit_work ABSL_GUARDED_BY(mutex);
};

std::atomic<Diagnosis*> started = nullptr;
std::atomic<bool> program_marks_steps = false;

// Null in a forked child too: another thread may have held any of the locks at the fork.
Diagnosis* Running() {
  Diagnosis* diagnosis = started.load(std::memory_order_acquire);
  return diagnosis != nullptr && diagnosis->pid == getpid() ? diagnosis : nullptr;
}

// All but the holdings, the sites and the program.
Snapshot Gather(Diagnosis& diagnosis, Occasion occasion,
                const std::optional<FailedRequest>& failure) {
  Snapshot snapshot = {.occasion = occasion, .failure = failure};
  std::vector<int> devices = diagnosis.heaps.UsedDevices();
  if (failure && std::ranges::count(devices, failure->device) == 0) {
    devices.push_back(failure->device);
  }
  std::ranges::sort(devices);
  for (const int device : devices) {
    snapshot.devices.push_back({diagnosis.heaps.Snapshot(device), DescribeOutside(device)});
  }
  DescribeProcess(snapshot);
  diagnosis.ooms.CountIn(snapshot);
  diagnosis.steps.Fill(snapshot);
  snapshot.intended = diagnosis.intended;
  return snapshot;
}

Snapshot GatherWithHoldings(Diagnosis& diagnosis, Occasion occasion,
                            const std::optional<FailedRequest>& failure = std::nullopt) {
  Snapshot snapshot = Gather(diagnosis, occasion, failure);
  AddProgramAndSites(snapshot, diagnosis.steps.Map(), diagnosis.holder_seconds > 0);
  if (!snapshot.devices.empty()) {
    snapshot.holdings = FindHoldings(snapshot, diagnosis.holder_seconds);
  }
  return snapshot;
}

std::string Explain(Diagnosis& diagnosis, const FailedRequest& request,
                    const HeapFigures& figures) {
  return diagnosis.ooms.Answer({request, figures, diagnosis.heaps.LiveBySite(request.device)}, [&] {
    return GatherWithHoldings(diagnosis, Occasion::kOutOfMemory, request);
  });
}

// Whatever goes wrong in a diagnostic, which is above all a host out of memory, the job goes on.
template <typename Result>
Result OrElse(Result fallback, auto diagnostic) noexcept {
  try {
    return diagnostic();
  } catch (const std::exception&) {
    return fallback;
  }
}

void DoExitWork(Diagnosis& diagnosis) {
  std::vector<void (*)()> works;
  {
    const absl::MutexLock lock(&diagnosis.mutex);
    works.swap(diagnosis.exit_work);
  }
  for (const auto work : works) work();
}

}  // namespace

void StartDiagnosis(HeapView& heaps, const Settings& settings) {
  StartHoldings(settings);
  auto* diagnosis = new Diagnosis(heaps, settings);
  if (program_marks_steps) diagnosis->steps.Mark();
  started.store(diagnosis, std::memory_order_release);
  std::atexit([] { WriteExitDump(false); });
  // When one rank fails, its launcher terminates the others, and they are what it is compared with.
  if (diagnosis->folder.WantsExitDump() && std::getenv("RANK") != nullptr) {
    DumpBeforeTermination([] { WriteExitDump(false); });
  }
  if (settings.dump_signal == 0) return;
  DumpOnSignal(settings.dump_signal, [] {
    if (!started.load()->exited) WriteDumpUnasked(Occasion::kSignal);
  });
}

uint32_t NoteAllocation(SiteId site, uint64_t bytes) noexcept {
  if (site < kFirstSite && !program_marks_steps.load(std::memory_order_relaxed)) return kFirstStamp;
  static constinit thread_local StepSampler::Thread thread;
  Diagnosis* diagnosis = started.load(std::memory_order_acquire);
  if (diagnosis == nullptr) return kFirstStamp;
  return OrElse(kFirstStamp, [&] {
    const Stamp stamp = diagnosis->steps.Note(site, bytes, thread);
    if (diagnosis->trial != nullptr) diagnosis->trial->Note(site, stamp);
    return stamp;
  });
}

void NoteExtension(SiteId site) noexcept {
  Diagnosis* diagnosis = started.load(std::memory_order_acquire);
  if (diagnosis != nullptr) diagnosis->steps.NoteExtension(site);
}

StepMap StepsOfStamps() {
  const Diagnosis* diagnosis = Running();
  return diagnosis != nullptr ? diagnosis->steps.Map() : StepMap();
}

std::string ExplainOutOfMemory(const FailedRequest& request, const HeapFigures& figures) noexcept {
  Diagnosis* diagnosis = Running();
  std::string message;
  if (diagnosis != nullptr) {
    message = OrElse(std::string(), [&] { return Explain(*diagnosis, request, figures); });
  }
  if (!message.empty()) return message;
  return OrElse(std::string(), [&] {
    return absl::StrCat(OomOpening(request.bytes), " on GPU ", request.device,
                        ". No report could be made.");
  });
}

Snapshot TakeSnapshot() {
  if (Diagnosis* diagnosis = Running()) return GatherWithHoldings(*diagnosis, Occasion::kRequest);
  Snapshot empty;
  DescribeProcess(empty);
  return empty;
}

Snapshot TakeSnapshotWithoutHolders() {
  Diagnosis* diagnosis = Running();
  if (diagnosis == nullptr) return TakeSnapshot();
  Snapshot snapshot = Gather(*diagnosis, Occasion::kRequest, std::nullopt);
  snapshot.sites = DescribeSites(ReferredSites(snapshot));
  return snapshot;
}

std::string ExplainSpill(const FailedRequest& request) {
  Diagnosis* diagnosis = Running();
  if (diagnosis == nullptr) return "";
  const Snapshot snapshot = GatherWithHoldings(*diagnosis, Occasion::kSpill, request);
  return OomMessage(BuildReport(snapshot), diagnosis->folder.Write(snapshot));
}

void WriteDumpUnasked(Occasion occasion) noexcept {
  Diagnosis* diagnosis = Running();
  if (diagnosis == nullptr) return;
  OrElse(false, [&] {
    const DumpOutcome dump = diagnosis->folder.Write(GatherWithHoldings(*diagnosis, occasion));
    Notice(dump.path.empty() ? "no dump was written: " + dump.problem : "wrote " + dump.path);
    return true;
  });
}

void AfterEachStep(void (*listener)()) {
  if (Diagnosis* diagnosis = Running()) diagnosis->steps.SetListener(listener);
}

void BeforeExitDump(void (*work)()) {
  Diagnosis* diagnosis = Running();
  if (diagnosis == nullptr) return;
  const absl::MutexLock lock(&diagnosis->mutex);
  diagnosis->exit_work.push_back(work);
}

std::shared_ptr<const Snapshot> LastOomSnapshot() {
  Diagnosis* diagnosis = Running();
  return diagnosis != nullptr ? diagnosis->ooms.Latest() : nullptr;
}

void WriteDump(const std::string& path) {
  const std::error_code error =
      WriteWholeFile(path, FormatDump(TakeSnapshot()), IfExists::kReplace);
  if (error) throw std::system_error(error, "cannot write " + path);
}

void MarkStep() noexcept {
  program_marks_steps.store(true, std::memory_order_relaxed);
  Diagnosis* diagnosis = Running();
  if (diagnosis == nullptr) return;
  OrElse(false, [&] {
    diagnosis->steps.Mark();
    return true;
  });
}

void WriteExitDump(bool died_of_oom) noexcept {
  Diagnosis* diagnosis = Running();
  if (diagnosis == nullptr || diagnosis->exited.exchange(true)) return;
  const bool wanted = diagnosis->folder.WantsExitDump();
  OrElse(false, [&] {
    DoExitWork(*diagnosis);
    if (wanted || died_of_oom) diagnosis->ooms.DumpLatestIfRepeat();
    if (!wanted) return false;
    Snapshot snapshot = GatherWithHoldings(*diagnosis, Occasion::kExit);
    if (snapshot.devices.empty()) return false;
    if (died_of_oom && snapshot.survived_ooms > 0) --snapshot.survived_ooms;
    const DumpOutcome dump = diagnosis->folder.Write(snapshot);
    if (dump.path.empty()) Notice("no dump was written at exit: ", dump.problem);
    return true;
  });
}

}  // namespace glassheap
