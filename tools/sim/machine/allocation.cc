#include "tools/sim/machine/allocation.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace glassheap::sim {
namespace {

// Skips zeros, so that the copy is as sparse as the original.
void CopySparsely(char* to, const char* from, uint64_t size) {
  constexpr uint64_t kChunk = 4096;
  static constexpr char kZeros[kChunk] = {};
  for (uint64_t offset = 0; offset < size; offset += kChunk) {
    const uint64_t length = std::min(kChunk, size - offset);
    if (std::memcmp(from + offset, kZeros, length) != 0) {
      std::memcpy(to + offset, from + offset, length);
    }
  }
}

}  // namespace

Allocation::Allocation(uint64_t id, int device, uint64_t size, DeviceMemory* payer)
    : id(id), device(device), size(size), payer_(payer) {
  if (payer_ == nullptr) return;
  payer_->used += size;
  payer_->peak = std::max(payer_->peak, payer_->used);
}

Allocation::~Allocation() {
  if (payer_ != nullptr) payer_->used -= size;
  if (bytes_ != nullptr) munmap(bytes_, size);
}

bool Allocation::ReadLabel(int descriptor, Label& label) {
  struct stat file {};
  constexpr off_t kSize = sizeof(Label);
  return fstat(descriptor, &file) == 0 && file.st_size > kSize &&
         pread(descriptor, &label, kSize, file.st_size - kSize) == kSize &&
         label.magic == Label::kMagic && label.size == static_cast<uint64_t>(file.st_size - kSize);
}

bool Allocation::Attach(int descriptor) {
  void* shared = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (shared == MAP_FAILED) return false;
  if (bytes_ != nullptr) {
    CopySparsely(static_cast<char*>(shared), bytes_, size);
    munmap(bytes_, size);
  }
  bytes_ = static_cast<char*>(shared);
  shared_ = true;
  return true;
}

int Allocation::Share() {
  if (shared_) return file_.number();
  Descriptor file(memfd_create("glassheap-sim", MFD_CLOEXEC));
  if (!file.is_open()) return -1;
  const Label label{.process = getpid(), .id = id, .size = size, .device = device};
  if (pwrite(file.number(), &label, sizeof(label), static_cast<off_t>(size)) == sizeof(label) &&
      Attach(file.number())) {
    file_ = std::move(file);
  }
  return file_.number();
}

char* Allocation::MakeBytes() {
  if (bytes_ == nullptr) {
    void* fresh = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (fresh == MAP_FAILED) return nullptr;
    // A huge page would make a one-byte write cost 2 MiB.
    madvise(fresh, size, MADV_NOHUGEPAGE);
    bytes_ = static_cast<char*>(fresh);
  }
  return bytes_;
}

void Allocation::ForgetBytes() {
  if (bytes_ == nullptr || shared_) return;
  munmap(bytes_, size);
  bytes_ = nullptr;
}

}  // namespace glassheap::sim
