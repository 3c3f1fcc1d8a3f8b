#include "hooks/python/liveness/liveness.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "hooks/python/cpython/objects.h"
#include "hooks/python/liveness/next_access.h"

namespace glassheap {
namespace {

using Action = Instruction::Action;
using Place = Instruction::Place;
using Kind = PathStep::Kind;

std::string LineName(const RunningFrame& frame, int line) {
  const std::string_view file = frame.file();
  return absl::StrCat(file.substr(file.rfind('/') + 1), ":", line);
}

// A notebook's cell and an imported module end, but their variables stay.
bool IsScript(const RunningFrame& frame) {
  if (TextOf(ItemOf(frame.globals, "__name__")) != "__main__") return false;
  const std::string_view file = frame.file();
  return file == TextOf(ItemOf(frame.globals, "__file__")) ||
         (file == "<string>" && glassheap_outer_frame(frame.frame) == nullptr);
}

bool IsAssignedUnderGuard(const Bytecode& code, Place place, std::string_view name) {
  for (size_t index = 0; index < code.instructions().size(); ++index) {
    const Instruction& instruction = code.instructions()[index];
    if (instruction.Does(Action::kStore, place) && instruction.Names(name) &&
        code.IsGuarded(index)) {
      return true;
    }
  }
  return false;
}

// What the instruction does to any object's attribute or item of this name.
Access AccessToMember(const Bytecode& code, ptrdiff_t index, std::string_view member) {
  const Instruction& instruction = code.At(index);
  if (instruction.action != Action::kLoad || !instruction.Names(member)) return Access::kNone;
  if (instruction.place == Place::kAttribute) return UseOfLoad(code, index - 1, index);
  const bool reads_item = instruction.place == Place::kConstant &&
                          !code.At(index + 1).Does(Action::kStore, Place::kItem);
  return reads_item ? Access::kUse : Access::kNone;
}

// What the instruction after one that loads `owner` does to its member.
Access AccessThroughOwner(const Bytecode& code, ptrdiff_t next, PyObject* owner,
                          std::string_view member) {
  const Instruction& instruction = code.At(next);
  if (instruction.Does(Action::kStore, Place::kAttribute) ||
      (instruction.place == Place::kConstant && code.At(next + 1).place == Place::kItem)) {
    return instruction.Names(member) ? Access::kOverwrite : Access::kNone;
  }
  if (instruction.place == Place::kConstant && PyDict_Check(owner)) return Access::kNone;
  // A method, or whoever is given the owner, may read any member.
  const bool plain =
      instruction.Does(Action::kLoad, Place::kAttribute) && !ClassHas(owner, instruction.name);
  return plain ? Access::kNone : Access::kUse;
}

}  // namespace

const Bytecode& Liveness::BytecodeOf(PyCodeObject* code) {
  return decoded_.try_emplace(code, code).first->second;
}

const RunningFrame* Liveness::TopLevelOf(PyObject* globals) const {
  const auto runs = [&](const RunningFrame& f) { return f.globals == globals && f.IsTopLevel(); };
  if (std::ranges::count_if(frames_, runs) != 1) return nullptr;
  return &*std::ranges::find_if(frames_, runs);
}

bool Liveness::Reads(PyCodeObject* code, std::string_view global, bool itself) {
  if (itself && Mentions(code->co_names, global)) {
    for (const Instruction& instruction : BytecodeOf(code).instructions()) {
      if (instruction.Does(Action::kLoad, Place::kGlobal) && instruction.Names(global)) return true;
    }
  }
  return std::ranges::any_of(ItemsOf(code->co_consts), [&](PyObject* constant) {
    return PyCode_Check(constant) && Reads(reinterpret_cast<PyCodeObject*>(constant), global, true);
  });
}

bool Liveness::FunctionsRead(PyObject* globals, std::string_view name) {
  bool read = std::ranges::any_of(frames_, [&](const RunningFrame& frame) {
    return frame.globals == globals && Reads(frame.code, name, !frame.IsTopLevel());
  });
  // Those that a notebook's earlier cells defined.
  VisitItems(globals, [&](PyObject*, PyObject* value) {
    read = read || (PyFunction_Check(value) && PyFunction_GET_GLOBALS(value) == globals &&
                    Reads(reinterpret_cast<PyCodeObject*>(PyFunction_GET_CODE(value)), name, true));
  });
  return read;
}

std::optional<HoldEvidence> Liveness::WhyUnused(const Variable& variable, bool lenient) {
  return Check(variable, lenient, HoldReason::kUnused);
}

std::optional<HoldEvidence> Liveness::WhyUnread(const Variable& variable) {
  return Check(variable, /*lenient=*/true, HoldReason::kNotReadAgain);
}

std::optional<HoldEvidence> Liveness::Check(const Variable& variable, bool lenient,
                                            HoldReason reason) {
  const bool local = variable.frame != nullptr;
  const RunningFrame* frame = local ? variable.frame : TopLevelOf(variable.globals);
  if (frame == nullptr) return std::nullopt;
  const Place place = local ? Place::kLocal : Place::kGlobal;
  const Bytecode& code = BytecodeOf(frame->code);
  const NextAccess ahead = FindNextAccess(code, frame->offset, [&](ptrdiff_t index) {
    return AccessToVariable(code, index, place, variable.name,
                            /*any_read=*/reason == HoldReason::kNotReadAgain);
  });
  if (ahead.uses || (!local && FunctionsRead(variable.globals, variable.name))) return std::nullopt;
  const Holder name = {{Kind::kVariable, std::string(variable.name)}};
  if (ahead.overwrite) {
    return HoldEvidence{reason, name, LineName(*frame, code.LineOf(*ahead.overwrite))};
  }
  if (!local && !IsScript(*frame)) return std::nullopt;
  if (!lenient && !IsAssignedUnderGuard(code, place, variable.name)) return std::nullopt;
  return HoldEvidence{reason, name};
}

bool Liveness::CalleesRead(const RunningFrame& frame, std::string_view member) {
  return std::ranges::any_of(frames_, [&](const RunningFrame& other) {
    if (!other.users || &other == &frame || (other.thread == frame.thread && &other < &frame)) {
      return false;
    }
    const Bytecode& code = BytecodeOf(other.code);
    return FindNextAccess(code, other.offset,
                          [&](ptrdiff_t i) { return AccessToMember(code, i, member); })
        .uses;
  });
}

// For `variable.member = ...` or `variable["member"] = ...`, whose variable is loaded at `load`.
std::optional<UnusedMember> Liveness::CheckAssignment(const RunningFrame& frame, size_t load) {
  const Bytecode& code = BytecodeOf(frame.code);
  const Instruction& source = code.instructions()[load];
  const Instruction& target = code.instructions()[load + 1];
  const std::string_view variable = TextOf(source.name);
  const std::string_view member = TextOf(target.name);
  const bool item = target.place == Place::kConstant;
  const bool local = source.place == Place::kLocal;
  PyObject* owner = local ? ValueOfLocal(frame, variable) : ItemOf(frame.globals, variable);
  PyObject* dictionary = item ? owner : DictionaryOf(owner);
  PyObject* value = member.empty() ? nullptr : ItemOf(dictionary, member);
  if (value == nullptr || PyObject_GC_IsTracked(value) == 0) return std::nullopt;
  const NextAccess ahead = FindNextAccess(code, frame.offset, [&](ptrdiff_t index) {
    const Instruction& instruction = code.At(index);
    if (instruction.place != source.place || !instruction.Names(variable)) {
      return AccessToMember(code, index, member);
    }
    return instruction.action == Action::kLoad ? AccessThroughOwner(code, index + 1, owner, member)
                                               : Access::kUse;
  });
  if (ahead.uses || !ahead.overwrite || CalleesRead(frame, member)) return std::nullopt;
  if (!local && FunctionsRead(frame.globals, variable)) return std::nullopt;
  const Holder name = {{Kind::kVariable, std::string(variable)},
                       {item ? Kind::kKey : Kind::kAttribute, std::string(member)}};
  const std::string line = LineName(frame, code.LineOf(*ahead.overwrite));
  return UnusedMember{owner, dictionary, value, {HoldReason::kUnused, name, line}};
}

std::vector<UnusedMember> Liveness::UnusedMembers() {
  std::vector<UnusedMember> members;
  for (const RunningFrame& frame : frames_) {
    if (!frame.users) continue;
    const Bytecode& code = BytecodeOf(frame.code);
    for (ptrdiff_t index = 0; index < std::ssize(code.instructions()); ++index) {
      const bool loads = code.At(index).Does(Action::kLoad, Place::kLocal) ||
                         code.At(index).Does(Action::kLoad, Place::kGlobal);
      const bool stores = code.At(index + 1).Does(Action::kStore, Place::kAttribute) ||
                          (code.At(index + 1).place == Place::kConstant &&
                           code.At(index + 2).place == Place::kItem);
      if (!loads || !stores) continue;
      if (auto member = CheckAssignment(frame, index)) members.push_back(*std::move(member));
    }
  }
  return members;
}

}  // namespace glassheap
