#include "hooks/c10/torch_settings.h"

#include <c10/util/env.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hooks/c10/compat.h"
#include "hooks/c10/errors.h"
#include "hooks/c10/nccl_settings.h"
#include "hooks/process/notice.h"

namespace glassheap {
namespace {

using SettingsHook = std::function<void(const std::string&)>;

constexpr std::array kAlwaysHonoured = {"expandable_segments", "garbage_collection_threshold",
                                        "per_process_memory_fraction", "roundup_power2_divisions",
                                        "throw_on_cudamalloc_oom"};
constexpr std::array kForSegments = {"large_segment_size_mb", "max_non_split_rounding_mb",
                                     "max_split_size_mb"};

thread_local int parsings = 0;

bool Among(const auto& keys, const std::string& key) {
  return std::ranges::find(keys, key) != keys.end();
}

SettingsHook* FindSettingsHook() {
  if (void* getter = dlsym(RTLD_DEFAULT, kSettingsHookGetter)) {
    return &reinterpret_cast<SettingsHook& (*)()>(getter)();
  }
  for (const char* name : kSettingsHookVariables) {
    if (void* variable = dlsym(RTLD_DEFAULT, name)) return static_cast<SettingsHook*>(variable);
  }
  return nullptr;
}

std::string EnvironmentText() {
  return c10::utils::get_env("PYTORCH_CUDA_ALLOC_CONF")
      .value_or(c10::utils::get_env("PYTORCH_ALLOC_CONF").value_or(""));
}

}  // namespace

TorchSettings::Parsing::Parsing() { ++parsings; }

TorchSettings::Parsing::~Parsing() { --parsings; }

bool TorchSettings::Parsing::on_this_thread() { return parsings != 0; }

TorchSettings::TorchSettings(const Settings& own, std::string_view replaced)
    : own_(own), errors_are_fatal_(replaced == "native") {
  // PyTorch's settings do not count here, since they may switch back to pages at any time.
  if (own.backing == Backing::kPages || own.spill != 0) TurnOffNcclGraphRegistrationByDefault();
}

void TorchSettings::Watch(std::function<void()> changed) {
  SettingsHook* hook = FindSettingsHook();
  if (hook == nullptr) {
    Notice("this build of PyTorch hides changes to its allocator settings at run time");
    return;
  }
  their_parser_ = std::move(*hook);
  *hook = [this, changed = std::move(changed)](const std::string& text) {
    {
      const Parsing parsing;
      if (their_parser_) their_parser_(text);
      const absl::MutexLock lock(&mutex_);
      Scan(text);
    }
    changed();
  };
}

void TorchSettings::Scan(const std::string& text) {
  if (!std::exchange(scanned_environment_, true)) Scan(EnvironmentText());
  // The CUDA settings are an inline variable, of which this library has a copy of its own.
  caching::CUDAAllocatorConfig::instance().parseArgs(text);
  const c10::CachingAllocator::ConfigTokenizer tokens(text);
  std::vector<std::string> meaningless;
  std::vector<std::string> for_segments;
  for (size_t i = 0; i + 2 < tokens.size(); i = tokens.skipKey(i) + 2) {
    const std::string& key = tokens[i];
    if (key == "expandable_segments") segments_wanted_ = tokens[i + 2] == "False";
    if (key == "per_process_memory_fraction") fraction_is_new_ = true;
    // The pinned-memory keys belong to another allocator, which stays PyTorch's.
    if (Among(kAlwaysHonoured, key) || absl::StartsWith(key, "pinned_")) continue;
    if (!mentioned_.insert(key).second) continue;
    (Among(kForSegments, key) ? for_segments : meaningless).push_back(key);
  }
  if (!meaningless.empty()) {
    Notice(absl::StrCat("these allocator settings have no effect under Glassheap: ",
                        absl::StrJoin(meaningless, ", ")));
  }
  if (!for_segments.empty() && !segments_wanted_ && own_.backing == Backing::kPages) {
    Notice(absl::StrCat("these allocator settings have no effect on pages, only on private pools: ",
                        absl::StrJoin(for_segments, ", ")));
  }
}

TorchSettings::Reading TorchSettings::Read() {
  Reading reading;
  HeapPolicy& policy = reading.policy;
  policy.backing = own_.backing;
  policy.page_size = own_.page_size;
  policy.check = own_.check;
  reading.never_cache = c10::utils::check_env("PYTORCH_NO_CUDA_MEMORY_CACHING") == true ||
                        c10::utils::check_env("PYTORCH_NO_HIP_MEMORY_CACHING") == true;
  try {
    AddParsed(reading);
  } catch (const c10::Error& error) {
    if (errors_are_fatal_) throw;
    Notice("PyTorch's allocator settings are ignored: ", error.what_without_backtrace());
  }
  const absl::MutexLock lock(&mutex_);
  const std::optional<std::string_view> nccl = NcclRegistrationAskedFor();
  policy.spill = nccl ? 0 : own_.spill;
  if (policy.spill != own_.spill && mentioned_.emplace("spill").second) {
    Notice(*nccl, " is on, and NCCL cannot register host memory, so nothing is spilled");
  }
  if (nccl && policy.backing == Backing::kPages) {
    policy.backing = Backing::kSegments;
    if (mentioned_.emplace(*nccl).second) {
      Notice(*nccl, " is on, and NCCL cannot safely register pages, so segments are used");
    }
  }
  return reading;
}

void TorchSettings::AddParsed(Reading& reading) {
  const Parsing parsing;
  // This makes PyTorch parse the environment first, and throw its own error for a bad value.
  const std::string latest = TorchConfig::last_allocator_settings();
  const absl::MutexLock lock(&mutex_);
  if (!scanned_environment_) {
    // PyTorch's copy would otherwise be made by its first user, such as pinned memory.
    if (their_parser_) their_parser_(latest);
    Scan(latest);
  }

  if (std::exchange(fraction_is_new_, false)) {
    reading.memory_fraction = caching::CUDAAllocatorConfig::per_process_memory_fraction();
  }
  HeapPolicy& policy = reading.policy;
  if (segments_wanted_) policy.backing = Backing::kSegments;
  policy.oversize = TorchConfig::max_split_size();
  policy.oversize_padding = TorchConfig::max_non_split_rounding_size();
  policy.medium_segment = MediumSegmentSize();
  policy.soft_limit = TorchConfig::garbage_collection_threshold();
  const std::vector<size_t>& divisions = TorchConfig::roundup_power2_divisions();
  if (std::ranges::any_of(divisions, [](size_t parts) { return parts > 1; })) {
    policy.divisions.assign(divisions.begin(), divisions.end());
  }
}

}  // namespace glassheap
