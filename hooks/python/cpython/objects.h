// Reads Python's objects without running any of their methods. All of it needs the GIL.
#ifndef GLASSHEAP_HOOKS_PYTHON_CPYTHON_OBJECTS_H_
#define GLASSHEAP_HOOKS_PYTHON_CPYTHON_OBJECTS_H_

#include <Python.h>

#include <span>
#include <string>
#include <string_view>

#include "hooks/python/cpython/internals.h"

namespace glassheap {

// Empty for anything but a str. Valid as long as the object.
std::string_view TextOf(PyObject* object);

// "Trainer", without its module.
std::string NameOfType(PyObject* object);

// Whether it is the dictionary of a module's globals.
bool IsNamespace(PyObject* object);

// These return borrowed references, or null; they accept null. A dictionary's own look-up could
// call the __eq__ of a key whose hash collides.
PyObject* ItemOf(PyObject* dictionary, std::string_view key);
PyObject* DictionaryOf(PyObject* object);
PyObject* GlobalOf(std::string_view module, std::string_view name);

// Of a tuple or a list.
inline std::span<PyObject* const> ItemsOf(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence), static_cast<size_t>(Py_SIZE(sequence))};
}

// Whether one of the tuple's items is this str.
bool Mentions(PyObject* tuple, std::string_view text);

// Keeps the collector switched off while it exists, so that nothing that is being read is freed.
class CollectorPause {
 public:
  CollectorPause() = default;
  CollectorPause(const CollectorPause&) = delete;
  CollectorPause& operator=(const CollectorPause&) = delete;
  ~CollectorPause() {
    if (was_enabled_) PyGC_Enable();
  }

  bool was_enabled() const { return was_enabled_; }

 private:
  const bool was_enabled_ = PyGC_Disable() != 0;
};

// Whether the object's class has a method, a property or any other member of this name.
inline bool ClassHas(PyObject* object, PyObject* name) {
  return _PyType_Lookup(Py_TYPE(object), name) != nullptr;
}

inline std::string_view NameOfLocal(const PyCodeObject* code, int index) {
  return TextOf(PyTuple_GET_ITEM(code->co_localsplusnames, index));
}

// Calls visit(exception), perhaps with null, for each one that the thread is handling.
template <typename Visit>
void VisitHandledExceptions(const PyThreadState* thread, const Visit& visit) {
  for (const auto* item = thread->exc_info; item; item = item->previous_item)
    visit(item->exc_value);
}

template <typename Visit>
int RelayVisit(PyObject* object, void* visit) {
  return (*static_cast<Visit*>(visit))(object) ? 0 : 1;
}

// Calls visit(child) for each reference that the collector would see, until that returns false.
// Returns whether it came to the end.
template <typename Visit>
bool VisitChildren(PyObject* object, Visit visit) {
  const traverseproc traverse = Py_TYPE(object)->tp_traverse;
  // Not every type passes a refusal on: asyncio's Task goes on, and says that it came to the end.
  bool going = true;
  auto until_refused = [&](PyObject* child) { return going = going && visit(child); };
  if (traverse != nullptr) traverse(object, RelayVisit<decltype(until_refused)>, &until_refused);
  return going;
}

// The same for each object that the collector tracks, the newest first. It must be switched off.
template <typename Visit>
void VisitTracked(Visit visit) {
  glassheap_visit_tracked(RelayVisit<Visit>, &visit);
}

// Calls visit(callback, held) for each callback of atexit, and for its arguments.
template <typename Visit>
void VisitExitCallbacks(Visit visit) {
  const auto relay = [](PyObject* callback, PyObject* held, void* argument) {
    (*static_cast<Visit*>(argument))(callback, held);
  };
  glassheap_visit_exit_callbacks(relay, &visit);
}

// Calls visit(key, value) for each item.
template <typename Visit>
void VisitItems(PyObject* dictionary, const Visit& visit) {
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(dictionary, &at, &key, &value) != 0;) visit(key, value);
}

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_PYTHON_CPYTHON_OBJECTS_H_
