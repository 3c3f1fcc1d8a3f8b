#include "hooks/sites/sites.h"

#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/function.h>

#include <atomic>
#include <exception>
#include <string>
#include <typeinfo>

#include "absl/strings/strip.h"
#include "hooks/process/import_tables.h"
#include "hooks/process/python_module.h"
#include "hooks/sites/blocks/logging.h"
#include "hooks/sites/blocks/tensor_uses.h"
#include "hooks/sites/describe/file_origins.h"
#include "hooks/sites/forward_log.h"
#include "hooks/sites/labels/module_table.h"
#include "hooks/sites/labels/operators.h"
#include "hooks/sites/labels/tags.h"
#include "hooks/sites/site_cache.h"
#include "hooks/sites/stack_sites.h"

#define GLASSHEAP_NEW_ACCUMULATOR "_ZN5torch8autograd14AccumulateGradC1EN2at6TensorE"

namespace glassheap {

// The constructor AccumulateGrad(Variable), which C++ gives no other way to name.
[[gnu::weak, gnu::visibility("default")]] void ConstructAccumulator(void* node, void* variable) asm(
    GLASSHEAP_NEW_ACCUMULATOR);

namespace {

using torch::autograd::Node;

constinit std::atomic<bool> enabled = false;
constinit std::atomic<BackwardObserver> backward_observer = nullptr;

// AccumulateGrad nodes all have the same sequence number, so they are known by their address.
constexpr uint64_t kAccumulatorNumber = UINT64_MAX;
constinit SiteCache accumulators;
constinit SiteCache accumulators_modules;
constinit SiteCache accumulators_tags;

SiteId ForwardOf(const Node& node, bool allocating) {
  if (node.sequence_nr() == kAccumulatorNumber) {
    const SiteId site = accumulators.Find(HashOf(&node));
    return site != SiteCache::kMiss ? site : kUnknownSite;
  }
  const Forward forward = FindForward(node.thread_id(), node.sequence_nr());
  const BackwardObserver observer = backward_observer.load(std::memory_order_acquire);
  if (allocating && observer != nullptr) {
    observer(node.thread_id(), node.sequence_nr(), forward.next_node);
  }
  return forward.site;
}

[[gnu::noinline]] SiteId SiteInBackward(const Node& node, bool allocating) {
  const SiteId forward = ForwardOf(node, allocating);
  // Python code that builds a graph inside a backward pass is a checkpoint running its forward
  // again, and then its own stack has the better line.
  const bool own_stack = forward == kUnknownSite || c10::GradMode::is_enabled();
  return BackwardSite(own_stack ? PythonSite() : kUnknownSite, forward);
}

ModuleId ModuleOf(const Node& node) {
  if (node.sequence_nr() == kAccumulatorNumber) return accumulators_modules.Find(HashOf(&node));
  return FindForward(node.thread_id(), node.sequence_nr()).module;
}

// Follows a capture on this thread.
ModuleId CapturedModule() {
  if (!BlockLogIsOn()) return 0;
  const auto node = torch::autograd::get_current_node();
  const ModuleId running = !node || c10::GradMode::is_enabled() ? RunningModuleId() : 0;
  return running == 0 && node ? ModuleOf(*node) : running;
}

// A backward pass has the tag of its forward. If that had none, it has the one that the forward's
// thread is in now, which as a rule is the tag around the call of backward().
TagId CapturedTag() {
  if (!BlockLogIsOn()) return 0;
  const auto node = torch::autograd::get_current_node();
  const TagId own = OwnTag();
  if (!node || (own != 0 && c10::GradMode::is_enabled())) return own;
  const TagId forward = node->sequence_nr() == kAccumulatorNumber
                            ? static_cast<TagId>(accumulators_tags.Find(HashOf(node.get())))
                            : FindForward(node->thread_id(), node->sequence_nr()).tag;
  if (forward != 0) return forward;
  return own != 0 ? own : TagOfThread(node->thread_id());
}

BlockLabel CapturedScopes() { return {.module = CapturedModule(), .tag = CapturedTag()}; }

// Not for a Python function's node, whose name() would wait for the GIL.
OperatorId OperatorOf(const Node& node) {
  constinit static SiteCache by_type;
  const uint64_t hash = HashOf(&typeid(node));
  SiteId id = by_type.Find(hash);
  if (id == SiteCache::kMiss) {
    const std::string name = node.name();
    by_type.Insert(hash, id = NumberOperator(absl::StripPrefix(name, "torch::autograd::")));
  }
  return static_cast<OperatorId>(id);
}

BlockLabel LabelInBackward(const Node& node, SiteId site) {
  const bool custom = std::string_view(typeid(node).name()) == "N5torch8autograd6PyNodeE";
  const bool builds_graph = c10::GradMode::is_enabled();
  if (custom && !builds_graph) PythonSite();
  const bool in_python = (custom || builds_graph) && LatestPythonStack().hash != 0;
  BlockLabel label = {.module = CapturedModule(),
                      .phase = in_python && builds_graph ? Phase::kRecompute : Phase::kBackward,
                      .tag = CapturedTag()};
  if (in_python) {
    AddRunningOperator(site, label);
  } else if (!custom) {
    label.op = OperatorOf(node);
  }
  return label;
}

[[gnu::always_inline]] inline SiteId Capture(bool allocating) noexcept {
  try {
    const auto node = torch::autograd::get_current_node();
    const SiteId site = node ? SiteInBackward(*node, allocating) : CallSite();
    // A node that NumberNode missed gets the site of what follows, as a rule its own output.
    LogForward(at::sequence_number::peek(), site, at::RecordFunction::currentThreadId,
               CapturedScopes);
    return site;
  } catch (const std::exception&) {
    return kUnknownSite;  // The host is out of memory.
  }
}

// Views and in-place operators allocate nothing, yet their backward does. These two see each node
// being made. A RecordFunction callback would too, but it would slow down every operator.
uint64_t NumberNode() {
  const uint64_t number = at::sequence_number::get_and_increment();
  if (enabled.load(std::memory_order_relaxed)) Capture(/*allocating=*/false);
  return number;
}

void NewAccumulator(void* node, void* variable) {
  if (!enabled.load(std::memory_order_relaxed)) return ConstructAccumulator(node, variable);
  MarkLeaf(*static_cast<const at::Tensor*>(variable));  // The constructor moves from it.
  ConstructAccumulator(node, variable);
  accumulators.Insert(HashOf(node), Capture(/*allocating=*/false));
  accumulators_modules.Insert(HashOf(node), CapturedModule());
  accumulators_tags.Insert(HashOf(node), CapturedTag());
}

}  // namespace

void StartSites(const Settings& settings) {
  LoadPythonModule();
  enabled.store(settings.sites, std::memory_order_relaxed);
  SetCodeOverrides(settings.user_code, settings.library_code);
  if (!settings.sites) return;
  WatchTensorUses();
  RedirectImports({
      {"_ZN2at15sequence_number17get_and_incrementEv", reinterpret_cast<void*>(&NumberNode)},
      {GLASSHEAP_NEW_ACCUMULATOR, reinterpret_cast<void*>(&NewAccumulator)},
  });
}

SiteId CaptureSite() noexcept {
  return enabled.load(std::memory_order_relaxed) ? Capture(/*allocating=*/true) : kUnknownSite;
}

BlockLabel CaptureLabel(SiteId site) {
  if (const auto node = torch::autograd::get_current_node()) return LabelInBackward(*node, site);
  BlockLabel label = {.module = RunningModuleId(), .tag = OwnTag()};
  AddRunningOperator(site, label);
  // An optimizer may be handed the whole step as a closure, and the engine ends with callbacks.
  if (InBackwardPass()) {
    label.phase = Phase::kBackward;
  } else if (label.module == 0 && InOptimizerStep() && !c10::GradMode::is_enabled()) {
    label.phase = Phase::kOptimizer;
  }
  return label;
}

uint64_t BeginTag(std::string_view name) {
  if (enabled.load(std::memory_order_relaxed)) tensors_seen = true;
  return OpenTag(name, at::RecordFunction::currentThreadId());
}

SiteId CaptureCallSite() noexcept {
  try {
    return enabled.load(std::memory_order_relaxed) ? CallSite() : kUnknownSite;
  } catch (const std::exception&) {
    return kUnknownSite;
  }
}

void SetBackwardObserver(BackwardObserver observer) {
  backward_observer.store(observer, std::memory_order_release);
}

}  // namespace glassheap
