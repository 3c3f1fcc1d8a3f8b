#include "hooks/sites/blocks/logging.h"

#include <exception>

#include "allocator/base/sizes.h"
#include "allocator/snapshot/snapshot.h"
#include "allocator/snapshot/workspace.h"
#include "allocator/steps/step_map.h"
#include "hooks/process/fork_safe_mutex.h"
#include "hooks/sites/blocks/block_log.h"
#include "hooks/sites/blocks/tensor_uses.h"
#include "hooks/sites/labels/module_table.h"
#include "hooks/sites/labels/operators.h"
#include "hooks/sites/labels/tags.h"
#include "hooks/sites/program_reader.h"
#include "hooks/sites/sites.h"

namespace glassheap {
namespace {

struct SharedLog {
  ForkSafeMutex mutex;
  BlockLog log ABSL_GUARDED_BY(mutex);
};

auto WithLog(const auto& use) {
  auto& shared = Singleton<SharedLog>();
  const ForkSafeLock lock(shared.mutex);
  return use(shared.log);
}

// Reading the program marks blocks, and adds modules, after the histories were taken.
void UpdateLiveBlocks(BlockHistory& history, BlockLog& log) {
  for (BlockLife& block : history.blocks) {
    const BlockLife* now = block.died == 0 ? log.Find(block.address) : nullptr;
    if (now == nullptr || now->born != block.born) continue;
    block.label = now->label;
    block.seen |= now->seen;
  }
}

}  // namespace

void LogAllocation(int device, Address address, uint64_t bytes, SiteId site,
                   uint32_t stamp) noexcept {
  try {
    const BlockLife block = {.address = address,
                             .size = RoundUp(bytes, kBlockAlignment),
                             .site = site,
                             .step = stamp,
                             .label = CaptureLabel(site)};
    WithLog([&](BlockLog& log) { log.Allocated(device, block); });
  } catch (const std::exception&) {
    return;  // The host is out of memory. A report counts the block as unknown.
  }
}

void LogFree(Address address) noexcept {
  try {
    WithLog(
        [&, in_backward = InBackwardPass()](BlockLog& log) { log.Freed(address, in_backward); });
  } catch (const std::exception&) {
    return;
  }
}

void MarkBlock(Address address, uint16_t seen, ModuleId owner) {
  if (address == 0 || !BlockLogIsOn()) return;
  WithLog([&](BlockLog& log) {
    BlockLife* block = log.Find(address);
    if (block == nullptr) return;
    block->seen |= seen;
    if (owner != 0) block->label.module = owner;
  });
}

void MarkWorkspace(Address address) {
  if (!BlockLogIsOn()) return;
  WithLog([&, op = NumberOperator(kWorkspaceOperator)](BlockLog& log) {
    if (BlockLife* block = log.Find(address)) block->label.op = op;
  });
}

BlockLife LoggedBlock(Address address) {
  if (address == 0 || !BlockLogIsOn()) return {};
  return WithLog([&](BlockLog& log) {
    const BlockLife* block = log.Find(address);
    return block != nullptr ? *block : BlockLife();
  });
}

ModuleId OwnerOfParameter(Address address) {
  const BlockLife block = LoggedBlock(address);
  return block.Was(Seen::kParameter) ? block.label.module : 0;
}

void LogUpdate() {
  if (BlockLogIsOn()) WithLog([](BlockLog& log) { log.NoteUpdate(); });
}

void LogZeroGrad() {
  if (BlockLogIsOn()) WithLog([](BlockLog& log) { log.NoteZeroGrad(); });
}

void AddProgramAndSites(Snapshot& snapshot, const StepMap& steps, bool may_use_python) {
  const bool failed = snapshot.failure.has_value();
  if (!BlockLogIsOn()) {
    snapshot.sites = DescribeSites(ReferredSites(snapshot));
    return;
  }
  if (snapshot.failure) snapshot.program.request = CaptureLabel(snapshot.failure->site);
  for (DeviceSnapshot& device : snapshot.devices) {
    device.blocks = WithLog([&](const BlockLog& log) {
      return log.History(device.heap.device, failed,
                         [&](Stamp stamp) { return steps.StepOf(stamp); });
    });
  }
  snapshot.sites = DescribeSites(ReferredSites(snapshot));
  if (ProgramReader* reader = may_use_python ? AttachedProgramReader() : nullptr) {
    reader->Describe(snapshot);
    for (DeviceSnapshot& device : snapshot.devices) {
      WithLog([&](BlockLog& log) { UpdateLiveBlocks(device.blocks, log); });
    }
  }
  snapshot.program.modules = ListModules();
  snapshot.program.operators = ListOperators();
  snapshot.program.tags = ListTags();
}

}  // namespace glassheap
