# The library that `run` has the CUDA driver load into the measured program. It brings its own C++ runtime
# and exports only its entry points. It is never sanitized, since the program around it is not.

if(NOT TARGET gpuscope_cuda_headers OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  return()
endif()
file(GLOB witness_sources CONFIGURE_DEPENDS src/witness/*.cpp)
add_library(gpuscope_witness MODULE ${witness_sources}
  src/sources/witness/wire.cpp src/recording/operation_codec.cpp src/util/cupti_library.cpp src/util/fork_gate.cpp)
set_target_properties(gpuscope_witness PROPERTIES OUTPUT_NAME gpuscope-witness)
target_include_directories(gpuscope_witness PRIVATE src)
target_compile_options(gpuscope_witness PRIVATE ${gpuscope_compile_options})
target_link_libraries(gpuscope_witness PRIVATE gpuscope_cuda_headers ${CMAKE_DL_LIBS} pthread)
target_link_options(gpuscope_witness PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,--as-needed
  -Wl,-z,nodelete -Wl,-z,defs -Wl,--version-script=${PROJECT_SOURCE_DIR}/src/witness/exports.map)
gpuscope_companion(gpuscope_witness)
