# How everything is compiled, and where it goes. The build folder has the layout of an installation.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL)
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

set(gpuscope_compile_options
  -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi -ffunction-sections -fdata-sections)

add_library(gpuscope_settings INTERFACE)
target_include_directories(gpuscope_settings INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(gpuscope_settings INTERFACE _FILE_OFFSET_BITS=64)
target_compile_options(gpuscope_settings INTERFACE ${gpuscope_compile_options})
target_link_options(gpuscope_settings INTERFACE -Wl,--gc-sections -Wl,--as-needed)
target_link_libraries(gpuscope_settings INTERFACE ${CMAKE_DL_LIBS} pthread rt)
if(GPUSCOPE_SANITIZE)
  target_compile_options(gpuscope_settings INTERFACE -fsanitize=${GPUSCOPE_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(gpuscope_settings INTERFACE -fsanitize=${GPUSCOPE_SANITIZE})
else()
  target_link_options(gpuscope_settings INTERFACE -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL)
endif()

# Puts a program or library in lib/gpuscope, where companion_path() looks for it.
function(gpuscope_companion target)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuscope
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuscope)
  install(TARGETS ${target} DESTINATION lib/gpuscope)
endfunction()
