# For GLASSHEAP_DEMO_ONLY. Most of a file's compile time goes into the same few library headers, so
# they are parsed once: one set for the targets that use PyTorch, and one for the rest.

set(common_headers
  <algorithm> <array> <atomic> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex>
  <optional> <set> <span> <string> <string_view> <thread> <vector>
  <absl/container/btree_map.h> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/container/inlined_vector.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
  <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/strings/str_split.h>
  <absl/synchronization/mutex.h>)
set(torch_headers <c10/cuda/CUDACachingAllocator.h> <torch/csrc/autograd/function.h>)

glassheap_targets_under(targets "${PROJECT_SOURCE_DIR}")

file(CONFIGURE OUTPUT empty.cc CONTENT "")
foreach(kind common torch)
  add_library(glassheap_${kind}_headers OBJECT "${PROJECT_BINARY_DIR}/empty.cc")
  # Linking to Abseil would be a cycle, since its own sources use these headers too.
  target_include_directories(glassheap_${kind}_headers SYSTEM PRIVATE
                             "$<TARGET_PROPERTY:absl::strings,INTERFACE_INCLUDE_DIRECTORIES>")
  target_precompile_headers(glassheap_${kind}_headers PRIVATE ${common_headers})
  if(kind STREQUAL "torch" AND GLASSHEAP_WITH_TORCH)
    target_link_libraries(glassheap_torch_headers PRIVATE glassheap_c10)
    target_precompile_headers(glassheap_torch_headers PRIVATE ${torch_headers})
  endif()
endforeach()

foreach(target ${targets})
  get_target_property(type ${target} TYPE)
  get_target_property(sources ${target} SOURCES)
  get_target_property(options ${target} COMPILE_OPTIONS)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  # A precompiled header fits only C++ that is compiled with the same options.
  if(type MATCHES "INTERFACE|UTILITY" OR sources MATCHES "\\.c(;|$)"
     OR options MATCHES "-fno-exceptions|(^|;)-g")
    continue()
  endif()
  set(kind common)
  if("glassheap_torch" IN_LIST libraries)
    set(kind torch)
  endif()
  # Programs would get -fPIE, and Abseil's -Wvla changes one of GCC's predefined macros.
  target_compile_options(${target} PRIVATE -fPIC -Wno-vla)
  get_target_property(visibility ${target} CXX_VISIBILITY_PRESET)
  if(visibility STREQUAL "default")
    # The headers' types are hidden, and GCC would warn of each class that has one as a field.
    target_compile_options(${target} PRIVATE -Wno-attributes)
  endif()
  target_precompile_headers(${target} REUSE_FROM glassheap_${kind}_headers)
endforeach()
