# A library that tests put in place of NVIDIA's, as build/standins/FOLDER/libNAME.so.VERSION. Never installed.
function(gpuscope_standin target folder name version)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version} CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standins/${folder})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

gpuscope_standin(standin_nvml driver nvidia-ml 1 standins/nvml.cpp standins/nvml_recent.cpp standins/nvml_machine.cpp)
gpuscope_standin(standin_old_nvml old-driver nvidia-ml 1 standins/nvml.cpp standins/nvml_machine.cpp)
gpuscope_standin(standin_cuda driver cuda 1 standins/cuda.cpp)

if(EXISTS ${GPUSCOPE_CUDA_INCLUDE}/nvml.h)
  add_library(nvml_layout OBJECT nvml_layout.cpp)
  target_link_libraries(nvml_layout PRIVATE gpuscope_settings gpuscope_cuda_headers)
endif()

find_package(GTest REQUIRED)
find_library(GPUSCOPE_RAPIDCHECK rapidcheck REQUIRED)
file(GLOB property_sources CONFIGURE_DEPENDS properties/*.cpp)
add_executable(properties ${property_sources})
set_target_properties(properties PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(properties PRIVATE -O0)  # They compile for longer than they run.
target_link_libraries(properties PRIVATE gpuscope_core GTest::gtest_main ${GPUSCOPE_RAPIDCHECK})

file(GLOB further_programs CONFIGURE_DEPENDS cmake/*.cmake)
foreach(file ${further_programs})
  include(${file})
endforeach()
