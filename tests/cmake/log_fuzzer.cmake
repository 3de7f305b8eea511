# Always compiled, so that it keeps up with the code. scripts/fuzz-logs links it.
add_library(log_fuzz_target OBJECT fuzz/log_fuzzer.cpp)
target_link_libraries(log_fuzz_target PUBLIC gpuscope_settings gpuscope_dependencies)
if(GPUSCOPE_SANITIZE MATCHES fuzzer-no-link)
  # Only the part of the core that it can reach, which builds in a third of the time.
  set(reached ${core_sources})
  list(FILTER reached INCLUDE REGEX "/src/(util|analysis|sources/logs)/|/(boards|rails|readings|meter_device)\\.cpp")
  add_executable(log_fuzzer ${reached})
  target_link_libraries(log_fuzzer PRIVATE log_fuzz_target)
  target_link_options(log_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
