// Follows every operator through PyTorch's profiling callbacks, which leave its dispatch as it is.
//
// Operators nest: one_hot calls zeros and scatter_, and item calls _local_scalar_dense. Each write
// is worked out once, when the operator that itself launched the kernel ends. Views and operators
// that only call others launch nothing, and cost nothing more.
#include <ATen/record_function.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <memory>

#include "tools/sim/values.h"
#include "tools/sim/values/evaluate.h"
#include "tools/sim/values/known.h"
#include "tools/sim/values/reads.h"

namespace glassheap::sim {
namespace {

struct Call : at::ObserverContext {
  const Operator* op = nullptr;
  std::vector<c10::IValue> arguments;
  Call* caller = nullptr;
  uint64_t launches_before = 0;
  uint64_t callees_launches = 0;
  bool answers = false;  // It has told the device what its reads give.
};

constinit thread_local Call* innermost = nullptr;
constinit thread_local uint64_t launches_seen = 0;  // As of the end of the last outermost call.

// The host's own operators are not followed, and none of the program's modes applies to them.
struct OnHost {
  at::DisableRecordFunctionGuard unobserved;
  c10::impl::ForceDispatchKeyGuard plain{
      c10::DispatchKeySet(c10::DispatchKey::BackendSelect),
      c10::default_excluded_set | c10::autograd_dispatch_keyset_with_ADInplaceOrView};
};

ReadKind KindOf(const at::Tensor& tensor) {
  if (tensor.is_floating_point() || tensor.is_complex()) return ReadKind::kFloat;
  if (tensor.numel() > 1) return ReadKind::kMany;
  return tensor.scalar_type() == at::kBool ? ReadKind::kBool : ReadKind::kInteger;
}

// What an operator reads only to check its arguments is of no interest.
void Note(const Call& call, const at::Tensor& tensor, Certainty certainty, bool is_true) {
  const Call* outermost = &call;
  for (const Call* caller = call.caller; caller != nullptr; caller = caller->caller) {
    if (caller->answers) return;
    if (caller->op->shape_from_values) return NoteRead(ReadKind::kShape, certainty, is_true);
    // A custom operator's code is the program's own.
    if (caller->op->schema->name().starts_with("aten::")) outermost = caller;
  }
  // Many floats are moved to be saved or offloaded, not to be looked at.
  if (!outermost->op->reads_for_program || (tensor.is_floating_point() && tensor.numel() > 1))
    return;
  NoteRead(outermost->op->tests ? ReadKind::kBool : KindOf(tensor), certainty, is_true);
}

void AnswerItem(Call& call) {
  const OnHost guard;
  const at::Tensor host = Load(call.arguments[0].toTensor()).host;
  call.answers = host.defined() && host.numel() == 1;
  if (call.answers) AnswerReads({static_cast<const char*>(host.const_data_ptr()), host.nbytes()});
}

void AnswerSize(Call& call) {
  const OnHost guard;
  const std::optional<int64_t> size = ResultSize(*call.op, call.arguments);
  if (!size) return;
  NoteRead(ReadKind::kShape, Load(call.arguments[0].toTensor()).certainty, false);
  AnswerReads({reinterpret_cast<const char*>(&*size), sizeof(*size)});
  call.answers = true;
}

void EndCopy(const Call& call) {
  const at::Tensor& to = call.arguments[0].toTensor();
  const at::Tensor& from = call.arguments[1].toTensor();
  const auto on_host = [](const at::Tensor& tensor) {
    return tensor.is_cpu() && tensor.layout() == at::kStrided &&
           !tensor.key_set().has(c10::DispatchKey::Python);
  };
  if (!IsOnDevice(to) && !IsOnDevice(from)) return;
  const OnHost guard;
  if (IsOnDevice(to) && !IsSmall(to)) return Forget(to);
  const Value value = on_host(from) ? Value{from, Certainty::kComputed} : Load(from);
  if (IsOnDevice(to)) {
    // The two may be parts of one storage.
    const bool shared = IsOnDevice(from) && from.is_alias_of(to) && value.host.defined();
    return Store(to, shared ? value.host.clone() : value.host, value.certainty);
  }
  if (!on_host(to)) return;
  if (value.host.defined()) to.copy_(value.host);
  Note(call, from, value.certainty, to.numel() == 1 && to.is_nonzero());
}

std::unique_ptr<at::ObserverContext> Start(const at::RecordFunction& function) {
  const std::optional<c10::OperatorName> name = function.operator_name();
  const Operator* op = name ? FindOperator(*name) : nullptr;
  if (op == nullptr || function.inputs().size() < op->schema->arguments().size()) return nullptr;
  auto call = std::make_unique<Call>();
  call->op = op;
  call->arguments.assign(function.inputs().end() - op->schema->arguments().size(),
                         function.inputs().end());
  call->launches_before = ThreadLaunches();
  if (innermost == nullptr && call->launches_before != launches_seen) MarkAllStandIn();
  const bool reads =
      op->rule == Rule::kItem || op->rule == Rule::kNonzero || op->rule == Rule::kUnique;
  if (reads && IsOnDevice(call->arguments[0].toTensor())) {
    op->rule == Rule::kItem ? AnswerItem(*call) : AnswerSize(*call);
  }
  call->caller = std::exchange(innermost, call.get());
  return call;
}

void End(const at::RecordFunction& function, at::ObserverContext* context) {
  if (context == nullptr) return;
  const auto& call = static_cast<const Call&>(*context);
  const Operator& op = *call.op;
  const uint64_t launches = ThreadLaunches() - call.launches_before;
  innermost = call.caller;
  if (innermost != nullptr) innermost->callees_launches += launches;
  if (innermost == nullptr) launches_seen = ThreadLaunches();
  if (call.answers) AnswerReads({});

  const size_t count = op.schema->returns().size();
  const Values all = function.outputs();
  const Values results = all.size() >= count ? all.last(count) : Values();
  if (op.rule == Rule::kCopy && op.schema->overload_name().empty() && op.schema->is_mutable()) {
    if (!results.empty()) EndCopy(call);
  } else if (launches > (op.rule == Rule::kJoins ? 0 : call.callees_launches)) {
    const OnHost guard;
    Evaluate(op, call.arguments, results);
  }
  if (results.empty()) return;
  if (op.rule == Rule::kEmpty) MarkEmpty(results[0].toTensor());
  if (op.rule == Rule::kFindsFaults && results[0].isTensor()) MarkSeldomTrue(results[0].toTensor());
  if (op.rule == Rule::kItem && IsOnDevice(call.arguments[0].toTensor())) {
    const OnHost guard;
    const at::Tensor& tensor = call.arguments[0].toTensor();
    Note(call, tensor, Load(tensor).certainty,
         !results[0].toScalar().equal(0) && !results[0].toScalar().equal(false));
  }
}

void Follow() {
  at::addGlobalCallback(at::RecordFunctionCallback(Start, End)
                            .needsInputs(true)
                            .needsOutputs(true)
                            .scopes({at::RecordScope::FUNCTION}));
}

// All that the device can tell of a read is its size.
void NoteUnfollowedRead(uint64_t size, bool is_count, bool is_true) {
  const ReadKind kind = is_count    ? ReadKind::kShape
                        : size == 1 ? ReadKind::kBool
                        : size <= 4 ? ReadKind::kFloat
                        : size == 8 ? ReadKind::kInteger
                                    : ReadKind::kMany;
  NoteRead(kind, Certainty::kUnknown, is_true);
}

}  // namespace
}  // namespace glassheap::sim

const glassheap::sim::ValueLibrary* glassheap_sim_value_library() {
  namespace sim = glassheap::sim;
  static constexpr sim::ValueLibrary kLibrary = {sim::Follow, sim::NoteUnfollowedRead,
                                                 sim::LoadBytes, sim::StoreBytes};
  return &kLibrary;
}
