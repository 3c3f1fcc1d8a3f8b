// NCCL's transfers, between the processes of one machine. Small broadcasts and gathers carry real
// bytes, because DDP checks what they deliver, and a small all-reduce waits for every rank, because
// a barrier is one. Bytes and 64-bit integers are carried at larger sizes and from rank to rank
// too, because collectives of Python objects are made of those. Nothing is reduced.
#include <array>
#include <functional>
#include <vector>

#include "allocator/base/sizes.h"
#include "tools/sim/libraries/nccl.h"
#include "tools/sim/libraries/stand_in.h"
#include "tools/sim/machine/pointers.h"
#include "tools/sim/machine/value_library.h"

namespace glassheap::sim {
namespace {

constexpr size_t kLargestCarried = 64 * kKiB;  // Of any type.

struct Buffer {
  const void* address = nullptr;
  size_t count = 0;
  int type = 0;  // A ncclDataType_t.

  size_t size() const {
    constexpr std::array<size_t, 12> kSizes = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    return count * kSizes[type % kSizes.size()];
  }
  bool MayHoldObjects() const {
    constexpr int kUint8 = 1;
    constexpr int kInt64 = 4;
    return (type == kUint8 || type == kInt64) && size() <= 16 * kMiB;
  }
  // The buffer of the same size that lies `index` places on.
  Buffer At(int index) const {
    return {static_cast<const char*>(address) + index * size(), count, type};
  }
};

bool CanCarry(const Communicator& communicator, CUstream stream) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  cuStreamIsCapturing(stream, &capture);
  return communicator.exchange != nullptr && capture == CU_STREAM_CAPTURE_STATUS_NONE;
}

// Queues a kernel on the stream and moves no bytes, so the result is unknown.
int TransferNothing(Buffer result, const Communicator& communicator, CUstream stream) {
  if (const ValueLibrary* values = StartedValues(); values && result.address != nullptr) {
    values->store(AsInteger(result.address), result.size(), nullptr, Certainty::kUnknown);
  }
  const int before = CurrentContext();
  SetCurrentContext(communicator.device);
  const int status = Compute(stream, kNcclCudaFailed);
  SetCurrentContext(before);
  return status;
}

// A message is the buffer's bytes, and then one for their certainty. Nothing on failure.
std::optional<std::vector<char>> Pack(Buffer from, CUstream stream) {
  std::vector<char> message(from.size() + 1);
  if (from.address == nullptr) return message;
  const uint64_t address = AsInteger(from.address);
  if (Forward(cuMemcpyDtoHAsync, message.data(), address, from.size(), stream) != cudaSuccess) {
    return std::nullopt;
  }
  const ValueLibrary* values = StartedValues();
  message.back() = static_cast<char>(
      values ? values->load(address, std::span(message).first(from.size())) : Certainty::kUnknown);
  return message;
}

int Unpack(const char* message, Buffer to, CUstream stream, Certainty at_best) {
  if (const ValueLibrary* values = StartedValues()) {
    values->store(AsInteger(to.address), to.size(), message,
                  std::max(at_best, static_cast<Certainty>(message[to.size()])));
  }
  return Forward(cuMemcpyHtoDAsync, AsInteger(to.address), message, to.size(), stream) ==
                 cudaSuccess
             ? 0
             : kNcclCudaFailed;
}

struct Delivery {
  int first = 0;  // The ranks whose messages arrive.
  int count = 1;
  Certainty at_best = Certainty::kComputed;
};

int Collect(Buffer from, void* to, Delivery delivery, Communicator* communicator, CUstream stream) {
  if (!CanCarry(*communicator, stream) ||
      (from.size() > kLargestCarried && !from.MayHoldObjects())) {
    return TransferNothing({to, from.count * delivery.count, from.type}, *communicator, stream);
  }
  const std::optional<std::vector<char>> message = Pack(from, stream);
  if (!message) return kNcclCudaFailed;
  const auto all = communicator->exchange->AllGather(*message);
  if (!all) return kNcclRemoteFailed;
  for (int index = 0; index < delivery.count; ++index) {
    const char* arrived = all->data() + (delivery.first + index) * message->size();
    const Buffer part = Buffer{to, from.count, from.type}.At(index);
    if (const int error = Unpack(arrived, part, stream, delivery.at_best)) return error;
  }
  return 0;
}

std::string MessageName(const Communicator& communicator, int from, int to, uint64_t number) {
  return absl::StrCat(communicator.name, "-", from, "-to-", to, "-", number);
}

int Receive(Buffer to, int peer, Communicator* communicator, CUstream stream) {
  const std::string name =
      MessageName(*communicator, peer, communicator->rank, communicator->received[peer]++);
  const std::optional<std::vector<char>> message = communicator->exchange->Receive(name, peer);
  if (!message || message->size() != to.size() + 1)
    return TransferNothing(to, *communicator, stream);
  return Unpack(message->data(), to, stream, Certainty::kComputed);
}

// A group's receives wait for its end, since the peer may be waiting for a later send of the group.
struct Group {
  int depth = 0;
  std::vector<std::function<int()>> receives;
};
thread_local Group group;

}  // namespace

// The same collective with one more argument, a configuration.
#define GLASSHEAP_CONFIGURED(name) [[gnu::alias(#name)]] decltype(name) name##Config

extern "C" {

int ncclGroupStart() {
  ++group.depth;
  return 0;
}

int ncclGroupEnd() {
  if (--group.depth > 0) return 0;
  int status = 0;
  for (const auto& receive : std::exchange(group, {}).receives)
    status = std::max(status, receive());
  return status;
}

int ncclSend(const void* from, size_t count, int type, int peer, Communicator* communicator,
             CUstream stream) {
  const Buffer buffer = {from, count, type};
  if (!buffer.MayHoldObjects() || !CanCarry(*communicator, stream)) {
    return TransferNothing({}, *communicator, stream);
  }
  const std::optional<std::vector<char>> message = Pack(buffer, stream);
  if (!message) return kNcclCudaFailed;
  const uint64_t number = communicator->sent[peer]++;
  return RankExchange::Send(MessageName(*communicator, communicator->rank, peer, number), *message)
             ? 0
             : kNcclSystemFailed;
}

int ncclRecv(void* to, size_t count, int type, int peer, Communicator* communicator,
             CUstream stream) {
  const Buffer buffer = {to, count, type};
  if (!buffer.MayHoldObjects() || !CanCarry(*communicator, stream)) {
    return TransferNothing(buffer, *communicator, stream);
  }
  if (group.depth == 0) return Receive(buffer, peer, communicator, stream);
  group.receives.emplace_back([=] { return Receive(buffer, peer, communicator, stream); });
  return 0;
}

int ncclBroadcast(const void* from, void* to, size_t count, int type, int root,
                  Communicator* communicator, CUstream stream) {
  return Collect({root == communicator->rank ? from : nullptr, count, type}, to, {root},
                 communicator, stream);
}

int ncclBcast(void* buffer, size_t count, int type, int root, Communicator* communicator,
              CUstream stream) {
  return ncclBroadcast(buffer, buffer, count, type, root, communicator, stream);
}

int ncclAllGather(const void* from, void* to, size_t count, int type, Communicator* communicator,
                  CUstream stream) {
  return Collect({from, count, type}, to, {0, communicator->ranks}, communicator, stream);
}

int ncclGather(const void* from, void* to, size_t count, int type, int root,
               Communicator* communicator, CUstream stream) {
  const int arriving = root == communicator->rank ? communicator->ranks : 0;
  return Collect({from, count, type}, to, {0, arriving}, communicator, stream);
}

// Each rank's own values stand in for the result.
int ncclAllReduce(const void* from, void* to, size_t count, int type, int /*operation*/,
                  Communicator* communicator, CUstream stream) {
  const Certainty at_best = communicator->ranks > 1 ? Certainty::kStandIn : Certainty::kComputed;
  return Collect({from, count, type}, to, {communicator->rank, 1, at_best}, communicator, stream);
}

int ncclReduce(const void* /*from*/, void* to, size_t count, int type, int /*operation*/,
               int /*root*/, Communicator* communicator, CUstream stream) {
  return TransferNothing({to, count, type}, *communicator, stream);
}

int ncclReduceScatter(const void* /*from*/, void* to, size_t count, int type, int /*operation*/,
                      Communicator* communicator, CUstream stream) {
  return TransferNothing({to, count, type}, *communicator, stream);
}

// Expert parallelism tells each rank in this way how many tokens it will get.
int ncclAlltoAll(const void* from, void* to, size_t count, int type, Communicator* communicator,
                 CUstream stream) {
  int status = 0;
  for (int peer = 0; peer < communicator->ranks; ++peer) {
    const void* part = Buffer{from, count, type}.At(peer).address;
    status = std::max(status, ncclSend(part, count, type, peer, communicator, stream));
  }
  for (int peer = 0; peer < communicator->ranks; ++peer) {
    void* part = static_cast<char*>(to) + peer * Buffer{to, count, type}.size();
    status = std::max(status, ncclRecv(part, count, type, peer, communicator, stream));
  }
  return status;
}

GLASSHEAP_CONFIGURED(ncclAllGather);
GLASSHEAP_CONFIGURED(ncclAllReduce);
GLASSHEAP_CONFIGURED(ncclAlltoAll);
GLASSHEAP_CONFIGURED(ncclBroadcast);
GLASSHEAP_CONFIGURED(ncclGather);
GLASSHEAP_CONFIGURED(ncclReduce);
GLASSHEAP_CONFIGURED(ncclReduceScatter);

}  // extern "C"

}  // namespace glassheap::sim
