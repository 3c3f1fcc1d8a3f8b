// Tensor cores want channels last, in whole groups of 16 bytes. cuDNN gives them that by copying
// each operand that is laid out otherwise into the workspace, the result included. So the
// workspace is the sum of those operands, padded. Where the copies would cost more than the
// arithmetic, cuDNN takes a kernel that reads channels first, and needs next to nothing.
// docs/simulated-device.md names the measurements behind both.
#include "tools/sim/libraries/convolution.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "allocator/base/sizes.h"

namespace glassheap::sim {
namespace {

constexpr int kFloat = 0;
constexpr int kHalf = 2;
constexpr int kBfloat16 = 9;
constexpr int64_t kImageChannels = 4;  // A network's first layer has kernels for up to these.
constexpr int kAda = 89;
constexpr int kBlackwell = 100;

int64_t Positions(const Operand& operand) {
  return std::accumulate(operand.sizes.begin() + 2, operand.sizes.end(), int64_t{1},
                         std::multiplies());
}

bool HasStride(const Convolution& convolution) {
  return std::ranges::any_of(convolution.steps, [](int64_t step) { return step != 1; });
}

// Such a convolution has kernels of its own, for either layout.
bool IsDepthwise(const Convolution& convolution) {
  return convolution.filter.sizes[1] == 1 && convolution.input.sizes[1] > 1;
}

// With one channel or one position both layouts are the same, so any operand may be the one to
// tell.
bool IsChannelsLast(const Convolution& convolution) {
  const auto is_first = [](const Operand& operand) {
    return operand.sizes[1] > 1 && Positions(operand) > 1 && operand.strides[1] != 1;
  };
  return !is_first(convolution.input) && !is_first(convolution.output);
}

uint64_t CopyOf(const Operand& operand, bool is_image, bool channels_last) {
  constexpr int64_t kGroupBytes = 16;
  constexpr int64_t kAlignment = 256;
  const int64_t element = operand.type == kFloat ? 4 : 2;
  const int64_t channels = operand.sizes[1];
  const int64_t group =
      is_image && channels <= kImageChannels ? kImageChannels : kGroupBytes / element;
  const auto padded = static_cast<int64_t>(RoundUp(channels, group));
  if ((channels_last || Positions(operand) == 1) && padded == channels) return 0;
  return RoundUp(operand.sizes[0] * padded * Positions(operand) * element, kAlignment);
}

// The limits were measured on forward passes of images in 16 bits. Anything else is taken to copy,
// which errs towards too much, except that a plain matrix product needs no copies.
bool ReadsChannelsFirst(const Convolution& convolution, int capability) {
  const bool measured = convolution.result == Convolution::Result::kOutput &&
                        convolution.input.type != kFloat && convolution.input.sizes.size() == 4;
  const int64_t window = Positions(convolution.filter);
  const int64_t outputs = convolution.output.sizes[1];
  if (measured && convolution.input.sizes[1] <= kImageChannels) {
    return capability == kAda || window < 7 * 7 || convolution.input.sizes[0] < 32;
  }
  if (window > 1 || convolution.result == Convolution::Result::kFilterGradient) return false;
  if (capability >= kBlackwell) return measured && outputs < 128;
  return !HasStride(convolution) || (measured && (capability == kAda || outputs < 512));
}

}  // namespace

bool UsesTensorCores(const Convolution& convolution, int capability) {
  const int type = convolution.input.type;
  return type == kHalf || (capability >= 80 && (type == kFloat || type == kBfloat16));
}

uint64_t TensorCoreWorkspace(const Convolution& convolution, int capability) {
  if (IsDepthwise(convolution) || ReadsChannelsFirst(convolution, capability)) return 0;
  const bool channels_last = IsChannelsLast(convolution);
  return CopyOf(convolution.input, /*is_image=*/true, channels_last) +
         CopyOf(convolution.filter, /*is_image=*/true, channels_last) +
         CopyOf(convolution.output, /*is_image=*/false, channels_last);
}

bool MayUseTransforms(const Convolution& convolution) {
  return !IsDepthwise(convolution) && Positions(convolution.filter) > 1 && !HasStride(convolution);
}

}  // namespace glassheap::sim
