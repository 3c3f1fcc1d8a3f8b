// glassheap._native: what the Python package calls. Whatever may wait does so without the GIL.
#include <c10/util/Exception.h>
#include <pybind11/pybind11.h>
// After Python.h, which pybind11 includes.
#include <frameobject.h>

#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "glassheap/glassheap.h"
#include "hooks/api/internal.h"
#include "hooks/diagnosis/diagnosis.h"
#include "hooks/holders/torch/python_objects.h"
#include "hooks/holders/torch/release.h"
#include "hooks/python/bindings/attach.h"
#include "hooks/python/frames/shutdown.h"
#include "hooks/python/objects/classifier.h"

namespace glassheap {
namespace {

namespace py = pybind11;

template <typename Function>
auto WithoutGil(const Function& function) {
  const py::gil_scoped_release released;
  return function();
}

// A file's name need not be UTF-8.
py::object Text(const std::string& text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(decoded);
}

// The text, the JSON, and a function that gives the dump.
py::object ReportParts(const std::shared_ptr<const Snapshot>& snapshot) {
  if (snapshot == nullptr) return py::none();
  const MemoryReport report = WithoutGil([&] { return ReportOf(*snapshot); });
  const auto dump = [snapshot] { return py::bytes(WithoutGil([&] { return DumpOf(*snapshot); })); };
  return py::make_tuple(Text(report.text), Text(report.json), py::cpp_function(dump));
}

py::list Rows(const std::vector<SiteBytes>& sites) {
  py::list rows;
  for (const SiteBytes& site : sites) rows.append(py::make_tuple(Text(site.where), site.bytes));
  return rows;
}

py::tuple ReadCounters(int device) {
  const MemoryCounters now = WithoutGil([&] { return Counters(device); });
  return py::make_tuple(now.live, now.pending, now.cached, now.reserved, now.spilled, now.peak_live,
                        now.peak_reserved);
}

py::list ReadSites(int device) {
  py::list rows;
  for (const SiteMemory& site : WithoutGil([&] { return Sites(device); })) {
    rows.append(py::make_tuple(Text(site.where), site.live, site.pending, site.cached));
  }
  return rows;
}

// The callback may outlive the interpreter, so it holds no reference: Python's side keeps the
// callable alive.
void AddPythonCallback(const py::object& callable) {
  OnPressure([callable = py::handle(callable)](int device, uint64_t lacking) {
    const ShutdownBlocker blocker;
    if (!blocker.granted()) return;
    const PyGILState_STATE gil = PyGILState_Ensure();
    {
      const py::error_scope earlier_error;
      PyObject* result = PyObject_CallFunction(callable.ptr(), "iK", device, lacking);
      if (result == nullptr) PyErr_WriteUnraisable(callable.ptr());
      Py_XDECREF(result);
    }
    PyGILState_Release(gil);
  });
}

// Measure's destructor takes the heaps' locks, which may be held for as long as a device is busy.
struct MeasureWithoutGil {
  void operator()(Measure* measure) const {
    WithoutGil([measure] { delete measure; });
  }
};

void ReleaseTensorsGraph(const py::handle& tensor) {
  if (!IsTensor(ObjectClassifier().Of(tensor.ptr())))
    throw py::type_error("expected a torch.Tensor");
  const c10::TensorImpl* inner = TensorIn(tensor.ptr());
  WithoutGil([&] { ReleaseGraphOf(*inner); });
}

// A frame that only stands for a place in the source: it has no variables and no caller.
py::object EmptyFrame(const py::bytes& file, const std::string& function, int line) {
  const auto code = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(
      PyCode_NewEmpty(std::string(file).c_str(), function.c_str(), line)));
  if (!code) throw py::error_already_set();
  PyFrameObject* frame = PyFrame_New(
      PyThreadState_Get(), reinterpret_cast<PyCodeObject*>(code.ptr()), py::dict().ptr(), nullptr);
  if (frame == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(frame));
}

void TranslateError(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError,
                    py::make_tuple(error.code().value(), error.code().message()).ptr());
  } catch (const c10::Error& error) {
    PyErr_SetObject(PyExc_RuntimeError, Text(error.what_without_backtrace()).ptr());
  }
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  glassheap_attach_python();
  py::register_local_exception_translator(TranslateError);
  const py::call_guard<py::gil_scoped_release> released;
  module.def("install", &Install);
  module.def("is_active", &IsActive);
  module.def("report", [] { return ReportParts(WithoutGil(VerifiedSnapshot)); });
  module.def("last_oom", [] { return ReportParts(WithoutGil(LastOomSnapshot)); });
  module.def("dump", &Dump, released);
  module.def("counters", &ReadCounters);
  module.def("sites", &ReadSites);
  module.def("check", &Check, released);
  module.def("parse_size", &SizeOf);
  module.def("add_pressure_callback", &AddPythonCallback);
  module.def("step", &Step, released);
  module.def("live_bytes", &LiveBytes, released);
  module.def("release_graph", &ReleaseTensorsGraph);
  module.def("mark_graphs", [] {
    const NodeNumber mark = MarkGraphs();
    return py::make_tuple(mark.thread, mark.sequence);
  });
  module.def(
      "release_graphs_since",
      [](uint64_t thread, uint64_t sequence) {
        ReleaseGraphsSince({thread, sequence});
      },
      released);
  module.def("empty_frame", &EmptyFrame);

  py::class_<Tag>(module, "Tag", py::module_local()).def(py::init<std::string>());

  using Owner = std::unique_ptr<Measure, MeasureWithoutGil>;
  py::class_<Measure, Owner>(module, "Measure", py::module_local())
      .def(py::init([](const py::object& device) {
        const auto index = device.is_none() ? std::nullopt : std::optional(device.cast<int>());
        return Owner(WithoutGil([&] { return new Measure(index); }));
      }))
      .def("peak", &Measure::peak, released)
      .def("retained", &Measure::retained, released)
      .def("peak_sites",
           [](const Measure& self) { return Rows(WithoutGil([&] { return self.peak_sites(); })); })
      .def("retained_sites", [](const Measure& self) {
        return Rows(WithoutGil([&] { return self.retained_sites(); }));
      });
}

}  // namespace glassheap
