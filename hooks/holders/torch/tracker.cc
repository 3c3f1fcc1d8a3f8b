#include "hooks/holders/torch/tracker.h"

#include <ATen/record_function.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "hooks/holders/torch/node_compat.h"
#include "hooks/holders/torch/saved_layout.h"
#include "hooks/holders/torch/versions.h"
#include "hooks/process/fork_safe_mutex.h"

namespace glassheap {
namespace {

using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

constexpr size_t kLeastBeforeSweep = 1024;

struct Parameter {
  WeakTensor tensor;
  WeakTensor gradient{c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>()};
};

// Dead entries are swept out whenever a table has doubled, so its size follows what is alive.
struct Tables {
  std::mutex mutex;
  absl::flat_hash_map<Node*, WeakNodePtr> nodes;
  size_t sweep_nodes_at = kLeastBeforeSweep;
  std::unordered_map<c10::TensorImpl*, Parameter> parameters;
  size_t sweep_parameters_at = kLeastBeforeSweep;
};

void TrackParameter(const at::Tensor& parameter, Tables& tables) {
  tables.parameters.try_emplace(parameter.unsafeGetTensorImpl(),
                                Parameter{WeakTensor(parameter.getIntrusivePtr())});
  if (tables.parameters.size() < tables.sweep_parameters_at) return;
  std::erase_if(tables.parameters, [](const auto& entry) { return entry.second.tensor.expired(); });
  tables.sweep_parameters_at = 2 * tables.parameters.size() + kLeastBeforeSweep;
}

// False if it is there already. A dead node's address may have gone to this one.
bool AddNode(Node* node, Tables& tables) {
  const auto known = tables.nodes.find(node);
  if (known != tables.nodes.end() && !known->second.expired()) return false;
  tables.nodes.insert_or_assign(node, WeakNodePtr(Retain(node)));
  return true;
}

// Some nodes are no operator's result: those of leaves, and of a view that was changed in place.
void TrackNode(Node* node) {
  // The operators that a composite one calls mostly report the same node just before it.
  thread_local std::pair<const Node*, uint64_t> latest;
  if (latest == std::pair<const Node*, uint64_t>(node, node->sequence_nr())) return;
  latest = {node, node->sequence_nr()};
  const NodePtr retained = Retain(node);
  if (retained == nullptr) return;
  Tables& tables = Singleton<Tables>();
  const std::lock_guard lock(tables.mutex);
  for (absl::InlinedVector<Node*, 8> stack = {node}; !stack.empty();) {
    Node* next = stack.back();
    stack.pop_back();
    if (next == nullptr || !AddNode(next, tables)) continue;
    for (const torch::autograd::Edge& edge : next->next_edges()) {
      stack.push_back(edge.function.get());
    }
    if (next->sequence_nr() != UINT64_MAX) continue;
    if (const auto leaf = LayoutOf(*next).leaf) {
      TrackParameter(FieldAt<at::Tensor>(*next, *leaf), tables);
    }
  }
  if (tables.nodes.size() < tables.sweep_nodes_at) return;
  absl::erase_if(tables.nodes, [](const auto& entry) { return entry.second.expired(); });
  tables.sweep_nodes_at = 2 * tables.nodes.size() + kLeastBeforeSweep;
}

// A result with a graph, made while a leaf's node runs, is that leaf's new .grad. The search cannot
// read that field, since another thread may be clearing it.
void TrackIfGradient(const at::Tensor& result) {
  if (torch::autograd::get_current_graph_task_id() < 0) return;
  const NodePtr node = torch::autograd::get_current_node();
  const auto leaf = node != nullptr ? LayoutOf(*node).leaf : std::nullopt;
  if (!leaf) return;
  Tables& tables = Singleton<Tables>();
  const std::lock_guard lock(tables.mutex);
  const auto found =
      tables.parameters.find(FieldAt<at::Tensor>(*node, *leaf).unsafeGetTensorImpl());
  if (found != tables.parameters.end()) found->second.gradient = result.getIntrusivePtr();
}

// The exit dump, and destructors' operators, come after a thread's own variables are destroyed.
thread_local bool thread_has_ended = false;

// A custom function's result gets its node only after the last operator inside it has ended.
class RecentResults {
 public:
  ~RecentResults() { thread_has_ended = true; }

  void Add(const at::Tensor& result) {
    if (results_.size() == kMost) results_.erase(results_.begin());
    results_.emplace_back(result.getIntrusivePtr());
  }

  void TrackNodes() {
    for (const WeakTensor& weak : results_) {
      const auto result = weak.lock();
      if (Node* node = result ? GradFnOf(*result) : nullptr) TrackNode(node);
    }
    results_.clear();
  }

 private:
  static constexpr size_t kMost = 4;
  std::vector<WeakTensor> results_;
};

thread_local RecentResults recent_results;

void TrackResult(const c10::IValue& value) {
  if (value.isTensorList()) {
    for (const c10::IValue& item : value.toListRef()) TrackResult(item);
  }
  if (!value.isTensor() || !value.toTensor().defined()) return;
  const at::Tensor& result = value.toTensor();
  if (Node* node = GradFnOf(*result.unsafeGetTensorImpl())) {
    TrackNode(node);
    TrackIfGradient(result);
  } else if (!c10::GradMode::is_enabled() && !thread_has_ended) {
    recent_results.Add(result);
  }
}

void OnOperatorEnd(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
  if (c10::GradMode::is_enabled() && !thread_has_ended) recent_results.TrackNodes();
  for (const c10::IValue& output : call.outputs()) TrackResult(output);
}

}  // namespace

void StartTracking() {
  if (!TorchIsKnown()) return;
  static std::once_flag once;
  std::call_once(once, [] {
    at::addGlobalCallback(at::RecordFunctionCallback(nullptr, &OnOperatorEnd)
                              .needsOutputs(true)
                              .scopes({at::RecordScope::FUNCTION}));
  });
}

void VisitTrackedNodes(absl::FunctionRef<void(Node*)> visit) {
  if (!thread_has_ended) recent_results.TrackNodes();
  std::vector<NodePtr> nodes;
  {
    const std::lock_guard lock(Singleton<Tables>().mutex);
    nodes.reserve(Singleton<Tables>().nodes.size());
    for (const auto& [key, weak] : Singleton<Tables>().nodes) {
      if (NodePtr node = weak.lock()) nodes.push_back(std::move(node));
    }
  }
  // So that a report does not depend on hashing.
  std::ranges::sort(nodes, {}, [](const NodePtr& node) {
    return std::pair(node->thread_id(), node->sequence_nr());
  });
  for (const NodePtr& node : nodes) visit(node.get());
}

void VisitTrackedParameters(absl::FunctionRef<void(c10::TensorImpl*, c10::TensorImpl*)> visit) {
  std::vector<Parameter> parameters;
  {
    const std::lock_guard lock(Singleton<Tables>().mutex);
    for (const auto& [key, entry] : Singleton<Tables>().parameters) parameters.push_back(entry);
  }
  for (const Parameter& entry : parameters) {
    const auto gradient = entry.gradient.lock();
    if (const auto tensor = entry.tensor.lock()) {
      visit(tensor.get(), gradient ? gradient.get() : nullptr);
    }
  }
}

}  // namespace glassheap
