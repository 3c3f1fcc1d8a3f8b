// A LibTorch training loop with a common mistake: it skips a bad batch, but a variable keeps that
// batch's output, and with it the whole graph.
//
// Usage: glassheap_demo [FOLDER]. With a folder, it also writes a dump there at each stage.
#include <ATen/core/Tensor.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/mse_loss.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <cuda_runtime_api.h>
#include <glassheap/glassheap.h>

#include <algorithm>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "printer.h"

namespace {

constexpr int64_t kWidth = 512;
constexpr int kLayers = 16;
constexpr int kBatchWithoutTargets = 3;

at::TensorOptions OnGpu() { return at::TensorOptions(at::kCUDA); }

class Network {
 public:
  Network() {
    for (int layer = 0; layer < kLayers; ++layer) {
      weights_.push_back(at::randn({kWidth, kWidth}, OnGpu()).mul_(0.06).requires_grad_());
    }
  }

  at::Tensor Forward(at::Tensor x) const {
    for (const at::Tensor& weight : weights_) {
      x = at::linear(x, weight).relu();  // The forward's line.
    }
    return x;
  }

  void Update(double rate) {
    const at::NoGradGuard no_grad;
    for (at::Tensor& weight : weights_) {
      weight.sub_(weight.grad(), rate);
      weight.mutable_grad().reset();
    }
  }

 private:
  std::vector<at::Tensor> weights_;
};

// Sized so that this device has room for one graph, but not for two.
int64_t ChooseRows() {
  // cuBLAS takes its workspaces on first use.
  const at::Tensor probe = at::zeros({kWidth, kWidth}, OnGpu()).requires_grad_();
  at::linear(probe, probe).sum().backward();
  size_t free = 0;
  size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  const auto layer_bytes = static_cast<int64_t>(free / (kLayers * 7 / 4));
  return std::max<int64_t>(1, layer_bytes / (kWidth * int64_t{sizeof(float)}));
}

at::Tensor LoadTargets(int batch, int64_t rows) {
  if (batch == kBatchWithoutTargets) throw std::runtime_error("it has no targets");
  return at::zeros({rows, kWidth}, OnGpu());
}

class Trainer {
 public:
  void Train(int batch) {
    output_ = network_.Forward(at::randn({rows_, kWidth}, OnGpu()));
    at::mse_loss(output_, LoadTargets(batch, rows_)).backward();
    network_.Update(0.01);
    std::cout << "batch " << batch << ": trained\n";
  }

  void DropOutput() { output_.reset(); }

 private:
  Network network_;
  const int64_t rows_ = ChooseRows();
  at::Tensor output_;
};

void Demonstrate(const demo::Printer& printer) {
  Trainer trainer;
  printer.Stage("1. Training, until a batch fails after its forward pass");
  int batch = 0;
  try {
    for (;; ++batch) trainer.Train(batch);
  } catch (const std::runtime_error& error) {
    std::cout << "batch " << batch++ << ": skipped, " << error.what() << "\n";
    printer.Stage("2. A variable still holds the output, so its graph is LIVE, not cached");
    printer.ShowReport("skipped");
  }

  printer.Stage("3. empty_cache gives back cached memory only: the graph is still LIVE");
  c10::cuda::CUDACachingAllocator::emptyCache();
  printer.ShowSites("emptied");

  printer.Stage("4. The next forward pass runs out of memory");
  try {
    trainer.Train(batch);
  } catch (const c10::OutOfMemoryError& error) {
    printer.ShowOutOfMemory(error.what_without_backtrace());
  }
  c10::cuda::CUDACachingAllocator::emptyCache();  // Of what the failed pass had taken.

  printer.Stage("5. The variable is dropped: the same bytes are CACHED at the same line");
  trainer.DropOutput();
  printer.ShowSites("dropped");

  printer.Stage("6. Training goes on, at the same batch size");
  for (const int end = batch + 3; batch < end; ++batch) trainer.Train(batch);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    glassheap::Install();
    Demonstrate(demo::Printer(argc > 1 ? argv[1] : ""));
    return 0;
  } catch (const c10::Error& error) {
    std::cerr << error.what_without_backtrace() << "\n";
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
  }
  return 1;
}
