#include "hooks/sites/labels/operators.h"

#include <dlfcn.h>

#include <memory>
#include <optional>
#include <ranges>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/strip.h"
#include "allocator/snapshot/code_origin.h"
#include "hooks/process/binaries.h"
#include "hooks/sites/blocks/logging.h"
#include "hooks/sites/blocks/tensor_uses.h"
#include "hooks/sites/describe/symbols.h"
#include "hooks/sites/labels/generated_code.h"
#include "hooks/sites/program_reader.h"
#include "hooks/sites/stack_sites.h"
#include "hooks/sites/unwind/native_stack.h"

namespace glassheap {
namespace {

// What the caches hold: an id plus one, since 0 is a miss, or this for generated code.
constexpr SiteId kGenerated = SiteCache::kIdLimit - 1;
constinit SiteCache operators;
constinit SiteCache generated_modules;

// A map that computes a missing value outside its lock.
template <typename Key, typename Value>
class Memo {
 public:
  Value Get(const Key& key, auto compute) {
    {
      const ForkSafeLock lock(mutex_);
      if (const auto known = values_.find(key); known != values_.end()) return known->second;
    }
    Value value = compute();
    const ForkSafeLock lock(mutex_);
    return values_.try_emplace(key, std::move(value)).first->second;
  }

 private:
  ForkSafeMutex mutex_;
  absl::flat_hash_map<Key, Value> values_ ABSL_GUARDED_BY(mutex_);
};

struct OperatorNames {
  ForkSafeMutex mutex;
  std::vector<std::string> names ABSL_GUARDED_BY(mutex);
  absl::flat_hash_map<std::string, OperatorId> ids ABSL_GUARDED_BY(mutex);
};

OperatorId OperatorAt(uintptr_t address) {
  return Singleton<Memo<uintptr_t, OperatorId>>().Get(address, [&]() -> OperatorId {
    Dl_info info = {};
    if (dladdr(reinterpret_cast<void*>(address - 1), &info) == 0 || info.dli_sname == nullptr)
      return 0;
    const std::string function = ShortFunctionName(info.dli_sname);
    std::string_view name = function;
    if (!absl::ConsumePrefix(&name, "at::_ops::") || !absl::ConsumeSuffix(&name, "::call"))
      return 0;
    return NumberOperator(WithoutOverload(name));
  });
}

OperatorId OutermostOperator() {
  NativeStack stack;
  stack.Walk();
  const auto binaries = LoadedBinaries();
  for (const uintptr_t address : std::views::reverse(stack.addresses())) {
    const Binary* binary = binaries->Containing(address);
    if (binary == nullptr || !BaseName(binary->path).starts_with("libtorch_cpu")) continue;
    if (const OperatorId id = OperatorAt(address)) return id;
  }
  return 0;
}

// A graph calls some operators through a few functions of PyTorch's, most of all in its first run.
std::optional<RawFrame> GeneratedFrame() {
  constexpr size_t kDeepest = 8;
  if (LatestPythonStack().hash == 0) return std::nullopt;
  const RawSite site = Sites().Get(PythonSite());
  for (const RawFrame& frame : site.frames | std::views::take(kDeepest)) {
    if (IsGeneratedFile(frame.file)) return frame;
  }
  return std::nullopt;
}

// Layers that are compiled one by one share their code, so `caller` is part of the key.
GeneratedLine MeaningOf(const RawFrame& frame, ModuleId caller) {
  using Lines = std::shared_ptr<const std::vector<GeneratedLine>>;
  using Key = std::tuple<std::string_view, std::string_view, ModuleId>;
  ProgramReader* reader = AttachedProgramReader();
  if (reader == nullptr) return {};
  const Lines lines = Singleton<Memo<Key, Lines>>().Get({frame.file, frame.function, caller}, [&] {
    const GeneratedFunction function = reader->ReadGenerated(frame.file);
    return std::make_shared<const std::vector<GeneratedLine>>(
        ReadGeneratedLines(function.lines, [&](std::string_view variable) {
          const auto block = function.blocks.find(variable);
          return block != function.blocks.end() ? OwnerOfParameter(block->second) : 0;
        }));
  });
  return frame.position - 1 < lines->size() ? (*lines)[frame.position - 1] : GeneratedLine();
}

void AddGenerated(uint64_t hash, BlockLabel& label) {
  SiteId op = operators.Find(hash);
  SiteId module = generated_modules.Find(hash);
  if (op == SiteCache::kMiss || module == SiteCache::kMiss) {
    const GeneratedLine line = MeaningOf(GeneratedFrame().value_or(RawFrame()), label.module);
    op = (line.op.empty() ? OutermostOperator() : NumberOperator(line.op)) + 1;
    module = (line.module != 0 ? line.module : label.module) + 1;
    operators.Insert(hash, op);
    generated_modules.Insert(hash, module % SiteCache::kIdLimit);
  }
  label.op = static_cast<OperatorId>(op - 1);
  label.module = module - 1;
}

}  // namespace

OperatorId NumberOperator(std::string_view name) {
  auto& table = Singleton<OperatorNames>();
  const ForkSafeLock lock(table.mutex);
  if (const auto known = table.ids.find(name); known != table.ids.end()) return known->second;
  if (name.empty() || table.names.size() == UINT16_MAX) return 0;
  table.names.emplace_back(name);
  return table.ids[name] = static_cast<OperatorId>(table.names.size());
}

std::vector<std::string> ListOperators() {
  auto& table = Singleton<OperatorNames>();
  const ForkSafeLock lock(table.mutex);
  return table.names;
}

void AddRunningOperator(SiteId site, BlockLabel& label) {
  // From the thread's own block, which lies at the top of its stack, so that threads share entries.
  const uintptr_t depth = reinterpret_cast<uintptr_t>(__builtin_thread_pointer()) -
                          reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const uint64_t hash = Mix(Mix(LatestPythonStack().hash, site), depth);
  SiteId entry = operators.Find(hash);
  if (entry == SiteCache::kMiss) {
    entry = GeneratedFrame() ? kGenerated : OutermostOperator() + 1;
    operators.Insert(hash, entry);
  }
  if (entry == kGenerated) return AddGenerated(Mix(hash, label.module), label);
  label.op = static_cast<OperatorId>(entry - 1);
}

}  // namespace glassheap
