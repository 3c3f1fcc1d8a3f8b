#include "hooks/python/models/next_calls.h"

#include <algorithm>
#include <ranges>
#include <string_view>

#include "absl/strings/match.h"
#include "hooks/holders/torch/python_objects.h"
#include "hooks/python/cpython/bytecode.h"
#include "hooks/python/cpython/objects.h"

namespace glassheap {
namespace {

using Place = Instruction::Place;

// The function that a global, or a method of `self`, stands for.
PyCodeObject* CalleeOf(const Instruction& instruction, const RunningFrame& frame) {
  PyObject* function = nullptr;
  if (instruction.place == Place::kGlobal) {
    function = ItemOf(frame.globals, TextOf(instruction.name));
  } else if (PyObject* self = ValueOfLocal(frame, "self")) {
    function = _PyType_Lookup(Py_TYPE(self), instruction.name);
  }
  if (function == nullptr || !PyFunction_Check(function)) return nullptr;
  return reinterpret_cast<PyCodeObject*>(PyFunction_GET_CODE(function));
}

bool Calls(const Instruction& instruction, const RunningFrame& frame, std::string_view word) {
  if (instruction.action != Instruction::Action::kLoad ||
      (instruction.place != Place::kGlobal && instruction.place != Place::kAttribute)) {
    return false;
  }
  const auto has_word = [&](PyObject* name) { return absl::StrContains(TextOf(name), word); };
  if (has_word(instruction.name)) return true;
  const PyCodeObject* callee = frame.users ? CalleeOf(instruction, frame) : nullptr;
  return callee != nullptr && std::ranges::any_of(ItemsOf(callee->co_names), has_word);
}

// Whether the instruction at `later` runs as often as the one at `now`: no loop begins or ends in
// between and, with `always`, no branch leads past it.
bool RunsWith(const Bytecode& code, size_t now, size_t later, bool always) {
  const auto& all = code.instructions();
  for (size_t i = 0; i < all.size(); ++i) {
    const int target = all[i].jump.value_or(all[i].offset);
    const bool back = target < all[i].offset;
    const bool between = now < i && i < later;
    const bool comes_again = back && target <= all[now].offset && between;
    const bool loop_goes_on =
        std::any_of(all.begin() + static_cast<ptrdiff_t>(comes_again ? later : all.size()),
                    all.end(), [&](const Instruction& other) { return other.jump == target; });
    if (comes_again && !loop_goes_on) return false;
    if (back && i > later && target > all[now].offset && target <= all[later].offset) return false;
    if (always && between && all[i].falls_through && target > all[later].offset) return false;
  }
  return true;
}

}  // namespace

NextCalls ReadNextCalls(std::span<const RunningFrame> callers) {
  NextCalls next;
  bool zero_grad = false;
  bool innermost = true;
  for (const RunningFrame& frame : std::views::reverse(callers)) {
    const Bytecode code(frame.code);
    if (code.instructions().empty()) return next;
    next.known = true;
    next.backward = next.backward || frame.function() == kBackwardFunction;
    size_t since = code.IndexAt(frame.offset);
    for (size_t i = since + 1; i < code.instructions().size(); ++i) {
      const Instruction& instruction = code.instructions()[i];
      if (!next.backward) {
        zero_grad = zero_grad || Calls(instruction, frame, "zero_grad");
        if (!Calls(instruction, frame, "backward") && !Calls(instruction, frame, "autograd"))
          continue;
        next.backward = true;
        next.backward_at_once = innermost && RunsWith(code, since, i, /*always=*/false);
        next.zero_grad_first = zero_grad && RunsWith(code, since, i, /*always=*/false);
        since = i;
      } else if (frame.users && instruction.place == Place::kAttribute &&
                 instruction.Names("step")) {
        next.accumulates = !RunsWith(code, since, i, /*always=*/true);
        return next;
      }
    }
    innermost = innermost && !frame.users;
  }
  return next;
}

}  // namespace glassheap
