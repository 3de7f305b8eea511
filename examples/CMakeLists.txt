cmake_minimum_required(VERSION 3.22)
project(gpuscope_examples LANGUAGES CXX)

set(GPUSCOPE_GIT "" CACHE STRING "A repository to build gpuscope from, instead of finding it installed")
if(GPUSCOPE_GIT)
  include(FetchContent)
  FetchContent_Declare(gpuscope GIT_REPOSITORY ${GPUSCOPE_GIT} GIT_TAG HEAD)
  FetchContent_MakeAvailable(gpuscope)
else()
  find_package(gpuscope REQUIRED)
endif()

add_executable(live live.cpp)
target_link_libraries(live PRIVATE gpuscope::gpuscope)
