if(TARGET gpuscope_witness)
  gpuscope_standin(standin_cupti cupti cupti 13 standins/cupti_tracing.cpp)
  target_link_libraries(standin_cupti PRIVATE gpuscope_cuda_headers standin_cuda)

  add_executable(traced_program standins/traced_program.cpp)
  set_target_properties(traced_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(traced_program PRIVATE gpuscope_cuda_headers standin_cuda standin_cupti ${CMAKE_DL_LIBS})
  target_link_options(traced_program PRIVATE -Wl,-z,now,-z,relro)
endif()
