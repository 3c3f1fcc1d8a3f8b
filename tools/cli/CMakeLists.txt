file(GLOB sources CONFIGURE_DEPENDS "*.cc")
add_executable(glassheap_cli ${sources})
target_link_libraries(glassheap_cli PRIVATE CLI11::CLI11 glassheap_replay_core glassheap_views)
set_target_properties(glassheap_cli PROPERTIES OUTPUT_NAME glassheap
                      RUNTIME_OUTPUT_DIRECTORY "${GLASSHEAP_PREFIX}/bin")
# The argument parser is large, header-only and runs once.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0
                            COMPILE_DEFINITIONS GLASSHEAP_VERSION="${PROJECT_VERSION}")
