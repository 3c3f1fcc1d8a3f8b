// The values that are known of small tensors on the device, kept in host memory by storage, so
// that views and writes in place need no care. Safe from any thread.
#ifndef GLASSHEAP_TOOLS_SIM_VALUES_KNOWN_H_
#define GLASSHEAP_TOOLS_SIM_VALUES_KNOWN_H_

#include <ATen/core/TensorBody.h>

#include <cstdint>
#include <span>

#include "tools/sim/values.h"

namespace glassheap::sim {

// Enough for the routing of a large mixture of experts, as one-hot integers.
inline constexpr int64_t kMostIntegers = int64_t{1} << 24;
// Enough for scores, limits and the like, and too few for any layer's work.
inline constexpr int64_t kMostFloats = 1024;

struct Value {
  at::Tensor host;  // Undefined if it is unknown. Do not write to it.
  Certainty certainty = Certainty::kUnknown;
  bool seldom_true = false;  // An unknown mask that marks faults, as isnan() does.
};

// A plain tensor with memory of its own: no subclass, wrapper or sparse tensor.
bool IsOnDevice(const at::Tensor& tensor);
bool IsSmall(const at::Tensor& tensor);

Value Load(const at::Tensor& tensor);
// `host` may be broadcast. A write to part of an unknown storage leaves it unknown.
void Store(const at::Tensor& tensor, const at::Tensor& host, Certainty certainty);
void Forget(const at::Tensor& tensor);

// Nothing has been written to its storage, so that it may be filled part by part.
void MarkEmpty(const at::Tensor& tensor);
void MarkSeldomTrue(const at::Tensor& tensor);
// A kernel that is none of PyTorch's operators has run, and may have written anywhere.
void MarkAllStandIn();

Certainty LoadBytes(uint64_t address, std::span<char> bytes);
void StoreBytes(uint64_t address, uint64_t size, const char* bytes, Certainty certainty);

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_VALUES_KNOWN_H_
