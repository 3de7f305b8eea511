# Always compiled, so that it keeps up with the code. scripts/fuzz-logs links it.
add_library(log_fuzz_target OBJECT fuzz/log_fuzzer.cpp)
target_link_libraries(log_fuzz_target PUBLIC gpuscope_core)
if(GPUSCOPE_SANITIZE MATCHES fuzzer-no-link)
  add_executable(log_fuzzer)
  target_link_libraries(log_fuzzer PRIVATE log_fuzz_target)
  target_link_options(log_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
