// Builds the reference graph, one tier after another, up to a limit of work.
#ifndef GLASSHEAP_HOOKS_HOLDERS_TORCH_SCANNER_H_
#define GLASSHEAP_HOOKS_HOLDERS_TORCH_SCANNER_H_

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "hooks/holders/graph/address_index.h"
#include "hooks/holders/graph/python_runtime.h"
#include "hooks/holders/graph/reference_graph.h"

namespace at {
class Tensor;
}  // namespace at

namespace glassheap {

// The blocks that PyTorch keeps for cuBLAS and cuBLASLt. Never waits: the failed request may be for
// a workspace, made under the lock of their table.
std::vector<Address> WorkspaceAddresses();

// Other threads may build graphs and run backward passes meanwhile. So it keeps each node that it
// finds alive, reads it only under its lock, never waits for that lock, and reads a tensor at once,
// while whatever led there still holds it.
class Scanner final : public GraphBuilder {
 public:
  // With an interpreter, it must live and die under the GIL. `executing` is the node whose
  // backward function asked for the search, and which may hold its own lock. `work` is how many
  // references it may follow, so the result does not depend on how busy the host is.
  Scanner(PythonRuntime* interpreter, torch::autograd::Node* executing, uint64_t work);
  ~Scanner() override;

  // Without Python, these are the graphs. It reads no other node: see VisitTrackedNodes.
  void AddTracked();

  // Before Run, and after AddTracked.
  void AddCachedCasts();

  // Finishes each tier up to `last`. False if it reached its limit.
  bool Run(Tier last);

  const ReferenceGraph& graph() const { return graph_; }
  ObjectHeap* objects() { return objects_.get(); }  // Null without Python.
  RetainedReferences retained() const { return retained_; }

  VertexId AddRoot(Root root, Tier tier) override;
  VertexId AddObject(void* object, int64_t references, Tier tier, Traits traits) override;
  void Link(VertexId from, VertexId to, EdgeKind kind) override;
  VertexId Find(const void* object) override { return index_.Find(object); }
  Vertex& At(VertexId vertex) override { return graph_.vertices[vertex]; }
  bool OutOfWork() override { return ++work_done_ > work_; }

  // These, and all else that needs PyTorch's headers, are in scan_torch.cc.
  VertexId AddTensor(c10::TensorImpl* tensor) override;
  VertexId AddStorage(c10::StorageImpl* storage) override;
  VertexId AddNode(torch::autograd::Node* node) override;
  void AddSaved(VertexId node, const torch::autograd::SavedVariable& saved) override;

 private:
  static constexpr size_t kTiers = static_cast<size_t>(Tier::kEverything) + 1;

  // Another thread may free a tensor, and something else may then take its address.
  bool Is(VertexId vertex, VertexKind kind) {
    return vertex != kNoVertex && At(vertex).kind == kind;
  }
  VertexId Append(const Vertex& vertex);
  void Enqueue(VertexId vertex);
  bool Drain(Tier tier);
  void LinkTensor(VertexId from, const at::Tensor& tensor, EdgeKind kind);
  void ExpandTensor(VertexId vertex, c10::TensorImpl& tensor);
  VertexId AddVisitedTensor(c10::TensorImpl* tensor);
  VertexId AddHeldNode(torch::autograd::Node* node);
  void ExpandNode(VertexId vertex);
  void ExpandLeaf(VertexId vertex, torch::autograd::Node& node, const at::Tensor& tensor);
  void ReadFields(VertexId vertex, torch::autograd::Node& node);

  ReferenceGraph graph_;
  AddressIndex index_;
  std::array<std::deque<VertexId>, kTiers> queues_;
  Tier tier_ = Tier::kVariables;
  size_t tiers_done_ = 0;
  torch::autograd::Node* const executing_;
  const uint64_t work_;
  uint64_t work_done_ = 0;
  struct Retained;
  std::shared_ptr<Retained> retained_;
  std::unique_ptr<ObjectHeap> objects_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_HOLDERS_TORCH_SCANNER_H_
