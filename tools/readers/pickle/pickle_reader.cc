#include "tools/readers/pickle/pickle_reader.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/readers/pickle/pickle_arguments.h"
#include "tools/readers/pickle/pickle_opcodes.h"

namespace glassheap {
namespace {

using Ref = Pickle::Ref;
using Type = Pickle::Type;

constexpr uint64_t kNewestProtocol = 5;
constexpr int kDeepestPickle = 100;
constexpr size_t kTallestStack = 10'000'000;  // Python hands over items in batches of 1000.
constexpr Ref kUnset = UINT32_MAX;

class Machine {
 public:
  explicit Machine(Input& input) : in_(input) {}

  absl::StatusOr<Pickle> Run() && {
    while (in_.status().ok()) {
      const auto opcode = static_cast<Opcode>(in_.Unsigned(1));
      if (opcode == Opcode::kStop) break;
      if (!RunMemo(opcode) && !RunScalar(opcode) && !RunContainer(opcode)) RunControl(opcode);
    }
    pickle_.set_root(Top());
    if (!in_.status().ok()) return in_.status();
    return std::move(pickle_);
  }

 private:
  // clang-format off
  bool RunMemo(Opcode opcode) {
    switch (opcode) {
      case Opcode::kBinGet: Get(in_.Unsigned(1)); return true;
      case Opcode::kLongBinGet: Get(in_.Unsigned(4)); return true;
      case Opcode::kGet: Get(in_.DecimalLine().value_or(kUnset)); return true;
      case Opcode::kMemoize: memo_.push_back(Top()); return true;
      case Opcode::kBinPut: Put(in_.Unsigned(1)); return true;
      case Opcode::kLongBinPut: Put(in_.Unsigned(4)); return true;
      case Opcode::kPut: Put(in_.DecimalLine().value_or(kUnset)); return true;
      default: return false;
    }
  }

  bool RunScalar(Opcode opcode) {
    switch (opcode) {
      case Opcode::kNone: Push(Pickle::kNone); return true;
      case Opcode::kNewTrue: PushInteger(1); return true;
      case Opcode::kNewFalse: PushInteger(0); return true;
      case Opcode::kInt:
      case Opcode::kLong: PushInteger(in_.DecimalLine()); return true;
      case Opcode::kBinInt: PushInteger(in_.Signed(4)); return true;
      case Opcode::kBinInt1: PushInteger(in_.Unsigned(1)); return true;
      case Opcode::kBinInt2: PushInteger(in_.Unsigned(2)); return true;
      case Opcode::kLong1: PushInteger(in_.Signed(in_.Unsigned(1))); return true;
      case Opcode::kLong4: PushInteger(in_.Signed(in_.Unsigned(4))); return true;
      case Opcode::kFloat: in_.Line(); Push(Pickle::kOther); return true;
      case Opcode::kBinFloat: in_.Bytes(8); Push(Pickle::kOther); return true;
      case Opcode::kString: PushText(in_.QuotedLine()); return true;
      case Opcode::kUnicode: PushText(in_.UnicodeLine()); return true;
      case Opcode::kShortBinString:
      case Opcode::kShortBinBytes:
      case Opcode::kShortBinUnicode: PushText(in_.Bytes(in_.Unsigned(1))); return true;
      case Opcode::kBinString:
      case Opcode::kBinBytes:
      case Opcode::kBinUnicode: PushText(in_.Bytes(in_.Unsigned(4))); return true;
      case Opcode::kBinUnicode8:
      case Opcode::kBinBytes8:
      case Opcode::kByteArray8: PushText(in_.Bytes(in_.Unsigned(8))); return true;
      default: return false;
    }
  }

  bool RunContainer(Opcode opcode) {
    switch (opcode) {
      case Opcode::kEmptyList:
      case Opcode::kEmptyTuple:
      case Opcode::kEmptySet: Collect(Type::kList, 0); return true;
      case Opcode::kEmptyDict: Collect(Type::kDict, 0); return true;
      case Opcode::kList:
      case Opcode::kTuple:
      case Opcode::kFrozenSet: Collect(Type::kList, PopMark()); return true;
      case Opcode::kDict: Collect(Type::kDict, PopMark()); return true;
      case Opcode::kTuple1: Collect(Type::kList, 1); return true;
      case Opcode::kTuple2: Collect(Type::kList, 2); return true;
      case Opcode::kTuple3: Collect(Type::kList, 3); return true;
      case Opcode::kAppend: Extend(Type::kList, 1); return true;
      case Opcode::kAppends:
      case Opcode::kAddItems: Extend(Type::kList, PopMark()); return true;
      case Opcode::kSetItem: Extend(Type::kDict, 2); return true;
      case Opcode::kSetItems: Extend(Type::kDict, PopMark()); return true;
      default: return false;
    }
  }

  void RunControl(Opcode opcode) {
    switch (opcode) {
      case Opcode::kProto: return CheckProtocol(in_.Unsigned(1));
      case Opcode::kFrame: in_.Bytes(8); return;
      case Opcode::kMark: return PushMark();
      case Opcode::kPop: return Drop(Available() == 0 ? PopMark() : 1);
      case Opcode::kPopMark: return Drop(PopMark());
      case Opcode::kDup: return Push(Top());
      case Opcode::kGlobal:
      case Opcode::kInst:
      case Opcode::kStackGlobal: return RefuseCode(opcode);
      default: return in_.Damaged(absl::StrFormat("opcode 0x%02x", static_cast<int>(opcode)));
    }
  }
  // clang-format on

  void CheckProtocol(uint64_t protocol) {
    if (protocol <= kNewestProtocol) return;
    in_.Fail(absl::StrCat("uses pickle protocol ", protocol, ", and this version of Glassheap ",
                          "reads up to ", kNewestProtocol));
  }

  void RefuseCode(Opcode opcode) {
    constexpr size_t kShown = 60;
    if (opcode != Opcode::kStackGlobal) {
      PushText(in_.Line());
      PushText(in_.Line());
    }
    if (!Has(2)) return;
    in_.Fail(absl::StrCat("is not a PyTorch memory snapshot: the pickle would run code (",
                          pickle_.Text(stack_.rbegin()[1]).substr(0, kShown), ".",
                          pickle_.Text(stack_.back()).substr(0, kShown), "); nothing was run"));
  }

  size_t Available() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

  bool Has(size_t count) {
    if (Available() < count) in_.Damaged("a value is missing");
    return in_.status().ok();
  }

  Ref Top() { return Has(1) ? stack_.back() : Pickle::kNone; }
  void Drop(size_t count) { stack_.resize(stack_.size() - count); }

  void Push(Ref ref) {
    if (stack_.size() >= kTallestStack) in_.Damaged("too many loose values");
    stack_.push_back(ref);
  }
  void PushInteger(std::optional<uint64_t> number) {
    Push(number ? pickle_.AddInteger(*number) : Pickle::kOther);
  }
  void PushText(std::string_view text) { Push(pickle_.AddText(text)); }

  void CheckDepth(size_t depth) {
    if (depth <= kDeepestPickle) return;
    in_.Fail(absl::StrCat("is nested deeper than the limit of ", kDeepestPickle, " levels"));
  }

  void PushMark() {
    marks_.push_back(stack_.size());
    CheckDepth(marks_.size());
  }

  // Returns the number of values above the mark.
  size_t PopMark() {
    if (marks_.empty()) {
      in_.Damaged("a mark is missing");
      return 0;
    }
    const size_t count = Available();
    marks_.pop_back();
    return count;
  }

  // Moves the top `count` values into `container`.
  void Fill(Ref container, Type type, size_t count) {
    if (pickle_.TypeOf(container) != type || (type == Type::kDict && count % 2 != 0)) {
      return in_.Damaged("items that fit no container");
    }
    CheckDepth(static_cast<size_t>(pickle_.Append(container, std::span(stack_).last(count))));
    Drop(count);
  }

  void Collect(Type type, size_t count) {
    if (!Has(count)) return;
    const Ref container = pickle_.AddContainer(type);
    Fill(container, type, count);
    Push(container);
  }

  void Extend(Type type, size_t count) {
    if (Has(count + 1)) Fill(stack_[stack_.size() - count - 1], type, count);
  }

  void Put(uint64_t index) {
    // Picklers count up, so a leap could only serve to make the memo huge.
    if (index > in_.offset() + UINT8_MAX) return in_.Damaged("a memo number out of order");
    if (index >= memo_.size()) memo_.resize(index + 1, kUnset);
    memo_[index] = Top();
  }

  void Get(uint64_t index) {
    if (index >= memo_.size() || memo_[index] == kUnset) return in_.Damaged("an unknown memo");
    Push(memo_[index]);
  }

  PickleArguments in_;
  Pickle pickle_;
  std::vector<Ref> stack_;
  std::vector<size_t> marks_;
  std::vector<Ref> memo_;
};

}  // namespace

bool LooksLikePickle(std::string_view start) {
  for (const std::string_view opening :
       {"\x80", "(dp", "(lp", "(dV", "(l(", "}q", "]q", "}(", "]("}) {
    if (start.starts_with(opening)) return true;
  }
  return false;
}

absl::StatusOr<Pickle> ReadPickle(Input& input) { return Machine(input).Run(); }

}  // namespace glassheap
