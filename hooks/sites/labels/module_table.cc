#include "hooks/sites/labels/module_table.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "hooks/process/fork_safe_mutex.h"
#include "hooks/sites/program_reader.h"
#include "hooks/sites/site_cache.h"
#include "hooks/sites/stack_sites.h"

namespace glassheap {
namespace {

static_assert(SiteCache::kMiss == 0, "a miss reads as no module");
constinit SiteCache by_address;
constinit std::atomic<ProgramReader*> program_reader = nullptr;

class ModuleTable {
 public:
  ModuleId Add(void* object, ModuleRecord record) {
    const ForkSafeLock lock(mutex_);
    const auto known = ids_.find(object);
    const ModuleId id = known != ids_.end() ? known->second : NumberOf(record);
    if (id == 0) return 0;
    ModuleRecord& kept = records_[id - 1];
    std::tie(record.parent, record.name, record.type) = std::tie(kept.parent, kept.name, kept.type);
    kept = std::move(record);
    return ids_[object] = id;
  }

  void Forget(void* object) {
    const ForkSafeLock lock(mutex_);
    ids_.erase(object);
    by_address.Insert(HashOf(object), 0);
  }

  ModuleId Find(void* object) {
    const ForkSafeLock lock(mutex_);
    const auto known = ids_.find(object);
    if (known == ids_.end()) return 0;
    if (by_address.Find(HashOf(object)) == 0) by_address.Insert(HashOf(object), known->second);
    return known->second;
  }

  void AddLoose(std::string_view type) {
    const ForkSafeLock lock(mutex_);
    loose_.emplace(type);
  }

  bool IsLoose(std::string_view type) {
    const ForkSafeLock lock(mutex_);
    return loose_.contains(type);
  }

  // A root that goes by its class alone.
  ModuleId OfType(std::string_view type) {
    const ForkSafeLock lock(mutex_);
    return NumberOf({.type = std::string(type)});
  }

  std::vector<ModuleRecord> List() {
    const ForkSafeLock lock(mutex_);
    return records_;
  }

 private:
  ModuleId NumberOf(const ModuleRecord& record) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    auto place = std::tuple(record.parent, record.name, record.type);
    if (const auto known = places_.find(place); known != places_.end()) return known->second;
    if (records_.size() + 1 == SiteCache::kIdLimit) return 0;
    records_.push_back(record);
    return places_[std::move(place)] = static_cast<ModuleId>(records_.size());
  }

  ForkSafeMutex mutex_;
  std::vector<ModuleRecord> records_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::tuple<ModuleId, std::string, std::string>, ModuleId> places_
      ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<void*, ModuleId> ids_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<std::string> loose_ ABSL_GUARDED_BY(mutex_);
};

ModuleTable& Table() { return Singleton<ModuleTable>(); }

// A try that fails may have waited long, so each is followed by more allocations without one.
void TryToName(const RunningModule& module) {
  constinit static std::atomic<int64_t> pause = 1;
  constinit static std::atomic<int64_t> left_of_pause = 0;
  constexpr int64_t kLongestPause = 1 << 20;
  ProgramReader* reader = AttachedProgramReader();
  if (reader == nullptr || left_of_pause.fetch_sub(1) > 0) return;
  const bool read = reader->NameModel(module.object);
  if (read && (Table().Find(module.object) != 0 || Table().IsLoose(module.type))) return;
  left_of_pause = pause.exchange(std::min(pause * 8, kLongestPause));
}

[[gnu::noinline]] ModuleId FindOrName() {
  const std::vector<RunningModule> running = RunningModules();
  if (running.empty()) return 0;
  const auto is_known = [](const RunningModule& module) {
    return Table().Find(module.object) != 0;
  };
  const auto innermost = std::ranges::find_if(running, [&](const RunningModule& module) {
    return is_known(module) || !Table().IsLoose(module.type);
  });
  if (innermost != running.end() && !is_known(*innermost)) TryToName(*innermost);
  const auto known = std::ranges::find_if(running, is_known);
  return known != running.end() ? Table().Find(known->object) : Table().OfType(running.back().type);
}

}  // namespace

void AttachProgramReader(ProgramReader* reader) {
  program_reader.store(reader, std::memory_order_release);
}

ProgramReader* AttachedProgramReader() { return program_reader.load(std::memory_order_acquire); }

ModuleId AddModule(void* object, const ModuleRecord& record) { return Table().Add(object, record); }
void ForgetModule(void* object) noexcept { Table().Forget(object); }
ModuleId FindModule(void* object) { return Table().Find(object); }
void AddLooseModuleType(std::string_view type) { Table().AddLoose(type); }
std::vector<ModuleRecord> ListModules() { return Table().List(); }

ModuleId RunningModuleId() {
  const void* module = LatestPythonStack().module;
  if (module == nullptr) return 0;
  const ModuleId id = by_address.Find(HashOf(module));
  return id != 0 ? id : FindOrName();
}

}  // namespace glassheap
