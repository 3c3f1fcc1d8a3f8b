// Where the search of Python's objects starts.
#include <map>

#include "hooks/python/cpython/objects.h"
#include "hooks/python/objects/python_heap.h"

namespace glassheap {
namespace {

using Kind = PathStep::Kind;

// Enough to take in the temporaries on the interpreter's stack, which no variable leads to.
constexpr size_t kYoungObjects = 3000;
// These come after all of the user's own variables, in this order.
constexpr Lifetime kErrorsLifetime = {1U << 20U};
constexpr Lifetime kOutputsLifetime = {2U << 20U};
constexpr uint32_t kFirstLibraryDepth = 3U << 20U;

// The names under which IPython keeps what cells showed: _, __, ___, _7, _oh and Out.
bool NamesOutput(std::string_view name) {
  if (name == "Out" || name == "_oh") return true;
  return name.starts_with('_') && name.find_first_not_of("_0123456789") == std::string_view::npos;
}

// These lead to all of IPython, or of the interpreter.
bool IsInterpreterName(std::string_view name) {
  return name == "get_ipython" || name == "exit" || name == "quit" || name == "__builtins__" ||
         name == "__loader__" || name == "__spec__";
}

Holder Named(std::string_view variable) { return {{Kind::kVariable, std::string(variable)}}; }

Holder Member(Kind kind, std::string_view owner, std::string_view name) {
  return {{kind, std::string(owner)}, {Kind::kAttribute, std::string(name)}};
}

// Engine.close for engine.close, and the type for anything but a function.
std::string NameOfCallback(PyObject* callback) {
  if (PyMethod_Check(callback)) callback = PyMethod_GET_FUNCTION(callback);
  if (!PyFunction_Check(callback)) return NameOfType(callback);
  return std::string(TextOf(reinterpret_cast<PyFunctionObject*>(callback)->func_qualname));
}

}  // namespace

std::optional<VertexId> PythonHeap::AddVariable(PyObject* value, Root root, Tier tier) {
  if (value == nullptr || PyObject_GC_IsTracked(value) == 0) return std::nullopt;
  const VertexId target = Add(value);
  if (target == kNoVertex) return std::nullopt;
  const VertexId vertex = graph_.AddRoot(std::move(root), tier);
  graph_.Link(vertex, target, EdgeKind::kPlain);
  return vertex;
}

void PythonHeap::AddShownOutputs(PyObject* globals) {
  PyObject* outputs = ItemOf(globals, "_oh");
  if (!PyDict_Check(outputs)) return;
  VisitItems(outputs, [&](PyObject*, PyObject* value) {
    const VertexId vertex = AddIfTracked(value);
    if (vertex != kNoVertex) graph_.At(vertex).traits.shown = true;
  });
}

void PythonHeap::AddGlobals(PyObject* globals) {
  const std::string_view module = TextOf(ItemOf(globals, "__name__"));
  const bool main = module.empty() || module == "__main__";
  const bool notebook = ItemOf(globals, "_oh") != nullptr;
  if (notebook) AddShownOutputs(globals);
  const auto is_shown = [&](PyObject* value) {
    const VertexId vertex = graph_.Find(value);
    return vertex != kNoVertex && graph_.At(vertex).traits.shown;
  };
  const RunningFrame* frame = liveness_.TopLevelOf(globals);
  const Lifetimes lifetimes(liveness_, frame, {});
  VisitItems(globals, [&](PyObject* key, PyObject* value) {
    const std::string_view name = TextOf(key);
    if (IsInterpreterName(name)) return;
    // _ and __ pass on to the next output, so the lasting names are the ones to give.
    const bool fleeting = name.find_first_not_of('_') == std::string_view::npos;
    if (notebook && fleeting && is_shown(value)) return;
    const Tier tier = notebook && NamesOutput(name) ? Tier::kInternals : Tier::kVariables;
    Holder path = main ? Named(name) : Member(Kind::kVariable, module, name);
    if (notebook && name == "_oh") path = Named("Out");
    const Variable variable = {.name = name, .globals = globals};
    Root named = {.name = std::move(path), .lifetime = kOutputsLifetime};
    if (tier == Tier::kVariables) lifetimes.Describe(variable, named);
    const auto root = AddVariable(value, std::move(named), tier);
    if (root && tier == Tier::kVariables) users_variables_[*root] = {variable, Add(value)};
  });
}

void PythonHeap::AddLocals(const RunningFrame& frame, const FramePlace& place) {
  const std::string function(frame.function());
  const std::string_view scope = TextOf(frame.code->co_qualname);
  const Lifetimes lifetimes(liveness_, frame.users ? &frame : nullptr, place);
  const Lifetime in_library = {kFirstLibraryDepth + place.depth};
  for (int index = 0; index < frame.code->co_nlocalsplus; ++index) {
    int borrowed = 0;
    PyObject* value = glassheap_local(frame.frame, index, &borrowed);
    const std::string_view name = NameOfLocal(frame.code, index);
    const Variable variable = {.name = name, .frame = &frame};
    Root named = {.name = Member(Kind::kScope, scope, name), .lifetime = in_library};
    if (frame.users) {
      named = {Named(name), function};
      lifetimes.Describe(variable, named);
    }
    const auto root =
        AddVariable(value, std::move(named), frame.users ? Tier::kVariables : Tier::kInternals);
    if (!root) continue;
    const VertexId target = Add(value);
    graph_.At(target).references += borrowed;
    if (frame.users) users_variables_[*root] = {variable, target};
  }
  if (frame.IsTopLevel()) return;
  AddVariable(frame.locals,
              {.name = Member(Kind::kScope, scope, "locals()"),
               .lifetime = {in_library.depth, /*resets=*/1}},
              Tier::kInternals);
}

// The search ignores an exception's reference count, so it is harmless to count these twice.
void PythonHeap::AddExceptions() {
  for (PyThreadState* thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get());
       thread != nullptr; thread = PyThreadState_Next(thread)) {
    VisitHandledExceptions(thread, [&](PyObject* exception) {
      AddVariable(exception,
                  {.name = Member(Kind::kVariable, "sys", "exception()"),
                   .handling = true,
                   .lifetime = kErrorsLifetime},
                  Tier::kVariables);
    });
  }
  for (const char* name : {"last_value", "last_exc", "last_traceback"}) {
    if (AddVariable(GlobalOf("sys", name),
                    {.name = Member(Kind::kVariable, "sys", name), .lifetime = kErrorsLifetime},
                    Tier::kVariables))
      break;
  }
}

void PythonHeap::AddExitCallbacks() {
  std::map<std::string, VertexId> keepers;
  VisitExitCallbacks([&](PyObject* callback, PyObject* held) {
    const VertexId target = AddIfTracked(held);
    if (target == kNoVertex) return;
    const auto [keeper, added] = keepers.try_emplace(NameOfCallback(callback));
    if (added) {
      const Holder name = {{Kind::kScope, "atexit"}, {Kind::kUnnamed, keeper->first}};
      keeper->second =
          graph_.AddRoot({.name = name, .keeper = HoldReason::kExitCallback}, Tier::kLibraries);
    }
    graph_.Link(keeper->second, target, EdgeKind::kPlain);
  });
}

void PythonHeap::AddModules() {
  VisitItems(PyImport_GetModuleDict(), [&](PyObject* name, PyObject* module) {
    if (!PyModule_Check(module)) return;
    AddVariable(PyModule_GetDict(module), {Named(TextOf(name))}, Tier::kLibraries);
  });
}

void PythonHeap::AddTracked(size_t most) {
  size_t seen = 0;
  VisitTracked([&](PyObject* object) {
    // A ctx to which nothing else leads may belong to a graph that a thread is taking apart.
    if (classifier_.Of(object) != ObjectKind::kCustomNode) Add(object);
    return ++seen < most && !graph_.OutOfWork();
  });
}

void PythonHeap::AddRoots(Tier tier) {
  if (tier == Tier::kYoung) AddTracked(kYoungObjects);
  if (tier == Tier::kLarge) AddExitCallbacks();
  if (tier == Tier::kLibraries) AddModules();
  if (tier == Tier::kEverything) AddTracked(SIZE_MAX);
  if (tier != Tier::kVariables) return;
  std::vector<PyObject*> namespaces;
  const auto add_namespace = [&](PyObject* globals) {
    if (globals != nullptr && excluded_.insert(globals).second) namespaces.push_back(globals);
  };
  add_namespace(DictionaryOf(ItemOf(PyImport_GetModuleDict(), "__main__")));
  for (const RunningFrame& frame : frames_) {
    if (frame.users) add_namespace(frame.globals);
    excluded_.insert(frame.generator);
  }
  for (PyObject* globals : namespaces) AddGlobals(globals);
  const std::vector<FramePlace> places = PlacesOf(frames_, liveness_);
  for (size_t i = 0; i < frames_.size(); ++i) AddLocals(frames_[i], places[i]);
  AddExceptions();
}

}  // namespace glassheap
