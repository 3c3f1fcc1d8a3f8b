// Watches the running program, and explains its memory on request and at an OOM.
//
// No function here throws into the allocator, and none holds a lock while the search for holders
// waits for Python's GIL. Those that the Python module calls are safe with or without the GIL.
#ifndef GLASSHEAP_HOOKS_DIAGNOSIS_DIAGNOSIS_H_
#define GLASSHEAP_HOOKS_DIAGNOSIS_DIAGNOSIS_H_

#include <cstdint>
#include <memory>
#include <string>

#include "allocator/base/export.h"
#include "allocator/base/ids.h"
#include "allocator/base/settings.h"
#include "allocator/heap/heap_view.h"
#include "allocator/snapshot/snapshot.h"
#include "allocator/steps/step_map.h"
#include "hooks/diagnosis/repeats.h"

namespace glassheap {

// Once, before the first allocation. `heaps` must last until the process ends.
void StartDiagnosis(HeapView& heaps, const Settings& settings);

// Before each allocation, outside the heap's lock. Returns the stamp for its block, which never
// falls and rises when a step begins.
uint32_t NoteAllocation(SiteId site, uint64_t bytes) noexcept;

// The site has copied one of its own blocks from an earlier step into a larger one.
void NoteExtension(SiteId site) noexcept;

// Tells which stamps began a step: some that seemed to were turns of a loop inside one.
StepMap StepsOfStamps();

// The whole message, after the dump is written; an OOM that repeats an earlier one gets no dump of
// its own. Call it outside the heap's lock.
std::string ExplainOutOfMemory(const FailedRequest& request, const HeapFigures& figures) noexcept;

// With holders. It has no devices before StartDiagnosis.
GLASSHEAP_SHARED Snapshot TakeSnapshot();

// Heaps, sites and steps only. It takes far less time, and never waits for Python.
Snapshot TakeSnapshotWithoutHolders();

// The message that an OOM would have had, for a request that will spill. It writes a dump.
std::string ExplainSpill(const FailedRequest& request);

// Writes a dump into the folder for them, and says so on standard error.
void WriteDumpUnasked(Occasion occasion) noexcept;

// These two come after StartDiagnosis. The listener runs on the thread that begins a step, or for
// very short steps every few milliseconds. The work runs once, in WriteExitDump.
void AfterEachStep(void (*listener)());
void BeforeExitDump(void (*work)());

// The snapshot of the latest OOM, or null.
GLASSHEAP_SHARED std::shared_ptr<const Snapshot> LastOomSnapshot();

// Writes a snapshot, replacing `path` whole or not at all. Throws std::system_error.
GLASSHEAP_SHARED void WriteDump(const std::string& path);

// Ends a step. From the first call on, steps are no longer detected.
GLASSHEAP_SHARED void MarkStep() noexcept;

// Writes the exit dump if `glassheap run --out` asked for one and this process used a device. Only
// the first call does anything. Python calls it while its variables still exist; otherwise it runs
// at exit(). `died_of_oom` says that the latest OOM was not survived.
GLASSHEAP_SHARED void WriteExitDump(bool died_of_oom) noexcept;

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_DIAGNOSIS_DIAGNOSIS_H_
