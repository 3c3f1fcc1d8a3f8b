// The plain C form of control.h.
#include <string>
#include <string_view>
#include <utility>

#include "tools/sim/control.h"

namespace glassheap::sim {
namespace {

template <typename Owner, typename Value>
using Member = std::pair<std::string_view, Value Owner::*>;

constexpr Member<Options, bool> kSwitches[] = {
    {"referee", &Options::referee},       {"late", &Options::late},
    {"real_bytes", &Options::real_bytes}, {"virtual_memory", &Options::virtual_memory},
    {"aliasing", &Options::aliasing},     {"peers", &Options::peers},
    {"sharing", &Options::sharing}};

constexpr Member<Counters, uint64_t> kCounters[] = {
    {"calls", &Counters::calls},
    {"memory_calls", &Counters::memory_calls},
    {"event_calls", &Counters::event_calls},
    {"device_waits", &Counters::device_waits},
    {"mapped_bytes", &Counters::mapped_bytes},
    {"priced_ns", &Counters::priced_ns},
    {"ns_priced_by_size", &Counters::priced_ns},  // Two released names for it.
    {"ns_priced_by_mapping", &Counters::priced_ns},
    {"kernels", &Counters::kernels}};

constexpr Member<Resources, uint64_t> kResources[] = {
    {"bytes", &Resources::bytes},       {"handles", &Resources::handles},
    {"mappings", &Resources::mappings}, {"reservations", &Resources::reservations},
    {"segments", &Resources::segments}, {"events", &Resources::events}};

constexpr Member<DeviceMemory, uint64_t> kDeviceMemory[] = {
    {"total", &DeviceMemory::total},
    {"used", &DeviceMemory::used},
    {"peak", &DeviceMemory::peak},
    {"refusals", &DeviceMemory::refusals},
    {"other_process", &DeviceMemory::other_process}};

constexpr Member<MappingUse, uint64_t> kMappingUse[] = {
    {"mappings_held", &MappingUse::held},
    {"mappings_peak", &MappingUse::peak},
    {"mappings_refused", &MappingUse::refusals}};

template <typename Owner, typename Value, size_t kCount>
Value Owner::*Find(const Member<Owner, Value> (&members)[kCount], std::string_view name) {
  for (const auto& member : members) {
    if (member.first == name) return member.second;
  }
  return nullptr;
}

uint64_t Get(std::string_view name, int device) {
  if (const auto member = Find(kCounters, name)) return GetCounters().*member;
  if (const auto member = Find(kResources, name)) return Outstanding().*member;
  if (const auto member = Find(kDeviceMemory, name)) return GetDeviceMemory(device).*member;
  if (const auto member = Find(kMappingUse, name)) return GetMappingUse().*member;
  if (name == "mapped_ranges") return MappedRanges(device);
  if (name == "mapping_limit") return CurrentOptions().mapping_limit;
  if (name == "devices") return CurrentOptions().devices;
  return name.starts_with("cu") ? CallCount(name) : -1;
}

}  // namespace

extern "C" {

int64_t glassheap_sim_active() { return 1; }

int64_t glassheap_sim_set(const char* name, int64_t value) {
  Options options = CurrentOptions();
  if (const auto member = Find(kSwitches, name)) {
    options.*member = value != 0;
  } else if (std::string_view(name) == "mapping_limit" && value >= 0) {
    options.mapping_limit = value;
  } else {
    return -1;
  }
  Reconfigure(options);
  return 0;
}

int64_t glassheap_sim_get(const char* name, int64_t device) {
  return static_cast<int64_t>(Get(name, static_cast<int>(device)));
}

void glassheap_sim_reset_counters() { ResetCounters(); }

int64_t glassheap_sim_enqueue(int64_t device, uint64_t stream, uint64_t address, uint64_t size,
                              int64_t writes) {
  const Range range{address, size};
  const std::span<const Range> used(&range, 1);
  const auto index = static_cast<int>(device);
  const bool accepted =
      writes != 0 ? Enqueue(index, stream, {}, used) : Enqueue(index, stream, used, {});
  return accepted ? 0 : -1;
}

void glassheap_sim_complete_all() { CompleteAll(); }

const char* glassheap_sim_take_violations() {
  thread_local std::string text;
  text.clear();
  for (const Violation& violation : TakeViolations()) text += violation.text + "\n";
  return text.c_str();
}

void glassheap_sim_fail_call(const char* function, uint64_t call, int64_t code, int64_t sticky) {
  FailCall({function, call, static_cast<int>(code), sticky != 0});
}

int64_t glassheap_sim_clear_faults() { return ClearFaults(); }

void glassheap_sim_set_other_process_memory(int64_t device, uint64_t bytes) {
  SetOtherProcessMemory(static_cast<int>(device), bytes);
}

}  // extern "C"

}  // namespace glassheap::sim
