// The checks of the settings `spill` and `check`.
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tools/doctor/checks.h"
#include "tools/doctor/gpu.h"
#include "tools/doctor/heap.h"

namespace glassheap::doctor {
namespace {

constexpr uint64_t kSize = 32 * kMiB;

void ExpectDamage(Heap& heap, Corruption::Kind kind, uint64_t offset, std::string_view what) {
  const std::vector<Corruption> found = heap.Verify();
  if (found.size() == 1 && found.front().kind == kind && found.front().offset == offset) return;
  throw Failure(
      absl::StrCat("a kernel's write ", what, found.empty() ? " was missed" : " was misread"));
}

}  // namespace

std::string CheckSpill(CheckRun& run) {
  const Gpu gpu;
  Heap heap({.backing = run.backing, .spill = 2 * kSize});
  CUstream stream = gpu.NewStream();
  const Buffer on_device = heap.Allocate(stream, kSize);
  heap.CapAtReserved();
  const Buffer on_host = heap.Allocate(stream, 2 * kSize);
  if (heap.Spilled() != on_host.size) throw Failure("a request that had no room was not spilled");
  const Buffer lower = {on_host.address, kSize};
  const Buffer upper = {on_host.address + kSize, kSize};
  gpu.Fill(stream, lower, 0);
  gpu.Copy(stream, on_device, lower);
  gpu.Copy(stream, upper, on_device);
  gpu.Expect(upper, 0, "spilled memory");
  // It goes back to the host while a kernel has still to read it.
  gpu.KeepBusy(stream);
  gpu.Fill(stream, lower, 1);
  gpu.Copy(stream, on_device, lower);
  heap.Free(on_host);
  heap.EmptyCache();
  gpu.Expect(on_device, 1, "spilled memory that was freed while in use");
  return "Kernels write and read spilled memory, which goes back only behind them";
}

std::string CheckGuards(CheckRun& run) {
  const Gpu gpu;
  Heap heap({.backing = run.backing, .check = true});
  CUstream stream = gpu.NewStream();
  const Buffer kept = heap.Allocate(stream, kSize);
  const Buffer freed = heap.Allocate(stream, kSize);
  gpu.KeepBusy(stream);
  gpu.Fill(stream, freed, 0);
  gpu.Copy(stream, kept, freed);
  heap.Free(freed);
  gpu.Expect(kept, 0, "memory that was freed while in use");
  if (!heap.Verify().empty()) throw Failure("correct kernels were reported as corruption");
  constexpr uint64_t kStray = 256;
  gpu.Fill(stream, {kept.address + kSize, kStray}, 0);
  ExpectDamage(heap, Corruption::Kind::kPastEnd, kSize, "past the end of a block");
  gpu.Fill(stream, {freed.address + kMiB, kStray}, 0);
  ExpectDamage(heap, Corruption::Kind::kAfterFree, kMiB, "into a freed block");
  return "A kernel's writes past the end of a block and after its free are found, and no others";
}

}  // namespace glassheap::doctor
