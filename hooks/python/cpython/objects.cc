#include "hooks/python/cpython/objects.h"

#include <algorithm>

namespace glassheap {

std::string_view TextOf(PyObject* object) {
  if (object == nullptr || !PyUnicode_Check(object)) return {};
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object, &size);
  if (text == nullptr) {
    PyErr_Clear();
    return "?";
  }
  return {text, static_cast<size_t>(size)};
}

std::string NameOfType(PyObject* object) {
  const std::string_view name = Py_TYPE(object)->tp_name;
  return std::string(name.substr(name.rfind('.') + 1));
}

bool IsNamespace(PyObject* object) {
  PyObject* key = nullptr;
  Py_ssize_t at = 0;
  return PyDict_CheckExact(object) && PyDict_Next(object, &at, &key, nullptr) != 0 &&
         PyUnicode_CheckExact(key) && PyUnicode_CompareWithASCIIString(key, "__name__") == 0;
}

PyObject* ItemOf(PyObject* dictionary, std::string_view key) {
  if (dictionary == nullptr || !PyDict_Check(dictionary)) return nullptr;
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(dictionary, &at, &name, &value) != 0;) {
    const bool may_match =
        PyUnicode_Check(name) && static_cast<size_t>(PyUnicode_GET_LENGTH(name)) <= key.size();
    if (may_match && TextOf(name) == key) return value;
  }
  return nullptr;
}

PyObject* DictionaryOf(PyObject* object) {
  if (object == nullptr) return nullptr;
  PyObject** place = _PyObject_GetDictPtr(object);
  return place == nullptr ? nullptr : *place;
}

PyObject* GlobalOf(std::string_view module, std::string_view name) {
  return ItemOf(DictionaryOf(ItemOf(PyImport_GetModuleDict(), module)), name);
}

bool Mentions(PyObject* tuple, std::string_view text) {
  return std::ranges::any_of(ItemsOf(tuple), [&](PyObject* item) { return TextOf(item) == text; });
}

}  // namespace glassheap
