# The targets are always compiled, so that they keep up with the code. scripts/fuzz links them.
if(GPUSCOPE_SANITIZE MATCHES fuzzer-no-link)
  # Only the part of the core that they can reach, which builds in a third of the time.
  set(reached ${core_sources})
  list(FILTER reached INCLUDE REGEX
       "/src/(util|analysis|sources/logs)/|/(boards|rails|readings|meter_device|wire|testimony|operation_codec)\\.cpp")
  add_library(fuzzed_core STATIC ${reached})
  target_link_libraries(fuzzed_core PUBLIC gpuscope_settings gpuscope_dependencies)
endif()

foreach(name log wire)
  add_library(${name}_fuzz_target OBJECT fuzz/${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzz_target PUBLIC gpuscope_settings gpuscope_dependencies)
  if(TARGET fuzzed_core)
    add_executable(${name}_fuzzer $<TARGET_OBJECTS:${name}_fuzz_target>)
    target_link_libraries(${name}_fuzzer PRIVATE fuzzed_core)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()
