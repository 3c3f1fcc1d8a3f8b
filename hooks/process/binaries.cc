#include "hooks/process/binaries.h"

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "hooks/process/fork_safe_mutex.h"

namespace glassheap {
namespace {

struct CachedBinaries {
  ForkSafeMutex mutex;
  std::shared_ptr<const Binaries> binaries ABSL_GUARDED_BY(mutex);
};

std::string RealPath(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return error ? path : real.string();
}

std::pair<uint64_t, uint64_t> LoadsAndUnloads() {
  std::pair<uint64_t, uint64_t> counts;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* result) {
        *static_cast<std::pair<uint64_t, uint64_t>*>(result) = {info->dlpi_adds, info->dlpi_subs};
        return 1;
      },
      &counts);
  return counts;
}

int AddBinary(dl_phdr_info* info, size_t, void* result) {
  static const std::string& program = *new std::string(RealPath("/proc/self/exe"));
  auto& binaries = *static_cast<Binaries*>(result);
  Binary binary{.path = info->dlpi_name, .base = info->dlpi_addr, .begin = UINTPTR_MAX};
  binary.kind = binaries.all.empty() ? BinaryKind::kProgram : KindOfLibrary(binary.path);
  if (binary.kind == BinaryKind::kProgram) binary.path = program;
  for (int i = 0; i < info->dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = info->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD) continue;
    binary.begin = std::min<uintptr_t>(binary.begin, binary.base + segment.p_vaddr);
    binary.end = std::max<uintptr_t>(binary.end, binary.base + segment.p_vaddr + segment.p_memsz);
  }
  // Glassheap is never unloaded, and so neither is what it depends on.
  binary.may_unload = binary.kind == BinaryKind::kOther || binary.kind == BinaryKind::kCuda;
  binaries.all.push_back(std::move(binary));
  // Nor is what was loaded at the start. dlopen appends to the list, so that includes all up to the
  // loader's own entry.
  if (info->dlpi_addr == getauxval(AT_BASE)) {
    for (Binary& earlier : binaries.all) earlier.may_unload = false;
  }
  binaries.loads = info->dlpi_adds;
  binaries.unloads = info->dlpi_subs;
  return 0;
}

}  // namespace

const Binary* Binaries::Containing(uintptr_t address) const {
  const auto after = std::ranges::upper_bound(all, address, {}, &Binary::begin);
  return after != all.begin() && address < (after - 1)->end ? &*(after - 1) : nullptr;
}

const Binary* Binaries::Named(std::string_view path) const {
  for (const Binary& binary : all) {
    if (binary.path == path) return &binary;
  }
  return nullptr;
}

std::shared_ptr<const Binaries> LoadedBinaries() {
  auto& latest = Singleton<CachedBinaries>();
  const auto counts = LoadsAndUnloads();
  {
    const ForkSafeLock lock(latest.mutex);
    const auto& known = latest.binaries;
    if (known && std::pair(known->loads, known->unloads) == counts) return known;
  }
  auto binaries = std::make_shared<Binaries>();
  dl_iterate_phdr(AddBinary, binaries.get());
  std::ranges::sort(binaries->all, {}, &Binary::begin);
  const ForkSafeLock lock(latest.mutex);
  return latest.binaries = binaries;
}

uint64_t UnloadCount() { return LoadsAndUnloads().second; }

BinaryKind KindOfLibrary(std::string_view path) {
  using enum BinaryKind;
  const std::string_view name = BaseName(path);
  // Wheels and LibTorch's archives put a hash after a hyphen.
  const std::string_view stem = name.substr(0, name.find_first_of(".-"));
  const auto is_any = [&](std::initializer_list<std::string_view> stems) {
    return std::ranges::count(stems, stem) != 0;
  };
  if (is_any({"libglassheap", "libglassheap_preload"})) return kGlassheap;
  if (is_any({"libcuda", "libcudart", "libcupti"})) return kCuda;
  if (is_any({"libtorch", "libtorch_cpu", "libtorch_cuda", "libtorch_cuda_linalg",
              "libtorch_nvshmem", "libtorch_python", "libc10", "libc10_cuda"})) {
    return kTorch;
  }
  const bool system = is_any(
      {"libc", "ld", "libpthread", "libdl", "libstdc++", "libgcc_s", "libgomp", "libpython3"});
  return system ? kSystem : kOther;
}

const std::string& GlassheapFolder() {
  static const std::string& folder = *new std::string([] {
    const auto binaries = LoadedBinaries();
    const Binary* own = binaries->Containing(reinterpret_cast<uintptr_t>(&UnloadCount));
    return std::string(FolderOf(FolderOf(RealPath(own->path))));
  }());
  return folder;
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view FolderOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

}  // namespace glassheap
