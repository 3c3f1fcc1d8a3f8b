#include "hooks/python/frames/running_frames.h"

#include <algorithm>

#include "hooks/python/cpython/objects.h"
#include "hooks/sites/sites.h"

namespace glassheap {

std::vector<RunningFrame> ListRunningFrames() {
  std::vector<RunningFrame> frames;
  for (PyThreadState* thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get());
       thread != nullptr; thread = PyThreadState_Next(thread)) {
    for (auto* frame = glassheap_top_frame(thread); frame != nullptr;
         frame = glassheap_outer_frame(frame)) {
      const GlassheapFrame view = glassheap_describe_frame(frame);
      frames.push_back({view, frame, thread, !IsLibraryFile(TextOf(view.code->co_filename))});
    }
  }
  std::ranges::reverse(frames);
  return frames;
}

PyObject* ValueOfLocal(const RunningFrame& frame, std::string_view name) {
  for (int index = 0; index < frame.code->co_nlocalsplus; ++index) {
    if (NameOfLocal(frame.code, index) != name) continue;
    int borrowed = 0;
    PyObject* value = glassheap_local(frame.frame, index, &borrowed);
    return value != nullptr && PyCell_Check(value) ? PyCell_GET(value) : value;
  }
  return nullptr;
}

}  // namespace glassheap
