// NCCL's communicators. No buffer is allocated.
#include "tools/sim/libraries/nccl.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tools/sim/libraries/stand_in.h"
#include "tools/sim/machine/value_library.h"

namespace glassheap::sim {

struct UniqueId {
  char name[128];
};

namespace {

int Open(Communicator** result, const std::string& name, int rank, int ranks) {
  auto exchange = RankExchange::Join(name, rank, ranks);
  if (exchange == nullptr) return kNcclSystemFailed;
  *result = new Communicator{rank, ranks, CurrentContext(), name, 0, std::move(exchange)};
  return 0;
}

}  // namespace

// NVIDIA's own function would crash on a simulated communicator.
#define GLASSHEAP_REFUSES(name) \
  int name() { return kNcclInvalidUsage; }

extern "C" {

// PyTorch asks this as it makes a process group. Collectives of Python objects work out their
// sizes on the device, and may make the tensors for that before there is any communicator.
int ncclGetVersion(int* version) {
  StartValues();
  void* library = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD);
  void* original = dlsym(library != nullptr ? library : RTLD_NEXT, "ncclGetVersion");
  if (original == nullptr) return kNcclSystemFailed;
  return reinterpret_cast<decltype(&ncclGetVersion)>(original)(version);
}

int ncclGetUniqueId(UniqueId* id) {
  *id = {};
  absl::StrCat("/glassheap-sim-", getpid(), "-",
               std::chrono::steady_clock::now().time_since_epoch().count())
      .copy(id->name, sizeof(id->name) - 1);
  return 0;
}

int ncclCommInitRank(Communicator** result, int ranks, UniqueId id, int rank) {
  return Open(result, {id.name, strnlen(id.name, sizeof(id.name))}, rank, ranks);
}

int ncclCommInitRankConfig(Communicator** result, int ranks, UniqueId id, int rank) {
  return ncclCommInitRank(result, ranks, id, rank);
}

int ncclCommInitRankScalable(Communicator** result, int ranks, int rank, int /*count*/,
                             const UniqueId* ids) {
  return ncclCommInitRank(result, ranks, ids[0], rank);
}

int ncclCommInitAll(Communicator** results, int ranks, const int* devices) {
  for (int rank = 0; rank < ranks; ++rank) {
    results[rank] = new Communicator{rank, ranks, devices != nullptr ? devices[rank] : rank};
  }
  return 0;
}

int ncclCommSplit(Communicator* parent, int color, int key, Communicator** result) {
  using SplitRequest = std::array<int, 3>;  // Sorts by color, then key, then rank.
  const SplitRequest own{color, key, parent->rank};
  if (parent->exchange == nullptr) return kNcclSystemFailed;
  const auto all = parent->exchange->AllGather({reinterpret_cast<const char*>(&own), sizeof(own)});
  if (!all) return kNcclRemoteFailed;
  std::vector<SplitRequest> requests(parent->ranks);
  std::memcpy(requests.data(), all->data(), all->size());
  std::erase_if(requests, [&](const SplitRequest& request) { return request[0] != color; });
  const std::string name = absl::StrCat(parent->name, "-", ++parent->splits, "-", color);
  *result = nullptr;
  if (color < 0) return 0;
  const auto rank =
      std::ranges::count_if(requests, [&](const SplitRequest& request) { return request < own; });
  return Open(result, name, static_cast<int>(rank), static_cast<int>(requests.size()));
}

int ncclCommDestroy(Communicator* communicator) {
  delete communicator;
  return 0;
}

// Another thread may still be inside a collective, so the communicator is left as it is.
GLASSHEAP_SUCCEEDS(ncclCommAbort);
GLASSHEAP_SUCCEEDS(ncclCommRevoke);
GLASSHEAP_SUCCEEDS(ncclCommSuspend);
GLASSHEAP_SUCCEEDS(ncclCommResume);
GLASSHEAP_SUCCEEDS(ncclCommFinalize);
GLASSHEAP_SUCCEEDS(ncclCommDeregister);
GLASSHEAP_SUCCEEDS(ncclCommWindowDeregister);
GLASSHEAP_SUCCEEDS(ncclRedOpDestroy);
GLASSHEAP_GIVES(ncclCommGetAsyncError, 1, int, 0);
GLASSHEAP_GIVES(ncclCommMemStats, 2, uint64_t, 0);
GLASSHEAP_GIVES(ncclRedOpCreatePreMulSum, 0, int, 0);

int ncclCommCount(const Communicator* communicator, int* ranks) {
  *ranks = communicator->ranks;
  return 0;
}

int ncclCommUserRank(const Communicator* communicator, int* rank) {
  *rank = communicator->rank;
  return 0;
}

int ncclCommRegister(GLASSHEAP_SKIP_3 void** handle) { return GiveToken(handle); }
int ncclCommWindowRegister(GLASSHEAP_SKIP_3 void** handle) { return GiveToken(handle); }

int ncclMemAlloc(void** pointer, size_t size) {
  return cudaMalloc(pointer, size) == cudaSuccess ? 0 : kNcclCudaFailed;
}

int ncclMemFree(void* pointer) { return cudaFree(pointer) == cudaSuccess ? 0 : kNcclCudaFailed; }

GLASSHEAP_REFUSES(ncclCommGetUniqueId);
GLASSHEAP_REFUSES(ncclCommGrow);
GLASSHEAP_REFUSES(ncclCommShrink);
GLASSHEAP_REFUSES(ncclDevCommCreate);
GLASSHEAP_REFUSES(ncclDevCommDestroy);
GLASSHEAP_REFUSES(ncclGetLsaMultimemDevicePointer);
GLASSHEAP_REFUSES(ncclGetMultimemDeviceLeInfo);
GLASSHEAP_REFUSES(ncclGetPeerDeviceLeInfo);
GLASSHEAP_REFUSES(ncclGetPeerDevicePointer);
GLASSHEAP_REFUSES(ncclGroupSimulateEnd);
GLASSHEAP_REFUSES(ncclPutSignal);
GLASSHEAP_REFUSES(ncclSignal);
GLASSHEAP_REFUSES(ncclWaitSignal);
GLASSHEAP_REFUSES(ncclWinGetUserPtr);

}  // extern "C"

}  // namespace glassheap::sim
