#include "hooks/python/bindings/attach.h"

#include <Python.h>

#include <atomic>

#include "absl/cleanup/cleanup.h"
#include "hooks/diagnosis/diagnosis.h"
#include "hooks/holders/graph/python_runtime.h"
#include "hooks/holders/torch/python_objects.h"
#include "hooks/python/bindings/gil.h"
#include "hooks/python/cpython/objects.h"
#include "hooks/python/frames/shutdown.h"
#include "hooks/python/frames/site_frames.h"
#include "hooks/python/models/python_program.h"
#include "hooks/python/objects/python_heap.h"

namespace glassheap {
namespace {

constexpr auto kLongestWaitToCollect = std::chrono::seconds(1);
// A finalizer may be waiting for a lock that the operator's thread holds.
constexpr auto kLongestCollection = std::chrono::seconds(10);

// Even if the program has switched the collector off.
RetainedReferences CollectNow() {
  const bool was_enabled = PyGC_Enable() != 0;
  // What finalizers have touched may survive the first one.
  PyGC_Collect();
  PyGC_Collect();
  if (!was_enabled) PyGC_Disable();
  return nullptr;
}

// Also where the program wrapped it in another error.
bool DiedOfOutOfMemory() {
  PyObject* error = GlobalOf("sys", "last_value");
  for (int depth = 0; depth < 100 && error && PyExceptionInstance_Check(error); ++depth) {
    if (NameOfType(error) == "OutOfMemoryError") return true;
    error = reinterpret_cast<PyBaseExceptionObject*>(error)->cause;
  }
  return false;
}

PyObject* AtExit(PyObject* /*self*/, PyObject* /*arguments*/) {
  const bool died = DiedOfOutOfMemory();
  PyThreadState* const own = PyEval_SaveThread();
  WriteExitDump(died);
  PyEval_RestoreThread(own);
  Py_RETURN_NONE;
}

// The exit dump is written while Python's variables still exist. If this fails, the dump is still
// written at exit(), only without holders.
void ScheduleExitDump() {
  static PyMethodDef function = {"glassheap_exit_dump", AtExit, METH_NOARGS, nullptr};
  static std::atomic<bool> scheduled = false;
  if (Py_IsInitialized() == 0 || scheduled.exchange(true)) return;
  CallAtExit(function);
}

class CPython final : public PythonRuntime {
 public:
  const char* UnknownVersion() override { return glassheap_unknown_version(); }

  bool IsRunning() override {
    return Py_IsInitialized() != 0 && glassheap_is_finalizing() == 0 && ShutdownBlocker().granted();
  }

  bool WithGil(const Job& job, Clock::time_point deadline) override {
    if (!glassheap_holds_gil()) return RunOnNewThread(job, deadline);
    PyObject* type = nullptr;
    PyObject* value = nullptr;
    PyObject* traceback = nullptr;
    PyErr_Fetch(&type, &value, &traceback);
    const absl::Cleanup restore = [&] { PyErr_Restore(type, value, traceback); };
    job();
    return true;
  }

  // Inside an operator, autograd and other dispatch keys are off, so that a finalizer's tensors
  // would lose their grad_fn. A new thread has none of that state.
  void Collect() override {
    PyThreadState* const own = glassheap_holds_gil() ? PyEval_SaveThread() : nullptr;
    const absl::Cleanup resume = [&] {
      if (own != nullptr) PyEval_RestoreThread(own);
    };
    RunOnNewThread(CollectNow, Clock::now() + kLongestWaitToCollect,
                   Clock::now() + kLongestCollection);
  }

  std::unique_ptr<ObjectHeap> Open(GraphBuilder& graph) override {
    return std::make_unique<PythonHeap>(graph);
  }

  void VisitNodes(const std::function<void(torch::autograd::Node*)>& visit) override {
    ObjectClassifier classifier;
    const CollectorPause pause;
    VisitTracked([&](PyObject* object) {
      const ObjectKind object_kind = classifier.Of(object);
      // A ctx does not keep its node, which another thread may be taking apart.
      if (object_kind == ObjectKind::kCustomNode) return true;
      VisitNodeIn(object, object_kind, [&](auto* node, uint32_t) { visit(node); });
      return true;
    });
  }

  bool ClearAttributes(torch::autograd::Node& node) override {
    PyObject* context = ContextOf(node);
    if (context == nullptr) return false;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject* attributes = DictionaryOf(context);
    const bool had_any = attributes != nullptr && PyDict_GET_SIZE(attributes) > 0;
    if (had_any) PyDict_Clear(attributes);
    PyGILState_Release(gil);
    return had_any;
  }
};

}  // namespace
}  // namespace glassheap

extern "C" void glassheap_attach_python() {
  static auto* const python = new glassheap::CPython;
  glassheap::AttachFrames();
  glassheap::AttachPython(python);
  glassheap::AttachProgram(*python);
  glassheap::ScheduleExitDump();
}
