#include "tools/sim/values/known.h"

#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "allocator/base/sizes.h"

namespace glassheap::sim {
namespace {

// A quantized model's weights are all integers. Past the first figure, only tensors of up to the
// second are kept.
constexpr uint64_t kMostBytes = 512 * kMiB;
constexpr uint64_t kAlwaysKept = 64 * kKiB;

using Bytes = std::shared_ptr<std::vector<char>>;

// A storage without an entry is unknown. So is one without bytes, which is empty or a mask.
struct Entry {
  c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // Keeps the key from being used again.
  Bytes bytes;
  Certainty certainty = Certainty::kComputed;
  uint64_t epoch = 0;  // Of MarkAllStandIn, as of the first write.
  bool seldom_true = false;
};

class Table {
 public:
  std::mutex mutex;
  uint64_t epoch = 0;

  Entry* Find(const c10::StorageImpl* storage) {
    const auto found = entries_.find(storage);
    return found == entries_.end() ? nullptr : &found->second;
  }

  // The entry and the storage that hold the whole range.
  std::pair<Entry*, c10::intrusive_ptr<c10::StorageImpl>> Find(uint64_t address, uint64_t size) {
    for (auto& [key, entry] : entries_) {
      auto storage = entry.storage.lock();
      if (!storage) continue;
      const uint64_t offset = address - reinterpret_cast<uint64_t>(storage->data());
      if (offset < storage->nbytes() && size <= storage->nbytes() - offset)
        return {&entry, storage};
    }
    return {};
  }

  Entry& Renew(const c10::Storage& storage) {
    if (entries_.size() >= next_sweep_) Sweep();
    return entries_
        .insert_or_assign(storage.unsafeGetStorageImpl(),
                          Entry{.storage = storage.getWeakStorageImpl(), .epoch = epoch})
        .first->second;
  }

  void Erase(const c10::StorageImpl* storage) { entries_.erase(storage); }

  // Gives the entry as many bytes as its storage now has. False past the limit.
  bool Grow(Entry& entry, uint64_t size) {
    if (entry.bytes != nullptr && entry.bytes->size() >= size) return true;
    if (size > kAlwaysKept && bytes_ + size > std::min(kMostBytes, 2 * live_bytes_ + 32 * kMiB)) {
      Sweep();
      if (bytes_ + size > kMostBytes) return false;
    }
    auto larger = std::make_shared<std::vector<char>>(size);
    if (entry.bytes != nullptr) std::ranges::copy(*entry.bytes, larger->begin());
    entry.bytes = std::move(larger);
    bytes_ += size;
    return true;
  }

  Certainty CertaintyOf(const Entry& entry) const {
    if (entry.bytes == nullptr) return Certainty::kUnknown;
    return entry.epoch == epoch ? entry.certainty : Certainty::kStandIn;
  }

 private:
  void Sweep() {
    std::erase_if(entries_, [](const auto& item) { return item.second.storage.expired(); });
    bytes_ = 0;
    for (const auto& [key, entry] : entries_) bytes_ += entry.bytes ? entry.bytes->size() : 0;
    live_bytes_ = bytes_;
    next_sweep_ = 2 * entries_.size() + 256;
  }

  std::unordered_map<const c10::StorageImpl*, Entry> entries_;
  uint64_t bytes_ = 0;       // Those of storages that have died since the last sweep included.
  uint64_t live_bytes_ = 0;  // As of that sweep.
  size_t next_sweep_ = 0;
};

// Never destroyed: operators still run while the process exits.
Table& TheTable() {
  static auto* const table = new Table;
  return *table;
}

c10::StorageImpl* StorageOf(const at::Tensor& tensor) {
  return tensor.storage().unsafeGetStorageImpl();
}

at::Tensor ViewOf(const Bytes& bytes, const at::Tensor& tensor) {
  return at::from_blob(
      bytes->data() + tensor.storage_offset() * tensor.element_size(), tensor.sizes(),
      tensor.strides(), [bytes](void*) {}, at::TensorOptions().dtype(tensor.scalar_type()));
}

// A storage that FSDP has resized to nothing still has its tensors.
bool HasBytes(const at::Tensor& tensor) {
  return IsSmall(tensor) && tensor.numel() > 0 && tensor.storage().nbytes() > 0;
}

}  // namespace

bool IsOnDevice(const at::Tensor& tensor) {
  constexpr c10::DispatchKeySet kNotPlain(
      {c10::DispatchKey::Python, c10::DispatchKey::Functionalize, c10::DispatchKey::Conjugate,
       c10::DispatchKey::Negative, c10::DispatchKey::ZeroTensor, c10::DispatchKey::FuncTorchBatched,
       c10::DispatchKey::FuncTorchGradWrapper});
  return tensor.defined() && tensor.key_set().has(c10::DispatchKey::CUDA) &&
         !tensor.key_set().has_any(kNotPlain) && tensor.has_storage();
}

bool IsSmall(const at::Tensor& tensor) {
  if (!IsOnDevice(tensor)) return false;
  const int64_t most =
      c10::isIntegralType(tensor.scalar_type(), /*includeBool=*/true) ? kMostIntegers : kMostFloats;
  return tensor.numel() <= most &&
         static_cast<int64_t>(tensor.storage().nbytes()) <= most * tensor.element_size();
}

Value Load(const at::Tensor& tensor) {
  if (!IsOnDevice(tensor)) return {};
  if (tensor.numel() == 0) {
    return {ViewOf(std::make_shared<std::vector<char>>(1), tensor), Certainty::kComputed};
  }
  Table& table = TheTable();
  const std::lock_guard lock(table.mutex);
  Entry* entry = table.Find(StorageOf(tensor));
  if (entry == nullptr) return {};
  if (entry->bytes == nullptr || !HasBytes(tensor) ||
      !table.Grow(*entry, tensor.storage().nbytes())) {
    return {.seldom_true = entry->seldom_true};
  }
  return {ViewOf(entry->bytes, tensor), table.CertaintyOf(*entry)};
}

void Store(const at::Tensor& tensor, const at::Tensor& host, Certainty certainty) {
  if (!IsOnDevice(tensor) || tensor.numel() == 0) return;
  if (!HasBytes(tensor) || certainty == Certainty::kUnknown) return Forget(tensor);
  Table& table = TheTable();
  const std::lock_guard lock(table.mutex);
  const bool whole =
      tensor.nbytes() == tensor.storage().nbytes() && tensor.is_non_overlapping_and_dense();
  Entry* entry = whole ? &table.Renew(tensor.storage()) : table.Find(StorageOf(tensor));
  if (entry == nullptr || entry->seldom_true || !table.Grow(*entry, tensor.storage().nbytes())) {
    return table.Erase(StorageOf(tensor));
  }
  entry->certainty = std::max(entry->certainty, certainty);
  ViewOf(entry->bytes, tensor).copy_(host);
}

void Forget(const at::Tensor& tensor) {
  if (!IsOnDevice(tensor)) return;
  const std::lock_guard lock(TheTable().mutex);
  TheTable().Erase(StorageOf(tensor));
}

void MarkEmpty(const at::Tensor& tensor) {
  if (!IsSmall(tensor)) return;
  const std::lock_guard lock(TheTable().mutex);
  TheTable().Renew(tensor.storage());
}

void MarkSeldomTrue(const at::Tensor& tensor) {
  if (!IsOnDevice(tensor)) return;
  const std::lock_guard lock(TheTable().mutex);
  Entry* known = TheTable().Find(StorageOf(tensor));
  if (known == nullptr || known->bytes == nullptr) {
    TheTable().Renew(tensor.storage()).seldom_true = true;
  }
}

void MarkAllStandIn() {
  const std::lock_guard lock(TheTable().mutex);
  ++TheTable().epoch;
}

Certainty LoadBytes(uint64_t address, std::span<char> bytes) {
  Table& table = TheTable();
  const std::lock_guard lock(table.mutex);
  const auto [entry, storage] = table.Find(address, bytes.size());
  if (entry == nullptr || entry->bytes == nullptr || !table.Grow(*entry, storage->nbytes())) {
    return Certainty::kUnknown;
  }
  const uint64_t offset = address - reinterpret_cast<uint64_t>(storage->data());
  std::memcpy(bytes.data(), entry->bytes->data() + offset, bytes.size());
  return table.CertaintyOf(*entry);
}

void StoreBytes(uint64_t address, uint64_t size, const char* bytes, Certainty certainty) {
  Table& table = TheTable();
  const std::lock_guard lock(table.mutex);
  const auto [entry, storage] = table.Find(address, size);
  if (entry == nullptr) return;
  if (certainty == Certainty::kUnknown || !table.Grow(*entry, storage->nbytes())) {
    return table.Erase(storage.get());
  }
  entry->certainty = std::max(entry->certainty, certainty);
  const uint64_t offset = address - reinterpret_cast<uint64_t>(storage->data());
  std::memcpy(entry->bytes->data() + offset, bytes, size);
}

}  // namespace glassheap::sim
