#include "hooks/outside/library_memory.h"

#include <map>
#include <string>
#include <utility>

namespace glassheap {

void LibraryMemory::Allocate(Address address, int device, LibraryUse use) {
  const ForkSafeLock lock(mutex_);
  Add(addresses_, address, {device, std::move(use)});
}

void LibraryMemory::Free(Address address) {
  const ForkSafeLock lock(mutex_);
  Remove(addresses_, address);
}

void LibraryMemory::Create(uint64_t handle, int device, LibraryUse use) {
  const ForkSafeLock lock(mutex_);
  Add(handles_, handle, {device, std::move(use)});
}

void LibraryMemory::Retain(uint64_t handle) {
  const ForkSafeLock lock(mutex_);
  if (handles_.contains(handle)) ++retains_[handle];
}

void LibraryMemory::Release(uint64_t handle) {
  const ForkSafeLock lock(mutex_);
  const auto retained = retains_.find(handle);
  if (retained == retains_.end()) return Remove(handles_, handle);
  if (--retained->second == 0) retains_.erase(retained);
}

void LibraryMemory::Map(Address address, uint64_t handle) {
  const ForkSafeLock lock(mutex_);
  const auto known = handles_.find(handle);
  if (known == handles_.end()) return;
  ++memory_.at(known->second).references;
  mappings_.emplace(address, known->second);
}

void LibraryMemory::Unmap(Address address, uint64_t size) {
  const ForkSafeLock lock(mutex_);
  auto mapping = mappings_.lower_bound(address);
  while (mapping != mappings_.end() && mapping->first - address < size) {
    Drop(mapping->second);
    mapping = mappings_.erase(mapping);
  }
}

void LibraryMemory::Clear() {
  const ForkSafeLock lock(mutex_);
  memory_.clear();
  addresses_.clear();
  handles_.clear();
  retains_.clear();
  mappings_.clear();
}

std::vector<LibraryUse> LibraryMemory::Uses(int device) {
  std::map<std::pair<std::string, SiteId>, uint64_t> totals;
  const ForkSafeLock lock(mutex_);
  for (const auto& [id, memory] : memory_) {
    if (memory.device == device) totals[{memory.use.library, memory.use.site}] += memory.use.bytes;
  }
  std::vector<LibraryUse> uses;
  uses.reserve(totals.size());
  for (const auto& [caller, bytes] : totals) uses.push_back({caller.first, caller.second, bytes});
  return uses;
}

void LibraryMemory::Add(Names& names, uint64_t name, Memory memory) {
  Remove(names, name);
  memory_[next_id_] = std::move(memory);
  names[name] = next_id_++;
}

void LibraryMemory::Remove(Names& names, uint64_t name) {
  if (const auto entry = names.extract(name)) Drop(entry.mapped());
}

void LibraryMemory::Drop(MemoryId id) {
  if (--memory_.at(id).references == 0) memory_.erase(id);
}

}  // namespace glassheap
