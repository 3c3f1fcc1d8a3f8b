// cuDNN, but for its graph interface and its recurrent networks.
#include "tools/sim/libraries/cudnn.h"

#include <cstddef>

namespace glassheap::sim {

#define GLASSHEAP_DESCRIPTOR(name)                     \
  GLASSHEAP_GIVES_TOKEN(cudnnCreate##name##Descriptor) \
  GLASSHEAP_SUCCEEDS(cudnnDestroy##name##Descriptor)

extern "C" {

GLASSHEAP_HANDLE(cudnnCreate, cudnnDestroy, cudnnSetStream, cudnnGetStream);

int cudnnCreateTensorDescriptor(TensorDescriptor** descriptor) {
  *descriptor = new TensorDescriptor;
  return 0;
}

int cudnnDestroyTensorDescriptor(TensorDescriptor* descriptor) {
  delete descriptor;
  return 0;
}

int cudnnSetTensorNdDescriptor(TensorDescriptor* descriptor, int type, int rank, const int* sizes) {
  *descriptor = {type, {sizes, sizes + rank}};
  return 0;
}

int cudnnGetTensorNdDescriptor(const TensorDescriptor* descriptor, int room, int* type, int* rank,
                               int* sizes, int* strides) {
  *type = descriptor->type;
  *rank = static_cast<int>(descriptor->sizes.size());
  for (int i = *rank - 1, stride = 1; i >= 0; stride *= descriptor->sizes[i--]) {
    if (i >= room) continue;
    sizes[i] = descriptor->sizes[i];
    strides[i] = stride;
  }
  return 0;
}

GLASSHEAP_DESCRIPTOR(Activation);
GLASSHEAP_DESCRIPTOR(CTCLoss);
GLASSHEAP_DESCRIPTOR(Dropout);
GLASSHEAP_DESCRIPTOR(SpatialTransformer);
GLASSHEAP_SUCCEEDS(cudnnSetActivationDescriptor);
GLASSHEAP_SUCCEEDS(cudnnSetCTCLossDescriptorEx);
GLASSHEAP_SUCCEEDS(cudnnSetCTCLossDescriptor_v9);
GLASSHEAP_SUCCEEDS(cudnnSetDropoutDescriptor);
GLASSHEAP_SUCCEEDS(cudnnRestoreDropoutDescriptor);
GLASSHEAP_SUCCEEDS(cudnnSetSpatialTransformerNdDescriptor);

GLASSHEAP_GIVES_SIZE(cudnnDropoutGetStatesSize, 1, 1 << 20);
GLASSHEAP_GIVES_SIZE(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize, 8, 0);
GLASSHEAP_GIVES_SIZE(cudnnGetBatchNormalizationBackwardExWorkspaceSize, 10, 0);
GLASSHEAP_GIVES_SIZE(cudnnGetBatchNormalizationTrainingExReserveSpaceSize, 5, 0);
GLASSHEAP_GIVES_SIZE(cudnnGetCTCLossWorkspaceSize, 8, 0);
GLASSHEAP_GIVES_SIZE(cudnnGetCTCLossWorkspaceSize_v8, 5, 0);

GLASSHEAP_CUDNN_COMPUTES(cudnnBatchNormalizationForwardTrainingEx);
GLASSHEAP_CUDNN_COMPUTES(cudnnBatchNormalizationForwardInference);
GLASSHEAP_CUDNN_COMPUTES(cudnnBatchNormalizationBackwardEx);
GLASSHEAP_CUDNN_COMPUTES(cudnnCTCLoss);
GLASSHEAP_CUDNN_COMPUTES(cudnnCTCLoss_v8);
GLASSHEAP_CUDNN_COMPUTES(cudnnSpatialTfGridGeneratorForward);
GLASSHEAP_CUDNN_COMPUTES(cudnnSpatialTfGridGeneratorBackward);
GLASSHEAP_CUDNN_COMPUTES(cudnnSpatialTfSamplerForward);
GLASSHEAP_CUDNN_COMPUTES(cudnnSpatialTfSamplerBackward);

}  // extern "C"

}  // namespace glassheap::sim
