// What the search for holders needs from Python, which this library does not link.
#ifndef GLASSHEAP_HOOKS_HOLDERS_GRAPH_PYTHON_RUNTIME_H_
#define GLASSHEAP_HOOKS_HOLDERS_GRAPH_PYTHON_RUNTIME_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "allocator/base/export.h"
#include "allocator/snapshot/holding.h"
#include "hooks/holders/graph/reference_graph.h"

namespace c10 {
struct StorageImpl;
struct TensorImpl;
}  // namespace c10

namespace torch::autograd {
struct Node;
class SavedVariable;
struct SavedVariableHooks;
}  // namespace torch::autograd

namespace glassheap {

using Clock = std::chrono::steady_clock;

// A reference graph in the making. Each Add returns the vertex that is there already, if any.
class GraphBuilder {
 public:
  virtual ~GraphBuilder() = default;

  virtual VertexId AddRoot(Root root, Tier tier) = 0;
  virtual VertexId AddObject(void* object, int64_t references, Tier tier, Traits traits) = 0;
  virtual VertexId AddTensor(c10::TensorImpl* tensor) = 0;
  virtual VertexId AddStorage(c10::StorageImpl* storage) = 0;
  virtual VertexId AddNode(torch::autograd::Node* node) = 0;
  virtual void AddSaved(VertexId node, const torch::autograd::SavedVariable& saved) = 0;

  // Does nothing if `to` is kNoVertex.
  virtual void Link(VertexId from, VertexId to, EdgeKind kind) = 0;
  virtual VertexId Find(const void* object) = 0;
  virtual Vertex& At(VertexId vertex) = 0;
  // Counts one reference as followed, and says whether the search has done all that it may.
  virtual bool OutOfWork() = 0;
};

// The Python object around a tensor, a storage or a node.
struct Wrapper {
  void* object = nullptr;
  // To be added to the use count: references to the wrapper, less those between the two.
  int64_t references = 0;
  bool parameter = false;
};

// A reference that the running code will not use again, so that no backward pass can start there.
struct UnusedReference {
  VertexId from = kNoVertex;
  VertexId to = kNoVertex;
  HoldEvidence evidence;
};

// Python's objects during one search. It runs no Python code, and lives and dies under the GIL.
class ObjectHeap {
 public:
  virtual ~ObjectHeap() = default;

  virtual void AddRoots(Tier tier) = 0;
  virtual void Expand(VertexId vertex) = 0;
  virtual void ExpandNode(VertexId vertex, torch::autograd::Node& node) = 0;
  virtual void ExpandHooks(VertexId node, const torch::autograd::SavedVariableHooks& hooks) = 0;
  virtual Wrapper WrapperOf(c10::TensorImpl& tensor) = 0;
  virtual Wrapper WrapperOf(c10::StorageImpl& storage) = 0;
  virtual Wrapper WrapperOf(torch::autograd::Node& node) = 0;
  // Clearing a .grad frees the tensor first, with the GIL released, and the field dangles
  // meanwhile.
  virtual bool GradientsMayDangle() = 0;

  // Among `roots` and the attributes that the running code assigns. With `lenient` it is enough
  // that a variable's function ends without using it.
  virtual std::vector<UnusedReference> FindUnused(std::span<const VertexId> roots,
                                                  bool lenient) = 0;
  // Empty unless the running code will not so much as read the variable.
  virtual std::optional<HoldEvidence> WhyUnread(VertexId root) = 0;
  // For each object but the first, the steps that lead there from the one before.
  virtual std::vector<Holder> StepsAlong(std::span<void* const> path) = 0;
  // Whether the user's own code defines the object's class.
  virtual bool HasUsersClass(void* object) = 0;
  // The most items that a deque with a maxlen, or an lru_cache with a maxsize, will hold.
  virtual std::optional<uint64_t> BoundOf(void* container) = 0;
  virtual std::string TypeName(void* object) = 0;
  virtual bool CollectorIsEnabled() = 0;
};

// References that a search took. If their other owners have let go meanwhile, dropping them runs
// the program's own destructors, which may wait for anything.
using RetainedReferences = std::shared_ptr<void>;

class PythonRuntime {
 public:
  using Job = std::function<RetainedReferences()>;

  virtual ~PythonRuntime() = default;

  // Null unless its internals are unknown. Then only IsRunning and Collect may be called.
  virtual const char* UnknownVersion() = 0;
  // False before Python has started, and once it is shutting down.
  virtual bool IsRunning() = 0;
  // Runs `job` under the GIL, perhaps on another thread. False if the GIL was not to be had by
  // `deadline`: its holder may be waiting for a lock that the caller holds. For the same reason the
  // caller does not wait for that thread to drop the job's result.
  virtual bool WithGil(const Job& job, Clock::time_point deadline) = 0;
  // Runs the collector on a thread of its own, and waits for that for a limited time.
  virtual void Collect() = 0;

  // These need the GIL.
  virtual std::unique_ptr<ObjectHeap> Open(GraphBuilder& graph) = 0;
  virtual void VisitNodes(const std::function<void(torch::autograd::Node*)>& visit) = 0;
  // Drops a custom function's attributes. Takes the GIL itself; true if there were any.
  virtual bool ClearAttributes(torch::autograd::Node& node) = 0;
};

// `interpreter` must last until the process ends.
GLASSHEAP_SHARED void AttachPython(PythonRuntime* interpreter);

// Null in a C++ program.
PythonRuntime* AttachedPython();

// Null also while Python is not running.
PythonRuntime* RunningPython();

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_HOLDERS_GRAPH_PYTHON_RUNTIME_H_
