cmake_minimum_required(VERSION 3.22)
project(gpuscope VERSION 0.1.0 DESCRIPTION "time for the GPU" LANGUAGES C CXX)

option(GPUSCOPE_TESTS "Build the tests and their stand-in libraries" OFF)
option(GPUSCOPE_STATIC "Link fully statically, for old Jetsons; such a program cannot load NVML" OFF)
set(GPUSCOPE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)

# The core, which the command and the library share: sources -> samples -> recording -> analysis -> views.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
     src/util/*.cpp src/sources/*.cpp src/recording/*.cpp src/analysis/*.cpp src/views/*.cpp src/session/*.cpp)
add_library(gpuscope_core STATIC ${core_sources})
target_link_libraries(gpuscope_core PUBLIC gpuscope_settings gpuscope_dependencies)
set_source_files_properties(src/session/version.cpp PROPERTIES COMPILE_DEFINITIONS GPUSCOPE_VERSION="${PROJECT_VERSION}")

# Each src/cli/NAME_command.cpp defines NAME_command().
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
set(commands ${cli_sources})
list(FILTER commands INCLUDE REGEX "_command\\.cpp$")
list(TRANSFORM commands REPLACE ".*/(.*)\\.cpp" "COMMAND(\\1)\n")
string(JOIN "" commands ${commands})
file(CONFIGURE OUTPUT generated/command_list.inc CONTENT "${commands}")
add_executable(gpuscope_cli ${cli_sources})
set_source_files_properties(src/cli/commands.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)
set_target_properties(gpuscope_cli PROPERTIES OUTPUT_NAME gpuscope)
target_link_libraries(gpuscope_cli PRIVATE gpuscope_core $<$<BOOL:${GPUSCOPE_STATIC}>:-static>)
install(TARGETS gpuscope_cli DESTINATION bin)

include(cmake/views.cmake)
if(NOT GPUSCOPE_STATIC)
  add_executable(demo-load demo/demo_load.cpp)
  set_target_properties(demo-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(demo-load PRIVATE gpuscope_settings)
  include(cmake/witness.cmake)
  include(cmake/counters.cmake)
  include(cmake/library.cmake)
endif()
include(cmake/packages.cmake)
if(GPUSCOPE_TESTS)
  add_subdirectory(tests)
endif()
