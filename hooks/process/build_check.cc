#include "hooks/process/build_check.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>

#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>

namespace glassheap {
namespace {

constexpr char kHowToRebuild[] =
    "Build Glassheap again in this environment: pip install --force-reinstall --no-cache-dir "
    "followed by its source, or for C++ run CMake with -DGLASSHEAP_TORCH_DIR=<this LibTorch>.";

[[gnu::format(printf, 1, 2)]] const char* FormatMismatch(const char* format, ...) {
  static char text[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof(text), format, arguments);
  va_end(arguments);
  return text;
}

// PyTorch's one C function that tells its version. In old releases it is missing or answers 0.
uint64_t TorchVersion(const char* library) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return 0;
  auto* function = reinterpret_cast<uint64_t (*)()>(dlsym(handle, "aoti_torch_abi_version"));
  const uint64_t version = function != nullptr ? function() : 0;
  dlclose(handle);
  return version;
}

const char* CheckTorch() {
  const char* library = LoadedLibrary("libtorch_cpu");
  if (library == nullptr) return nullptr;  // Glassheap will bring the one that it was built for.
  if (LoadedLibrary("libc10_cuda") == nullptr) {
    return FormatMismatch(
        "Glassheap needs a CUDA build of PyTorch, but this process has one without CUDA (%s). "
        "Install PyTorch %s, or run the program without Glassheap.",
        library, GLASSHEAP_TORCH_VERSION);
  }
  const uint64_t version = TorchVersion(library);
  const bool recent_enough = version >> 48 >= 0x020a;
  char loaded[32] = "older than 2.10";
  if (recent_enough) {
    snprintf(loaded, sizeof(loaded), "%d.%d.%d", static_cast<uint8_t>(version >> 56),
             static_cast<uint8_t>(version >> 48), static_cast<uint8_t>(version >> 40));
  }
  if (strcmp(loaded, GLASSHEAP_TORCH_RELEASE) == 0) return nullptr;
  return FormatMismatch(
      "Glassheap was built for PyTorch %s, but this process has PyTorch %s (%s). %s",
      GLASSHEAP_TORCH_VERSION, loaded, library, recent_enough ? kHowToRebuild : "Upgrade PyTorch.");
}

const char* CheckCuda() {
  const char* torch = LoadedLibrary("libc10_cuda");
  void* handle = torch != nullptr ? dlopen(torch, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  // The runtime that PyTorch itself depends on; other packages may have brought another. Asking it
  // for its version would start CUDA, so the answer comes from its file's name.
  Dl_info runtime{};
  dladdr(dlsym(handle, "cudaRuntimeGetVersion"), &runtime);
  dlclose(handle);
  const char* name =
      runtime.dli_fname != nullptr ? strstr(runtime.dli_fname, "libcudart") : nullptr;
  const char* suffix = name != nullptr ? strstr(name, ".so.") : nullptr;
  int major = 0;
  if (suffix == nullptr || sscanf(suffix, ".so.%d", &major) != 1) return nullptr;
  if (major == GLASSHEAP_CUDA_MAJOR) return nullptr;
  return FormatMismatch(
      "Glassheap was built for PyTorch with CUDA %d, but this one uses CUDA %d (%s). %s",
      GLASSHEAP_CUDA_MAJOR, major, torch, kHowToRebuild);
}

const char* CheckPython(const char* folder) {
  const PythonModule python = FindPythonModule(folder);
  if (python.found || !python.needed) return nullptr;
  return FormatMismatch("Glassheap was not built for this process's Python %s: %s has %s. %s",
                        python.version, folder,
                        *python.file != '\0' ? python.file : "no Python module", kHowToRebuild);
}

}  // namespace

const char* CheckBuild(const char* folder) {
  const char* mismatch = CheckTorch();
  if (mismatch == nullptr) mismatch = CheckCuda();
  return mismatch != nullptr ? mismatch : CheckPython(folder);
}

const char* LoadedLibrary(const char* stem) {
  const auto visit = [](dl_phdr_info* info, size_t, void* argument) {
    const char*& wanted = *static_cast<const char**>(argument);
    const char* name = basename(info->dlpi_name);
    const size_t length = strlen(wanted);
    if (strcspn(name, ".-") != length || strncmp(name, wanted, length) != 0) return 0;
    wanted = info->dlpi_name;
    return 1;
  };
  return dl_iterate_phdr(visit, &stem) != 0 ? stem : nullptr;
}

PythonModule FindPythonModule(const char* folder) {
  PythonModule python;
  auto* version = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "Py_GetVersion"));
  auto* running = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "Py_IsInitialized"));
  int major = 0;
  int minor = 0;
  if (!version || !running || sscanf(version(), "%d.%d", &major, &minor) != 2) return python;
  python.needed = running() != 0;
  const char* flavour = strstr(version(), "free-threading") != nullptr ? "t" : "";
  snprintf(python.version, sizeof(python.version), "%d.%d%s", major, minor, flavour);
  char prefix[48];
  const int length =
      snprintf(prefix, sizeof(prefix), "_native.cpython-%d%d%s-", major, minor, flavour);
  DIR* listing = opendir(folder);
  if (listing == nullptr) return python;
  for (const dirent* entry; !python.found && (entry = readdir(listing)) != nullptr;) {
    if (fnmatch("_native.*.so", entry->d_name, 0) != 0) continue;
    snprintf(python.file, sizeof(python.file), "%s", entry->d_name);
    python.found = strncmp(entry->d_name, prefix, length) == 0;
  }
  closedir(listing);
  return python;
}

}  // namespace glassheap
