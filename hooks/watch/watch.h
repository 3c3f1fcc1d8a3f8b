// Starts the parts that report on a job while it runs.
#ifndef GLASSHEAP_HOOKS_WATCH_WATCH_H_
#define GLASSHEAP_HOOKS_WATCH_WATCH_H_

#include "allocator/base/settings.h"
#include "allocator/heap/heap_set.h"

namespace glassheap {

// Once, after StartDiagnosis: the socket for `glassheap top`, the metrics file and the warning of
// growth, each as the settings say. `heaps` must last until the process ends.
void StartWatching(HeapSet& heaps, const Settings& settings);

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_WATCH_WATCH_H_
