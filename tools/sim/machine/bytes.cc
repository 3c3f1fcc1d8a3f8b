#include "tools/sim/machine/bytes.h"

#include <algorithm>
#include <cstring>

#include "tools/sim/machine/pointers.h"

namespace glassheap::sim {
namespace {

constexpr uint64_t kLargestRemembered = kMiB;
constexpr uint64_t kRememberedInAll = 64 * kMiB;

// Forgets earlier writes if need be. False if a write of this size is not to be stored.
bool MakeRoom(Machine& machine, uint64_t size) {
  if (machine.options.real_bytes) return true;
  if (size > kLargestRemembered || machine.memory.remembered_bytes > kRememberedInAll) {
    ForgetBytes(machine);
  }
  if (size > kLargestRemembered) return false;
  machine.memory.remembered_bytes += size;
  return true;
}

void Remember(Machine& machine, Range range) {
  if (!machine.options.real_bytes) machine.memory.remembered_ranges[range.address] = range.size;
}

char* BytesOf(const Piece& piece) {
  char* bytes = piece.mapping.allocation->bytes();
  return bytes == nullptr ? nullptr : bytes + piece.offset;
}

char* MakeBytes(Machine& machine, const Piece& piece) {
  const auto& allocation = piece.mapping.allocation;
  if (allocation->bytes() == nullptr && allocation->MakeBytes() != nullptr &&
      !machine.options.real_bytes) {
    machine.memory.remembering.push_back(allocation);
  }
  return BytesOf(piece);
}

// A null `from` stands for zeros.
bool Store(Machine& machine, Range to, const char* from) {
  if (!AddressSpace::Contains(to.address)) {
    if (from == nullptr) {
      std::memset(AsPointer(to.address), 0, to.size);
    } else {
      std::memmove(AsPointer(to.address), from, to.size);
    }
    return true;
  }
  return machine.memory.ForEachPiece(to, [&](const Piece& piece) {
    if (from == nullptr) {
      if (char* bytes = BytesOf(piece)) std::memset(bytes, 0, piece.size);
    } else if (char* bytes = MakeBytes(machine, piece)) {
      std::memmove(bytes, from + (piece.address - to.address), piece.size);
    }
  });
}

}  // namespace

bool CopyBytes(Machine& machine, uint64_t to, uint64_t from, uint64_t size) {
  if (AddressSpace::Contains(to) && !MakeRoom(machine, size)) return true;
  if (AddressSpace::Contains(to) &&
      (!AddressSpace::Contains(from) || IsRemembered(machine, from))) {
    Remember(machine, {to, size});
  }
  if (!AddressSpace::Contains(from)) return Store(machine, {to, size}, AsPointer<char*>(from));
  bool stored = true;
  const bool loaded = machine.memory.ForEachPiece({from, size}, [&](const Piece& piece) {
    stored &= Store(machine, {to + (piece.address - from), piece.size}, BytesOf(piece));
  });
  return loaded && stored;
}

bool FillBytes(Machine& machine, Range range, uint32_t pattern) {
  const auto fill = [pattern](char* bytes, uint64_t size) {
    std::memcpy(bytes, &pattern, std::min<uint64_t>(size, sizeof pattern));
    for (uint64_t done = sizeof pattern; done < size; done *= 2) {
      std::memcpy(bytes + done, bytes, std::min(done, size - done));
    }
  };
  if (!AddressSpace::Contains(range.address)) {
    fill(AsPointer<char*>(range.address), range.size);
    return true;
  }
  if (!MakeRoom(machine, range.size)) return true;
  Remember(machine, range);
  if (pattern == 0) return Store(machine, range, nullptr);
  return machine.memory.ForEachPiece(range, [&](const Piece& piece) {
    if (char* bytes = MakeBytes(machine, piece)) fill(bytes, piece.size);
  });
}

bool IsRemembered(const Machine& machine, uint64_t address) {
  return machine.options.real_bytes || Covers(machine.memory.remembered_ranges, address);
}

void ForgetBytes(Machine& machine) {
  if (machine.options.real_bytes) return;
  for (const auto& remembering : machine.memory.remembering) {
    if (const auto allocation = remembering.lock()) allocation->ForgetBytes();
  }
  machine.memory.remembering.clear();
  machine.memory.remembered_ranges.clear();
  machine.memory.remembered_bytes = 0;
}

}  // namespace glassheap::sim
