# libgpuscope, its headers, its CMake package and its pkg-config file.

file(GLOB api_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/api/*.cpp)
add_library(gpuscope SHARED ${api_sources} ${PROJECT_SOURCE_DIR}/src/witness/outbox.cpp)
add_library(gpuscope::gpuscope ALIAS gpuscope)
set_target_properties(gpuscope PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(gpuscope PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(gpuscope PRIVATE gpuscope_core)
# It has threads of its own, so dlclose must not unmap it.
target_link_options(gpuscope PRIVATE -Wl,-z,nodelete -Wl,--version-script=${PROJECT_SOURCE_DIR}/src/api/exports.map)
if(TARGET gpuscope_cuda_headers AND EXISTS ${GPUSCOPE_CUDA_INCLUDE}/nvtx3/nvToolsExt.h)
  target_link_libraries(gpuscope PRIVATE gpuscope_cuda_headers)
  target_compile_definitions(gpuscope PRIVATE GPUSCOPE_NVTX)
endif()
if(TARGET gpuscope_counters)
  add_dependencies(gpuscope gpuscope_counters)
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(gpuscope-config-version.cmake COMPATIBILITY SameMajorVersion)
file(CONFIGURE OUTPUT gpuscope.pc @ONLY CONTENT [[
prefix=${pcfiledir}/../..

Name: gpuscope
Description: GPU activity, power and energy from inside a program
Version: @PROJECT_VERSION@
Cflags: -I${prefix}/include
Libs: -L${prefix}/lib -Wl,-rpath,${prefix}/lib -lgpuscope
]])
install(TARGETS gpuscope EXPORT gpuscope DESTINATION lib)
install(EXPORT gpuscope FILE gpuscope-config.cmake NAMESPACE gpuscope:: DESTINATION lib/cmake/gpuscope)
install(FILES ${PROJECT_BINARY_DIR}/gpuscope-config-version.cmake DESTINATION lib/cmake/gpuscope)
install(FILES ${PROJECT_BINARY_DIR}/gpuscope.pc DESTINATION lib/pkgconfig)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gpuscope DESTINATION include)
