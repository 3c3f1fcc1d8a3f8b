#include "hooks/sites/labels/tags.h"

#include <algorithm>
#include <atomic>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "hooks/process/fork_safe_mutex.h"

namespace glassheap {
namespace {

struct Opened {
  uint64_t number = 0;
  std::string name;
};

struct ThreadTags {
  std::vector<Opened> open;  // Outermost first; never empty.
  TagId id = 0;
};

struct Table {
  TagId Number(const std::vector<Opened>& open) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    TagId id = 0;
    for (const Opened& tag : open) {
      std::string path = id == 0 ? tag.name : absl::StrCat(names[id - 1], "/", tag.name);
      path.resize(std::min(path.size(), kLongestTag));
      if (!ids.contains(path)) {
        if (names.size() == kMostTags) return id;
        names.push_back(path);
        ids[path] = static_cast<TagId>(names.size());
      }
      id = ids[path];
    }
    return id;
  }

  ForkSafeMutex mutex;
  std::vector<std::string> names ABSL_GUARDED_BY(mutex);
  absl::flat_hash_map<std::string, TagId> ids ABSL_GUARDED_BY(mutex);
  absl::flat_hash_map<uint64_t, ThreadTags> threads ABSL_GUARDED_BY(mutex);
  absl::flat_hash_map<uint64_t, uint64_t> thread_of ABSL_GUARDED_BY(mutex);  // Of each open tag.
};

// It counts each opening and closing. A thread looks at the table only after that has moved.
constinit std::atomic<uint64_t> changes = 0;

struct CachedTag {
  uint64_t thread_id = 0;
  uint64_t changes = 0;
  TagId id = 0;
};
constinit thread_local CachedTag own;
constinit thread_local CachedTag other;

TagId CurrentTag(CachedTag& cached) {
  if (cached.changes == changes.load(std::memory_order_relaxed)) return cached.id;
  Table& table = Singleton<Table>();
  const ForkSafeLock lock(table.mutex);
  const auto thread = table.threads.find(cached.thread_id);
  cached.changes = changes;
  return cached.id = thread != table.threads.end() ? thread->second.id : 0;
}

}  // namespace

uint64_t OpenTag(std::string_view name, uint64_t thread_id) {
  own.thread_id = thread_id;
  Table& table = Singleton<Table>();
  const ForkSafeLock lock(table.mutex);
  const uint64_t number = ++changes;
  ThreadTags& tags = table.threads[thread_id];
  tags.open.push_back({number, std::string(name.substr(0, kLongestTag))});
  tags.id = table.Number(tags.open);
  table.thread_of[number] = thread_id;
  return number;
}

void CloseTag(uint64_t opened) noexcept {
  Table& table = Singleton<Table>();
  const ForkSafeLock lock(table.mutex);
  const auto owner = table.thread_of.extract(opened);
  if (!owner) return;
  ++changes;
  ThreadTags& tags = table.threads[owner.mapped()];
  std::erase_if(tags.open, [opened](const Opened& tag) { return tag.number == opened; });
  tags.id = table.Number(tags.open);
  if (tags.open.empty()) table.threads.erase(owner.mapped());
}

TagId OwnTag() { return own.thread_id != 0 ? CurrentTag(own) : 0; }

TagId TagOfThread(uint64_t thread_id) {
  if (other.thread_id != thread_id) other = {thread_id};
  return CurrentTag(other);
}

std::vector<std::string> ListTags() {
  Table& table = Singleton<Table>();
  const ForkSafeLock lock(table.mutex);
  return table.names;
}

}  // namespace glassheap
