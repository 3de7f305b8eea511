gpuscope_standin(standin_cuda_queue queue cuda 1 standins/cuda.cpp standins/cuda_queue.cpp)
target_compile_definitions(standin_cuda_queue PRIVATE
  cuCtxSynchronize=replaced_synchronize cuDevicePrimaryCtxRelease_v2=replaced_release)

function(gpuscope_test_program source library)
  cmake_path(GET source STEM name)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${library} gpuscope_settings)
endfunction()

if(TARGET gpuscope)
  gpuscope_test_program(examples/live.cpp gpuscope)
  gpuscope_test_program(tests/library_user.cpp gpuscope)
  gpuscope_test_program(bench/region_cost.cpp gpuscope)
endif()
gpuscope_test_program(bench/simulated_week.cpp gpuscope_core)
gpuscope_test_program(bench/nvml_floor.cpp ${CMAKE_DL_LIBS})
