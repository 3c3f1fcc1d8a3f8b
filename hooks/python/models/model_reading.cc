#include "hooks/python/models/model_reading.h"

#include <algorithm>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "hooks/python/cpython/objects.h"
#include "hooks/python/frames/module_type.h"
#include "hooks/sites/blocks/logging.h"
#include "hooks/sites/blocks/tensor_uses.h"
#include "hooks/sites/labels/module_table.h"

namespace glassheap {
namespace {

constexpr int kDeepestModule = 100;
constexpr int kDeepestWrapper = 4;

using TensorVisitor = absl::FunctionRef<void(const TensorFacts&)>;

void VisitEntries(PyObject* dictionary, const auto& visit) {
  if (dictionary != nullptr && PyDict_Check(dictionary)) VisitItems(dictionary, visit);
}

std::span<PyObject* const> ItemsIfList(PyObject* list) {
  if (list == nullptr || !PyList_Check(list)) return {};
  return ItemsOf(list);
}

// The tensor itself or, for a subclass such as DTensor, those that it wraps.
void VisitMemory(PyObject* object, ObjectClassifier& classifier, TensorVisitor visit,
                 int depth = 0) {
  const auto visit_inner = [&](PyObject* inner) {
    if (depth < kDeepestWrapper) VisitMemory(inner, classifier, visit, depth + 1);
    return true;
  };
  if (depth > 0 && PyDict_CheckExact(object)) VisitChildren(object, visit_inner);
  if (!IsTensor(classifier.Of(object)) || TensorIn(object) == nullptr) return;
  const TensorFacts facts = ReadTensor(*TensorIn(object));
  if (!facts.wrapper) return visit(facts);
  VisitChildren(object, visit_inner);
}

bool RequiresGrad(PyObject* object, ObjectClassifier& classifier) {
  return IsTensor(classifier.Of(object)) && TensorIn(object) != nullptr &&
         ReadTensor(*TensorIn(object)).requires_grad;
}

// From each weak reference, which it owns, to its module. Guarded by the GIL.
absl::flat_hash_map<PyObject*, void*>& Watched() {
  static auto& watched = *new absl::flat_hash_map<PyObject*, void*>;
  return watched;
}

PyObject* OnModuleDeath(PyObject* /*self*/, PyObject* reference) {
  if (const auto entry = Watched().extract(reference)) {
    ForgetModule(entry.mapped());
    Py_DECREF(reference);
  }
  Py_RETURN_NONE;
}

bool Watch(PyObject* module) {
  static PyMethodDef function = {"glassheap_module_died", OnModuleDeath, METH_O, nullptr};
  static PyObject* const callback = PyCFunction_New(&function, nullptr);
  PyObject* reference = callback != nullptr ? PyWeakref_NewRef(module, callback) : nullptr;
  if (reference == nullptr) {
    PyErr_Clear();
    return false;
  }
  Watched()[reference] = module;
  return true;
}

class ModelReader {
 public:
  explicit ModelReader(ObjectClassifier& classifier) : classifier_(classifier) {}

  void Enter(PyObject* module, ModuleId parent, std::string_view name, int depth) {
    if (depth > kDeepestModule || !seen_.insert(module).second) return;
    PyObject* members = DictionaryOf(module);
    ModuleRecord record = {.parent = parent,
                           .name = std::string(name),
                           .type = NameOfType(module),
                           .training = ItemOf(members, "training") != Py_False};
    const std::vector<Address> parameters = ReadParameters(members, record);
    bool has_children = false;
    VisitSubmodules(module, [&](std::string_view, PyObject*) { has_children = true; });
    if (parent == 0 && !has_children && parameters.empty()) {
      return AddLooseModuleType(Py_TYPE(module)->tp_name);
    }
    if (FindModule(module) == 0 && !Watch(module)) return;
    const ModuleId id = AddModule(module, record);
    if (id == 0) return;
    for (const Address block : parameters) MarkBlock(block, Seen::kParameter, id);
    VisitEntries(ItemOf(members, "_buffers"), [&](PyObject* /*name*/, PyObject* buffer) {
      VisitMemory(buffer, classifier_,
                  [&](const TensorFacts& facts) { MarkBlock(facts.block, Seen::kBuffer, id); });
    });
    VisitSubmodules(
        module, [&](std::string_view key, PyObject* child) { Enter(child, id, key, depth + 1); });
  }

 private:
  // Returns their blocks.
  std::vector<Address> ReadParameters(PyObject* members, ModuleRecord& record) {
    std::vector<Address> blocks;
    VisitEntries(ItemOf(members, "_parameters"), [&](PyObject* name, PyObject* parameter) {
      const bool first_owner = seen_.insert(parameter).second;
      VisitMemory(parameter, classifier_, [&](const TensorFacts& facts) {
        if (record.element_bytes == 0) record.element_bytes = facts.element_bytes;
        if (TextOf(name) == "weight") {
          record.rows = facts.rows;
          record.columns = facts.columns;
        }
        if (!first_owner) return;
        blocks.push_back(facts.block);
        record.parameters += facts.bytes;
        if (RequiresGrad(parameter, classifier_)) record.trainable += facts.bytes;
      });
    });
    return blocks;
  }

  ObjectClassifier& classifier_;
  absl::flat_hash_set<PyObject*> seen_;  // Modules and parameters.
};

std::string TypeOfOptimizer(PyObject* optimizer) {
  for (PyObject* base : ItemsOf(Py_TYPE(optimizer)->tp_mro)) {
    const auto* type = reinterpret_cast<PyTypeObject*>(base);
    const std::string_view module = TextOf(ItemOf(type->tp_dict, "__module__"));
    if (module.starts_with("torch.optim.") && module != "torch.optim.optimizer")
      return type->tp_name;
  }
  return NameOfType(optimizer);
}

bool IsSet(PyObject* option) {
  if (option != nullptr && PyFloat_Check(option)) return PyFloat_AS_DOUBLE(option) != 0;
  return option != nullptr && PyLong_Check(option) && PyLong_AsDouble(option) != 0;
}

void AddOptions(PyObject* group, std::vector<std::string>& options) {
  const auto add = [&](const char* name) {
    if (std::ranges::count(options, name) == 0) options.emplace_back(name);
  };
  for (const char* name : {"fused", "foreach", "momentum", "amsgrad", "centered", "weight_decay"}) {
    if (IsSet(ItemOf(group, name))) add(name);
  }
  // It is the default on a CUDA device, unless either of the two is given.
  PyObject* fused = ItemOf(group, "fused");
  if (ItemOf(group, "foreach") == Py_None && (fused == nullptr || fused == Py_None)) add("foreach");
}

}  // namespace

void VisitSubmodules(PyObject* module, absl::FunctionRef<void(std::string_view, PyObject*)> visit) {
  VisitEntries(ItemOf(DictionaryOf(module), "_modules"), [&](PyObject* name, PyObject* child) {
    if (IsModuleOfModel(child)) visit(TextOf(name), child);
  });
}

void EnterModel(PyObject* root, std::string_view variable, ObjectClassifier& classifier) {
  ModelReader(classifier).Enter(root, 0, variable, 0);
}

std::optional<OptimizerRecord> ReadOptimizer(PyObject* optimizer, ObjectClassifier& classifier) {
  PyObject* members = DictionaryOf(optimizer);
  OptimizerRecord record = {.type = TypeOfOptimizer(optimizer)};
  for (PyObject* group : ItemsIfList(ItemOf(members, "param_groups"))) {
    AddOptions(group, record.options);
    for (PyObject* parameter : ItemsIfList(ItemOf(group, "params"))) {
      if (!RequiresGrad(parameter, classifier)) continue;
      VisitMemory(parameter, classifier, [&](const TensorFacts& facts) {
        if (facts.block == 0) return;
        record.parameters += facts.bytes;
        record.largest = std::max(record.largest, facts.bytes);
      });
    }
  }
  VisitEntries(ItemOf(members, "state"), [&](PyObject* parameter, PyObject* state) {
    ModuleId owner = 0;
    VisitMemory(parameter, classifier,
                [&](const TensorFacts& facts) { owner = OwnerOfParameter(facts.block); });
    VisitEntries(state, [&](PyObject* /*name*/, PyObject* value) {
      VisitMemory(value, classifier, [&](const TensorFacts& facts) {
        MarkBlock(facts.block, Seen::kOptimizerState, owner);
      });
    });
  });
  return record.parameters > 0 ? std::optional(record) : std::nullopt;
}

}  // namespace glassheap
