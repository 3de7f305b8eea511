# Libraries come from the distribution's packages and are linked statically. Configuring downloads nothing.

foreach(header CLI/CLI.hpp fmt/core.h nlohmann/json.hpp tl/expected.hpp sqlite3.h boost/version.hpp)
  string(MAKE_C_IDENTIFIER "GPUSCOPE_HEADER_${header}" variable)
  find_file(${variable} ${header})
  if(NOT ${variable})
    message(FATAL_ERROR "${header} is missing: run scripts/deps")
  endif()
endforeach()
find_path(GPUSCOPE_EIGEN Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)
find_library(GPUSCOPE_SQLITE libsqlite3.a REQUIRED)

add_library(gpuscope_dependencies INTERFACE)
target_include_directories(gpuscope_dependencies SYSTEM INTERFACE ${GPUSCOPE_EIGEN})
target_link_libraries(gpuscope_dependencies INTERFACE ${GPUSCOPE_SQLITE} m)

# NVIDIA's headers are optional: the parts that need CUPTI are left out without them. Its libraries are
# only ever opened at run time.
set(GPUSCOPE_CUDA_ROOT "" CACHE PATH "A CUDA toolkit, or the folder that scripts/deps made")
find_path(GPUSCOPE_CUDA_INCLUDE cupti_pmsampling.h
  HINTS ${GPUSCOPE_CUDA_ROOT} ENV GPUSCOPE_DEPS ${PROJECT_SOURCE_DIR}/.deps ENV CUDA_HOME /usr/local/cuda
  PATH_SUFFIXES targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include include)
if(GPUSCOPE_CUDA_INCLUDE)
  add_library(gpuscope_cuda_headers INTERFACE)
  target_include_directories(gpuscope_cuda_headers SYSTEM INTERFACE ${GPUSCOPE_CUDA_INCLUDE})
else()
  message(STATUS "No CUPTI headers (12.6 or later): building without the witness, --kernels and --counters")
endif()
