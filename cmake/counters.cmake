# The helper that samples hardware counters for --counters.

if(TARGET gpuscope_cuda_headers)
  file(GLOB helper_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/helper/*.cpp)
  add_executable(gpuscope_counters ${helper_sources})
  set_target_properties(gpuscope_counters PROPERTIES OUTPUT_NAME gpuscope-counters)
  target_link_libraries(gpuscope_counters PRIVATE gpuscope_core gpuscope_cuda_headers)
  gpuscope_companion(gpuscope_counters)
endif()
