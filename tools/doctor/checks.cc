// The checks of kernels, aliases, capture and peers, and how any check ends in a verdict.
#include "tools/doctor/checks.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "tools/doctor/cuda_calls.h"
#include "tools/doctor/gpu.h"
#include "tools/doctor/heap.h"

namespace glassheap::doctor {
namespace {

// No multiple of a page, and likely to lie on pages of more than one size.
constexpr uint64_t kSize = 75 * kMiB;

Buffer MapAnywhere(PageHandle page, uint64_t size) {
  const Address address = Must(TheDriver().ReserveAddresses(0, size, 0));
  Must(TheDriver().Map(0, address, size, page));
  Must(TheDriver().GrantAccess(0, address, size, std::array{0}));
  return {address, size};
}

// Nothing waits between the kernels: only their stream orders them, as after a page has moved.
void CheckAliasesOfOnePage(const Gpu& gpu, uint64_t size) {
  Heap heap(Backing::kSegments);
  CUstream stream = gpu.NewStream();
  const std::array copies = {heap.Allocate(stream, size), heap.Allocate(stream, size),
                             heap.Allocate(stream, size)};
  const PageHandle page = Must(TheDriver().CreatePage(0, size));
  const Buffer first = MapAnywhere(page, size);
  gpu.KeepBusy(stream);
  gpu.Fill(stream, first, 0);
  const Buffer second = MapAnywhere(page, size);
  // Each address has been read before the other is written, so a stale cache would show.
  gpu.Copy(stream, copies[0], second);
  gpu.Fill(stream, first, 1);
  gpu.Copy(stream, copies[1], second);
  gpu.Copy(stream, copies[2], first);
  gpu.Fill(stream, second, 2);
  gpu.Copy(stream, copies[2], first);
  for (uint32_t i = 0; i < copies.size(); ++i) {
    gpu.Expect(copies[i], i, absl::StrCat("a page of ", FormatSize(size), " at its other address"));
  }
}

// The first device that can reach device 0 directly, or 0 if none can.
int FindPeer(int devices) {
  for (int device = 1; device < devices; ++device) {
    int reaches = 0;
    CU(cuDeviceCanAccessPeer, &reaches, device, 0);
    if (reaches != 0) return device;
  }
  return 0;
}

}  // namespace

std::string CheckKernels(CheckRun& /*run*/) {
  const Gpu gpu;
  Heap heap(Backing::kSegments);
  CUstream stream = gpu.NewStream();
  const Buffer original = heap.Allocate(stream, kSize);
  const Buffer copy = heap.Allocate(stream, kSize);
  gpu.Fill(stream, original, 0);
  gpu.Copy(stream, copy, original);
  gpu.Expect(copy, 0, "plain memory");
  if (gpu.WrongValues(copy, 1) == 0) throw Failure("a kernel took wrong values for right ones");
  return "Kernels write, copy and read plain memory";
}

std::string CheckAliases(CheckRun& /*run*/) {
  const Gpu gpu;
  const uint64_t unit = Must(TheDriver().PageGranularity(0));
  // The first fits in the device's caches, and the second does not.
  for (const uint64_t size : {unit, RoundUp(128 * kMiB, unit)}) CheckAliasesOfOnePage(gpu, size);
  return "What a kernel writes at one address of a page, the next kernel reads at another";
}

std::string CheckCapture(CheckRun& run) {
  const Gpu gpu;
  Heap heap(run.backing);
  CUstream stream = gpu.NewStream();
  CUstream other = gpu.NewStream();
  const Buffer input = heap.Allocate(stream, kSize);

  // The global mode is the strictest, and PyTorch's default.
  heap.BeginCaptureScope(stream);
  CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  const Buffer scratch = heap.Allocate(stream, kSize);  // From the graph's pool.
  gpu.Copy(stream, scratch, input);
  const Buffer output = heap.Allocate(other, kSize);  // New memory of the default pool.
  gpu.Copy(stream, output, scratch);
  CUgraph graph = nullptr;
  CU(cuStreamEndCapture, stream, &graph);
  heap.EndCaptureScope();

  CUgraphExec launchable = nullptr;
  CU(cuGraphInstantiateWithFlags, &launchable, graph, 0);
  for (const uint32_t number : {0, 1}) {
    gpu.Fill(stream, input, number);
    CU(cuGraphLaunch, launchable, stream);
    gpu.Expect(output, number, "the output of a graph");
  }
  return "The heap grows during a graph capture, and the graph replays correctly";
}

std::string CheckPeers(CheckRun& run) {
  const int devices = Must(TheDriver().DeviceCount());
  if (devices < 2) throw CannotJudge("there is only one GPU");
  const int peer = FindPeer(devices);
  const Gpu own;
  const Gpu other(peer != 0 ? peer : 1);
  Heap heap(run.backing);
  CUstream own_stream = own.NewStream();
  CUstream other_stream = other.NewStream();
  const Buffer older = heap.Allocate(own_stream, kSize);
  const Buffer copy = heap.Allocate(other_stream, kSize, other.device());
  run.measurements.push_back({absl::StrCat("GPU ", other.device()), "peer_access", peer != 0});

  own.Fill(own_stream, older, 0);
  CU(cuMemcpyPeerAsync, copy.address, other.context(), older.address, own.context(), kSize,
     own_stream);
  own.Synchronize();
  other.Expect(copy, 0, "a copy between two GPUs");
  if (peer == 0) return "Copies to GPU 1 are right. No GPU has peer access to GPU 0";

  heap.AddPeer(peer);
  for (const Buffer buffer : {older, heap.Allocate(own_stream, kSize)}) {
    own.Fill(own_stream, buffer, 1);
    own.Synchronize();
    other.Copy(other_stream, copy, buffer);
    other.Fill(other_stream, buffer, 2);
    other.Expect(copy, 1, "what a peer read");
    own.Expect(buffer, 2, "what a peer wrote");
  }
  return absl::StrCat("Kernels on GPU ", peer, " read and write old and new memory of GPU 0");
}

Outcome Judge(absl::FunctionRef<std::string(CheckRun&)> check, Backing backing) {
  CheckRun run = {backing};
  try {
    try {
      std::string shown = check(run);
      if (IsSimulated()) RequireNoViolations();
      return {Verdict::kPassed, std::move(shown), std::move(run.measurements)};
    } catch (const Failure& failure) {
      // If another program has filled the device meanwhile, Gpu() throws CannotJudge.
      if (failure.out_of_memory()) Gpu();
      throw;
    }
  } catch (const CannotJudge& reason) {
    return {Verdict::kNotJudged, reason.what(), std::move(run.measurements)};
  } catch (const std::exception& error) {
    return {Verdict::kFailed, error.what(), std::move(run.measurements)};
  }
}

}  // namespace glassheap::doctor
