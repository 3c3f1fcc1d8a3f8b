// The frames that Python's threads are running, read in place: locals() would copy their values.
#ifndef GLASSHEAP_HOOKS_PYTHON_FRAMES_RUNNING_FRAMES_H_
#define GLASSHEAP_HOOKS_PYTHON_FRAMES_RUNNING_FRAMES_H_

#include <Python.h>

#include <string_view>
#include <vector>

#include "hooks/python/cpython/objects.h"

namespace glassheap {

struct RunningFrame : GlassheapFrame {
  _PyInterpreterFrame* frame = nullptr;
  PyThreadState* thread = nullptr;
  bool users = false;  // Its code is not a library's.

  std::string_view file() const { return TextOf(code->co_filename); }
  std::string_view function() const { return TextOf(code->co_name); }
  bool IsTopLevel() const { return locals == globals; }
};

// Each thread's frames together, the outermost first. Valid while the GIL is held.
std::vector<RunningFrame> ListRunningFrames();

// Null if the frame has no such variable. It looks through a closure's cell.
PyObject* ValueOfLocal(const RunningFrame& frame, std::string_view name);

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_PYTHON_FRAMES_RUNNING_FRAMES_H_
