#include "hooks/holders/torch/release.h"

#include <ATen/core/ivalue.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/util/flat_hash_map.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "hooks/holders/graph/python_runtime.h"
#include "hooks/holders/torch/node_compat.h"
#include "hooks/holders/torch/saved_layout.h"
#include "hooks/holders/torch/tracker.h"
#include "hooks/holders/torch/versions.h"

namespace glassheap {
namespace {

// Recovery is not inside an operator, so the GIL comes unless the program hangs anyway.
constexpr auto kLongestWaitForGil = std::chrono::minutes(1);

// A backward function that missed its attributes might compute a wrong gradient in silence.
struct RefuseBackward final : torch::autograd::FunctionPreHook {
  torch::autograd::variable_list operator()(const torch::autograd::variable_list&) override {
    TORCH_CHECK(false, "Trying to backward through a graph that Glassheap has released.");
  }
};

bool ClearAttributes(Node& node) {
  if (!UnknownVersion().empty()) return false;
  if (const auto offset = LayoutOf(node).attributes) {
    const std::lock_guard lock(node.mutex_);
    auto& attributes = FieldAt<ska::flat_hash_map<std::string, c10::IValue>>(node, *offset);
    const bool had_any = !attributes.empty();
    attributes.clear();
    return had_any;
  }
  PythonRuntime* interpreter = RunningPython();
  return interpreter != nullptr && interpreter->ClearAttributes(node);
}

void Release(Node& node) {
  node.release_variables();
  if (ClearAttributes(node)) node.add_pre_hook(std::make_unique<RefuseBackward>());
}

// The nodes below some others, found without recursion: a graph may be a million deep.
class NodeSet {
 public:
  void Add(Node* node) {
    if (node == nullptr || !seen_.insert(node).second) return;
    if (NodePtr retained = Retain(node)) nodes_.push_back(std::move(retained));
  }

  template <typename Predicate>
  void Descend(const Predicate& descends) {
    for (size_t next = 0; next < nodes_.size(); ++next) {
      const Node& node = *nodes_[next];
      if (!descends(node)) continue;
      for (const torch::autograd::Edge& edge : node.next_edges()) Add(edge.function.get());
    }
  }

  std::vector<NodePtr> Take() && { return std::move(nodes_); }

 private:
  absl::flat_hash_set<Node*> seen_;
  std::vector<NodePtr> nodes_;
};

template <typename Predicate>
std::vector<NodePtr> AllGraphs(const Predicate& descends) {
  NodeSet found;
  const auto add = [&](Node* node) { found.Add(node); };
  if (PythonRuntime* interpreter = RunningPython()) {
    const auto visit = [&] {
      interpreter->VisitNodes(add);
      return nullptr;
    };
    interpreter->WithGil(visit, Clock::now() + kLongestWaitForGil);
  }
  found.Descend(descends);
  VisitTrackedNodes(add);
  return std::move(found).Take();
}

}  // namespace

void ReleaseGraphOf(const c10::TensorImpl& tensor) {
  NodeSet found;
  found.Add(GradFnOf(tensor));
  found.Descend([](const Node&) { return true; });
  for (const NodePtr& node : std::move(found).Take()) Release(*node);
}

void ReleaseGraphsSince(NodeNumber mark) {
  if (!UnknownVersion().empty()) return;
  const auto is_older = [&](const Node& node) {
    return node.thread_id() == mark.thread && node.sequence_nr() < mark.sequence;
  };
  std::vector<NodePtr> nodes = AllGraphs([&](const Node& node) { return !is_older(node); });
  // Each node after those that it was built on. The accessor would mark it as having a parent.
  std::sort(nodes.begin(), nodes.end(), [](const NodePtr& a, const NodePtr& b) {
    return a->topological_nr_ < b->topological_nr_;
  });
  absl::flat_hash_set<const Node*> recent;
  const auto is_recent = [&](const torch::autograd::Edge& edge) {
    return recent.contains(edge.function.get());
  };
  for (const NodePtr& node : nodes) {
    if (is_older(*node) || LayoutOf(*node).leaf) continue;
    if (node->thread_id() == mark.thread || std::ranges::any_of(node->next_edges(), is_recent)) {
      recent.insert(node.get());
      Release(*node);
    }
  }
}

NodeNumber MarkGraphs() {
  if (AttachedPython() == nullptr) StartTracking();
  return {at::RecordFunction::currentThreadId(), at::sequence_number::peek()};
}

uint64_t LiveBytes() {
  c10::cuda::CUDACachingAllocator::CUDAAllocator* allocator =
      c10::cuda::CUDACachingAllocator::get();
  if (allocator == nullptr || !allocator->initialized()) return 0;
  uint64_t bytes = 0;
  for (c10::DeviceIndex device = 0; device < c10::cuda::device_count(); ++device) {
    bytes += allocator->getDeviceStats(device).allocated_bytes[0].current;
  }
  return bytes;
}

}  // namespace glassheap
