# run.py builds them with libFuzzer. In other builds each runs on one input, for test_seeds.py.
function(glassheap_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc libfuzzer_entry.cc)
  if(GLASSHEAP_SANITIZE MATCHES "fuzzer")
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name}_fuzzer PRIVATE one_input.cc)
    target_compile_options(${name}_fuzzer PRIVATE -O0)
  endif()
  set_target_properties(${name}_fuzzer PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  target_link_libraries(${name}_fuzzer PRIVATE glassheap_options ${ARGN})
endfunction()

glassheap_fuzzer(dump glassheap_views)
glassheap_fuzzer(log glassheap_views)
glassheap_fuzzer(pickle glassheap_views)
glassheap_fuzzer(settings glassheap_base)
glassheap_fuzzer(trace glassheap_readers)
