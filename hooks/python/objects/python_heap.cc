#include "hooks/python/objects/python_heap.h"

#include <algorithm>

#include "hooks/holders/torch/python_objects.h"
#include "hooks/python/cpython/bytecode.h"
#include "hooks/python/cpython/objects.h"
#include "hooks/python/objects/classes.h"
#include "hooks/python/objects/path_steps.h"

namespace glassheap {
namespace {

constexpr Py_ssize_t kMostItemsNear = 4096;
constexpr int kMostVisitsForPlainData = 24;

bool IsTracked(PyObject* object) {
  return PyType_IS_GC(Py_TYPE(object)) && PyObject_GC_IsTracked(object) != 0;
}

bool IsDeque(PyObject* object) {
  return Py_TYPE(object)->tp_name == std::string_view("collections.deque");
}

// -1 for what is not one of Python's own containers.
Py_ssize_t LengthOf(PyObject* object) {
  if (PyList_Check(object) || PyTuple_Check(object)) return Py_SIZE(object);
  if (PyDict_Check(object)) return PyDict_GET_SIZE(object);
  if (PyAnySet_Check(object)) return PySet_GET_SIZE(object);
  return !PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_MANAGED_DICT) && IsDeque(object)
             ? Py_SIZE(object)
             : -1;
}

bool HasNamedItems(PyObject* object) {
  PyObject* key = nullptr;
  Py_ssize_t at = 0;
  return PyDict_Check(object) && PyDict_Next(object, &at, &key, nullptr) != 0 &&
         PyUnicode_Check(key);
}

Tier TierOf(PyObject* object, ObjectKind object_kind, Py_ssize_t length) {
  if (object_kind == ObjectKind::kException) return Tier::kExceptions;
  if (object_kind == ObjectKind::kClass) {
    PyObject* members = reinterpret_cast<PyTypeObject*>(object)->tp_dict;
    if (TextOf(ItemOf(members, "__module__")) != "__main__") return Tier::kLibraries;
  }
  if (IsNamespace(object)) return Tier::kLibraries;
  return length > kMostItemsNear ? Tier::kLarge : Tier::kVariables;
}

bool MaySetGradient(const RunningFrame& frame) {
  if (Mentions(frame.code->co_names, "setattr") && Mentions(frame.code->co_consts, "grad")) {
    return true;
  }
  if (!Mentions(frame.code->co_names, "grad")) return false;
  const Bytecode code(frame.code);
  return code.instructions().empty() ||
         code.instructions()[code.IndexAt(frame.offset)].Names("grad");
}

bool RunsBackward(const RunningFrame& frame) { return frame.function() == kBackwardFunction; }

}  // namespace

PythonHeap::PythonHeap(GraphBuilder& graph)
    : graph_(graph),
      frames_(ListRunningFrames()),
      gradients_may_dangle_(std::ranges::any_of(frames_, MaySetGradient)),
      backward_is_running_(std::ranges::any_of(frames_, RunsBackward)) {}

// Classes and modules' globals are found through sys.modules, not through all that refers to them.
bool PythonHeap::IsFollowed(PyObject* parent, ObjectKind object_kind, PyObject* child) const {
  if (!IsTracked(child)) return classifier_.IsSavedTensor(child);
  if (child == reinterpret_cast<PyObject*>(Py_TYPE(parent))) return false;
  if (object_kind == ObjectKind::kFunction) {
    const auto* function = reinterpret_cast<PyFunctionObject*>(parent);
    return child != function->func_globals && child != function->func_builtins;
  }
  return true;
}

// Most objects of a large heap hold only numbers and text. Seeing that is cheaper than a vertex.
bool PythonHeap::HoldsOnlyPlainData(PyObject* object, int& budget) {
  const ObjectKind object_kind = classifier_.Of(object);
  if (object_kind == ObjectKind::kModule) return true;
  if (WrapsNative(object_kind) || object_kind == ObjectKind::kClass ||
      classifier_.IsSavedTensor(object)) {
    return false;
  }
  return VisitChildren(object, [&](PyObject* child) {
    return --budget > 0 &&
           (!IsFollowed(object, object_kind, child) || HoldsOnlyPlainData(child, budget));
  });
}

VertexId PythonHeap::AddNative(PyObject* object, ObjectKind object_kind) {
  if (IsTensor(object_kind)) return graph_.AddTensor(TensorIn(object));
  if (object_kind == ObjectKind::kStorage) return graph_.AddStorage(StorageIn(object));
  VertexId vertex = kNoVertex;
  VisitNodeIn(object, object_kind, [&](torch::autograd::Node* node, uint32_t taken) {
    const bool known = graph_.Find(node) != kNoVertex;
    vertex = graph_.AddNode(node);
    if (!known && vertex != kNoVertex) graph_.At(vertex).references -= taken;
  });
  return vertex;
}

VertexId PythonHeap::Add(PyObject* object) {
  const ObjectKind object_kind = classifier_.Of(object);
  if (WrapsNative(object_kind)) return AddNative(object, object_kind);
  if (int budget = kMostVisitsForPlainData; HoldsOnlyPlainData(object, budget)) return kNoVertex;
  if (excluded_.contains(object)) return kNoVertex;
  if (const VertexId known = graph_.Find(object); known != kNoVertex) return known;
  const Py_ssize_t length = LengthOf(object);
  return graph_.AddObject(object, Py_REFCNT(object), TierOf(object, object_kind, length),
                          {.exception = object_kind == ObjectKind::kException,
                           .frame = PyFrame_Check(object) != 0,
                           .sequence = length >= 0 && !HasNamedItems(object),
                           .module = object_kind == ObjectKind::kTorchModule});
}

VertexId PythonHeap::AddIfTracked(PyObject* object) {
  return IsTracked(object) ? Add(object) : kNoVertex;
}

void PythonHeap::LinkChildren(VertexId vertex, PyObject* object, EdgeKind kind) {
  const ObjectKind object_kind = classifier_.Of(object);
  VisitChildren(object, [&](PyObject* child) {
    // A tensor's edge to its node is there already.
    if (IsFollowed(object, object_kind, child) &&
        !(IsTensor(object_kind) && IsNode(classifier_.Of(child)))) {
      graph_.Link(vertex, Add(child), kind);
    }
    return !graph_.OutOfWork();
  });
}

void PythonHeap::Expand(VertexId vertex) {
  auto* object = static_cast<PyObject*>(graph_.At(vertex).object);
  if (classifier_.Of(object) == ObjectKind::kOptimizer) {
    PyObject* state = ItemOf(DictionaryOf(object), "state");
    const VertexId found = state != nullptr ? AddIfTracked(state) : kNoVertex;
    if (found != kNoVertex) graph_.At(found).traits.optimizer_state = true;
  }
  if (classifier_.IsSavedTensor(object)) LinkSavedTensor(vertex, object);
  LinkChildren(vertex, object, EdgeKind::kPlain);
}

void PythonHeap::LinkSavedTensor(VertexId vertex, PyObject* object) {
  const auto link = [&](VertexId to) { graph_.Link(vertex, to, EdgeKind::kPlain); };
  VisitSavedTensor(
      object, [&](c10::TensorImpl* tensor) { link(graph_.AddTensor(tensor)); },
      [&](PyObject* packed) { link(AddIfTracked(packed)); });
}

void PythonHeap::ExpandNode(VertexId vertex, torch::autograd::Node& node) {
  VisitHooks(node,
             [&](PyObject* hooks) { graph_.Link(vertex, AddIfTracked(hooks), EdgeKind::kPlain); });
  if (PyObject* context = ContextOf(node)) {
    // The engine frees a custom function's tensors under no lock, and releases the GIL half way.
    // It has two references to the node then, beside the one that led here.
    const Vertex& facts = graph_.At(vertex);
    const bool may_be_releasing =
        backward_is_running_ && facts.references > 2 && !facts.traits.executing;
    if (!may_be_releasing) AddSavedInContext(context, vertex, graph_);
    LinkChildren(vertex, context, EdgeKind::kSaved);
  }
}

void PythonHeap::ExpandHooks(VertexId node, const torch::autograd::SavedVariableHooks& hooks) {
  VisitPacked(hooks,
              [&](PyObject* object) { graph_.Link(node, AddIfTracked(object), EdgeKind::kSaved); });
}

Wrapper PythonHeap::WrapperOf(c10::TensorImpl& tensor) {
  Wrapper wrapper = WrapperAround(tensor);
  if (auto* object = static_cast<PyObject*>(wrapper.object)) {
    wrapper.parameter = classifier_.Of(object) == ObjectKind::kParameter;
  }
  return wrapper;
}

Wrapper PythonHeap::WrapperOf(c10::StorageImpl& storage) { return WrapperAround(storage); }

Wrapper PythonHeap::WrapperOf(torch::autograd::Node& node) { return WrapperAround(node); }

std::vector<UnusedReference> PythonHeap::FindUnused(std::span<const VertexId> roots, bool lenient) {
  std::vector<UnusedReference> unused;
  for (const VertexId root : roots) {
    const auto found = users_variables_.find(root);
    if (found == users_variables_.end()) continue;
    if (auto evidence = liveness_.WhyUnused(found->second.variable, lenient)) {
      unused.push_back({root, found->second.value, *std::move(evidence)});
    }
  }
  for (const UnusedMember& member : liveness_.UnusedMembers()) {
    // An object's attributes are in a dictionary, or else in the object itself.
    for (PyObject* owner : {member.owner, member.dictionary}) {
      unused.push_back({graph_.Find(owner), graph_.Find(member.value), member.evidence});
    }
  }
  return unused;
}

std::optional<HoldEvidence> PythonHeap::WhyUnread(VertexId root) {
  const auto found = users_variables_.find(root);
  if (found == users_variables_.end()) return std::nullopt;
  return liveness_.WhyUnread(found->second.variable);
}

std::vector<Holder> PythonHeap::StepsAlong(std::span<void* const> path) {
  return StepsAlongPath(path);
}

bool PythonHeap::HasUsersClass(void* object) {
  PyTypeObject* type = Py_TYPE(static_cast<PyObject*>(object));
  const auto [known, added] = users_classes_.try_emplace(type);
  if (added) known->second = IsUsersClass(type);
  return known->second;
}

std::optional<uint64_t> PythonHeap::BoundOf(void* container) {
  return MostItemsOf(static_cast<PyObject*>(container));
}

std::string PythonHeap::TypeName(void* object) {
  return object == nullptr ? "autograd" : NameOfType(static_cast<PyObject*>(object));
}

}  // namespace glassheap
