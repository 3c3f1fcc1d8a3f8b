// Copies and memsets, which the driver offers in many spellings.
#include <cuda.h>

#include <cstring>
#include <utility>

#include "absl/strings/str_format.h"
#include "tools/sim/driver/call.h"
#include "tools/sim/machine/bytes.h"
#include "tools/sim/machine/referee.h"
#include "tools/sim/machine/value_library.h"

namespace glassheap::sim {
namespace {

struct Transfer {
  uint64_t to = 0;
  uint64_t from = 0;
  uint64_t size = 0;
  CUstream stream = nullptr;
  bool synchronous = false;
  bool peer = false;  // The cuMemcpyPeer form, which needs no peer access.
};

// The range, if it is a device's.
std::span<const Range> OnDevice(const Range& range) {
  return {&range, AddressSpace::Contains(range.address) ? 1U : 0U};
}

CUresult CheckReach(Machine& machine, int device, const Range& range, Reach reach, bool writes) {
  if (range.address == 0) return CUDA_ERROR_INVALID_VALUE;
  if (OnDevice(range).empty()) return CUDA_SUCCESS;
  bool granted = true;
  const bool mapped = machine.memory.ForEachPiece(range, [&](const Piece& piece) {
    granted &= MayReach(machine, piece.mapping, device, reach, writes);
  });
  if (mapped && granted) return CUDA_SUCCESS;
  return machine.Flag(ViolationKind::kBadAccess,
                      absl::StrFormat("a copy or memset at %#x on device %d: %s", range.address,
                                      device, mapped ? "no access" : "not mapped"));
}

// A one-byte read after a kernel that checks something, such as all(), finds that the check passed.
void AnswerCheck(const Machine& machine, const Transfer& transfer) {
  if (machine.guesses.reads_true && transfer.size == 1 && !machine.options.real_bytes) {
    *AsPointer<bool*>(transfer.to) = true;
  }
}

CUresult SubmitCopy(Machine& machine, StreamState& stream, const Transfer& transfer) {
  const Range from{transfer.from, transfer.size};
  const Range to{transfer.to, transfer.size};
  const bool from_device = !OnDevice(from).empty();
  const bool to_device = !OnDevice(to).empty();
  const Reach reach =
      from_device && to_device && !transfer.peer ? Reach::kDeviceCopy : Reach::kStagedCopy;
  if (const CUresult error = CheckReach(machine, stream.device, from, reach, false)) return error;
  if (const CUresult error = CheckReach(machine, stream.device, to, reach, true)) return error;
  const auto effect = [transfer, from_device, to_device](Machine& machine) {
    CopyBytes(machine, transfer.to, transfer.from, transfer.size);
    if (from_device && !to_device) AnswerCheck(machine, transfer);
    if (!from_device) machine.guesses.reads_true = false;
  };
  return Submit(machine, stream, {OnDevice(from), OnDevice(to), reach, effect});
}

CUresult Fill(const char* function, Range range, uint32_t pattern, CUstream handle) {
  return ServeOnStream(function, kNeedsContext, handle, [&](Machine& machine, StreamState& stream) {
    if (range.size == 0) return CUDA_SUCCESS;
    ++this_thread.launches;
    if (const CUresult error =
            CheckReach(machine, stream.device, range, Reach::kStagedCopy, true)) {
      return error;
    }
    const auto effect = [range, pattern](Machine& machine) { FillBytes(machine, range, pattern); };
    return Submit(machine, stream, {{}, OnDevice(range), Reach::kStagedCopy, effect});
  });
}

constexpr uint32_t kEachByte = 0x01010101;

CUresult Copy(const char* function, const Transfer& transfer) {
  // A "synchronous" copy between devices' memory does not make the host wait.
  const bool waits = transfer.synchronous && !(AddressSpace::Contains(transfer.from) &&
                                               AddressSpace::Contains(transfer.to));
  const bool reads = AddressSpace::Contains(transfer.from) && !AddressSpace::Contains(transfer.to);
  bool uncomputed = false;
  bool is_count = false;
  const CUresult result =
      ServeOnStream(function, kNeedsContext | (waits ? kUnsafeInCapture : 0), transfer.stream,
                    [&](Machine& machine, StreamState& stream) {
                      if (transfer.size == 0) return CUDA_SUCCESS;
                      if (const CUresult error = SubmitCopy(machine, stream, transfer))
                        return error;
                      if (reads && stream.capture == nullptr) {
                        is_count = std::exchange(machine.guesses.reads_count, false);
                        uncomputed = is_count || !IsRemembered(machine, transfer.from);
                      }
                      return waits ? AwaitStream(machine, stream, /*wait=*/true) : CUDA_SUCCESS;
                    });
  if (AddressSpace::Contains(transfer.to)) ++this_thread.launches;
  if (result != CUDA_SUCCESS || !reads) return result;
  if (this_thread.answering && transfer.size <= this_thread.answer.size()) {
    std::memcpy(AsPointer(transfer.to), this_thread.answer.data(), transfer.size);
  } else if (uncomputed) {
    NoteUncomputedRead(transfer.size, is_count, *AsPointer<char*>(transfer.to) != 0);
  }
  return result;
}

}  // namespace

extern "C" {

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return Copy(__func__, {to, from, size, nullptr, /*synchronous=*/true});
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return Copy(__func__, {to, AsInteger(from), size, nullptr, /*synchronous=*/true});
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return Copy(__func__, {AsInteger(to), from, size, nullptr, /*synchronous=*/true});
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return Copy(__func__, {to, from, size, nullptr, /*synchronous=*/true});
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(__func__, {to, from, size, stream});
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return Copy(__func__, {to, AsInteger(from), size, stream});
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(__func__, {AsInteger(to), from, size, stream});
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(__func__, {to, from, size, stream});
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext /*to_context*/, CUdeviceptr from,
                           CUcontext /*from_context*/, size_t size, CUstream stream) {
  return Copy(__func__, {to, from, size, stream, /*synchronous=*/false, /*peer=*/true});
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t count) {
  return Fill(__func__, {address, count}, value * kEachByte, nullptr);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t count, CUstream stream) {
  return Fill(__func__, {address, count}, value * kEachByte, stream);
}

CUresult cuMemsetD32(CUdeviceptr address, unsigned value, size_t count) {
  return Fill(__func__, {address, count * 4}, value, nullptr);
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, size_t count, CUstream stream) {
  return Fill(__func__, {address, count * 4}, value, stream);
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned /*flags*/) {
  return Fill(__func__, {address, 4}, value, stream);
}

}  // extern "C"

}  // namespace glassheap::sim
