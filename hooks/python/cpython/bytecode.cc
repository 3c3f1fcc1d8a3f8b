// Goes by the instructions' names, which have changed less between versions than their numbers.
#include "hooks/python/cpython/bytecode.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "hooks/python/cpython/objects.h"

namespace glassheap {
namespace {

using Action = Instruction::Action;
using Place = Instruction::Place;

// From these versions on, the lowest bit of the argument is a flag.
constexpr int kGlobalShift = 1;
constexpr int kAttributeShift = PY_VERSION_HEX >= 0x030C0000 ? 1 : 0;

Action ActionOf(std::string_view name) {
  if (name.starts_with("LOAD_")) return Action::kLoad;
  if (name.starts_with("STORE_")) return Action::kStore;
  if (name.starts_with("DELETE_")) return Action::kDelete;
  if (name == "RETURN_VALUE" || name == "RETURN_CONST") return Action::kReturn;
  const bool inspects = name.starts_with("FORMAT_") || name == "CONVERT_VALUE" ||
                        name.ends_with("_NONE") || name == "POP_TOP";
  return inspects ? Action::kInspect : Action::kOther;
}

class Decoder {
 public:
  explicit Decoder(PyCodeObject* code) : code_(code) {}

  // `end` is the offset after the instruction's caches.
  void Add(std::string_view name, uint32_t argument, int offset, int end) {
    if (name == "PUSH_NULL" || name == "NOP" || name == "NOT_TAKEN") return;
    // Two in one, such as STORE_FAST_LOAD_FAST.
    for (const std::string_view second : {"_LOAD_FAST", "_STORE_FAST"}) {
      if (const size_t at = name.find(second); at != std::string_view::npos) {
        Add(name.substr(0, at), argument >> 4, offset, end);
        Add(name.substr(at + 1), argument & 15, offset, end);
        return;
      }
    }
    Instruction instruction{.action = ActionOf(name), .offset = offset};
    if (instruction.action <= Action::kDelete) Locate(name, argument, instruction);
    if (absl::StrContains(name, "JUMP") || name == "FOR_ITER" || name == "SEND") {
      const int distance = static_cast<int>(argument);
      instruction.jump = absl::StrContains(name, "BACKWARD") ? end - distance : end + distance;
    }
    instruction.falls_through = !(name.starts_with("JUMP_") && !absl::StrContains(name, "_IF_")) &&
                                instruction.action != Action::kReturn &&
                                !absl::StrContains(name, "RAISE");
    instructions.push_back(instruction);
  }

  std::vector<Instruction> instructions;

 private:
  void Locate(std::string_view name, uint32_t argument, Instruction& instruction) const {
    const auto set = [&](Place place, PyObject* names, uint32_t index) {
      if (index >= Py_SIZE(names)) return;
      instruction.place = place;
      instruction.name = PyTuple_GET_ITEM(names, index);
    };
    const bool loads = instruction.action == Action::kLoad;
    if (absl::StrContains(name, "_FAST") || name.ends_with("DEREF") || name == "LOAD_CLOSURE") {
      set(Place::kLocal, code_->co_localsplusnames, argument);
    } else if (name.ends_with("_NAME") || name == "LOAD_FROM_DICT_OR_GLOBALS") {
      set(Place::kGlobal, code_->co_names, argument);
    } else if (name.ends_with("_GLOBAL")) {
      set(Place::kGlobal, code_->co_names, argument >> (loads ? kGlobalShift : 0));
    } else if (name == "LOAD_ATTR") {
      set(Place::kAttribute, code_->co_names, argument >> kAttributeShift);
    } else if (name == "LOAD_METHOD" || name == "STORE_ATTR" || name == "DELETE_ATTR") {
      set(Place::kAttribute, code_->co_names, argument);
    } else if (name == "LOAD_CONST") {
      set(Place::kConstant, code_->co_consts, argument);
    } else if (name == "STORE_SUBSCR") {
      instruction.place = Place::kItem;
    }
  }

  PyCodeObject* code_;
};

// Six bits a byte, the highest first, as long as bit 6 is set.
int ReadNumber(std::string_view& table) {
  int number = 0;
  for (bool more = true; more && !table.empty(); table.remove_prefix(1)) {
    number = number << 6 | (table.front() & 63);
    more = (table.front() & 64) != 0;
  }
  return number;
}

std::string_view BytesOf(PyObject* bytes) {
  return {PyBytes_AS_STRING(bytes), static_cast<size_t>(PyBytes_GET_SIZE(bytes))};
}

}  // namespace

bool Instruction::Names(std::string_view text) const { return TextOf(name) == text; }

Bytecode::Bytecode(PyCodeObject* code) : code_(code) {
  PyObject* names = GlobalOf("opcode", "opname");
  if (names == nullptr || !PyList_Check(names) || Py_SIZE(names) < 256) return;
  PyObject* bytes = PyCode_GetCode(code);
  if (bytes == nullptr) {
    PyErr_Clear();
    return;
  }
  const std::string_view units = BytesOf(bytes);
  const int count = static_cast<int>(units.size() / 2);
  const auto name_at = [&](size_t at) {
    return TextOf(PyList_GET_ITEM(names, static_cast<uint8_t>(units[2 * at])));
  };
  Decoder decoder(code);
  uint32_t argument = 0;
  for (int at = 0, start = 0, end = 0; at < count; at = end) {
    argument = argument << 8 | static_cast<uint8_t>(units[2 * static_cast<size_t>(at) + 1]);
    for (end = at + 1; end < count && name_at(end) == "CACHE";) ++end;
    if (name_at(at) == "EXTENDED_ARG") continue;
    decoder.Add(name_at(at), argument, start, end);
    argument = 0;
    start = end;
  }
  Py_DECREF(bytes);
  instructions_ = std::move(decoder.instructions);
}

const Instruction& Bytecode::At(ptrdiff_t index) const {
  static constexpr Instruction kNothing;
  return index < 0 || index >= std::ssize(instructions_) ? kNothing : instructions_[index];
}

size_t Bytecode::IndexAt(int offset) const {
  const auto after = std::ranges::upper_bound(instructions_, offset, {}, &Instruction::offset);
  return after == instructions_.begin() ? 0 : after - instructions_.begin() - 1;
}

std::vector<size_t> Bytecode::SuccessorsOf(size_t index) const {
  std::vector<size_t> successors;
  const Instruction& instruction = instructions_[index];
  if (instruction.falls_through) successors.push_back(index + 1);
  if (const auto target = instruction.jump) {
    const auto first = std::ranges::lower_bound(instructions_, *target, {}, &Instruction::offset);
    successors.push_back(first - instructions_.begin());
  }
  std::erase(successors, instructions_.size());
  return successors;
}

int Bytecode::LineOf(size_t index) const {
  return PyCode_Addr2Line(code_, 2 * instructions_[index].offset);
}

bool Bytecode::IsGuarded(size_t index) const {
  const int offset = instructions_[index].offset;
  for (std::string_view table = BytesOf(code_->co_exceptiontable); !table.empty();) {
    const int start = ReadNumber(table);
    const int length = ReadNumber(table);
    if (start <= offset && offset < start + length) return true;
    ReadNumber(table);  // The handler.
    ReadNumber(table);  // Its stack depth.
  }
  return false;
}

}  // namespace glassheap
