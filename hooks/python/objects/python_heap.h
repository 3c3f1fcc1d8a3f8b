// Python's objects, as the search for holders sees them.
#ifndef GLASSHEAP_HOOKS_PYTHON_OBJECTS_PYTHON_HEAP_H_
#define GLASSHEAP_HOOKS_PYTHON_OBJECTS_PYTHON_HEAP_H_

#include <Python.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "hooks/holders/graph/python_runtime.h"
#include "hooks/python/cpython/objects.h"
#include "hooks/python/frames/running_frames.h"
#include "hooks/python/liveness/lifetimes.h"
#include "hooks/python/liveness/liveness.h"
#include "hooks/python/objects/classifier.h"

namespace glassheap {

// It takes no reference, so nothing may run that could free an object: the collector is held off.
class PythonHeap final : public ObjectHeap {
 public:
  explicit PythonHeap(GraphBuilder& graph);

  void AddRoots(Tier tier) override;  // In roots.cc.
  void Expand(VertexId vertex) override;
  void ExpandNode(VertexId vertex, torch::autograd::Node& node) override;
  void ExpandHooks(VertexId node, const torch::autograd::SavedVariableHooks& hooks) override;
  Wrapper WrapperOf(c10::TensorImpl& tensor) override;
  Wrapper WrapperOf(c10::StorageImpl& storage) override;
  Wrapper WrapperOf(torch::autograd::Node& node) override;
  bool GradientsMayDangle() override { return gradients_may_dangle_; }
  std::vector<UnusedReference> FindUnused(std::span<const VertexId> roots, bool lenient) override;
  std::optional<HoldEvidence> WhyUnread(VertexId root) override;
  std::vector<Holder> StepsAlong(std::span<void* const> path) override;
  bool HasUsersClass(void* object) override;
  std::optional<uint64_t> BoundOf(void* container) override;
  std::string TypeName(void* object) override;
  bool CollectorIsEnabled() override { return collector_.was_enabled(); }

 private:
  // kNoVertex for an object that cannot lead to a tensor.
  VertexId Add(PyObject* object);
  VertexId AddIfTracked(PyObject* object);
  VertexId AddNative(PyObject* object, ObjectKind object_kind);
  bool IsFollowed(PyObject* parent, ObjectKind object_kind, PyObject* child) const;
  bool HoldsOnlyPlainData(PyObject* object, int& budget);
  void LinkSavedTensor(VertexId vertex, PyObject* object);
  void LinkChildren(VertexId vertex, PyObject* object, EdgeKind kind);

  // These are in roots.cc.
  std::optional<VertexId> AddVariable(PyObject* value, Root root, Tier tier);
  void AddGlobals(PyObject* globals);
  void AddLocals(const RunningFrame& frame, const FramePlace& place);
  void AddShownOutputs(PyObject* globals);
  void AddExceptions();
  void AddExitCallbacks();
  void AddModules();
  void AddTracked(size_t most);

  GraphBuilder& graph_;
  const CollectorPause collector_;
  ObjectClassifier classifier_;
  const std::vector<RunningFrame> frames_;
  const bool gradients_may_dangle_;
  const bool backward_is_running_;
  Liveness liveness_{frames_};
  absl::flat_hash_map<PyTypeObject*, bool> users_classes_;
  // Their contents are roots already, and would count twice.
  absl::flat_hash_set<PyObject*> excluded_;
  struct Binding {
    Variable variable;
    VertexId value = kNoVertex;
  };
  absl::flat_hash_map<VertexId, Binding> users_variables_;  // By root.
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_PYTHON_OBJECTS_PYTHON_HEAP_H_
