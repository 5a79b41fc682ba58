cmake_minimum_required(VERSION 3.25)
project(Hop VERSION 0.1.0 LANGUAGES C CXX)

option(HOP_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HOP_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(HOP_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(HOP_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(HopToolchain)
include(HopLLVM)
include(HopLibrary)

add_subdirectory(dialects)
add_subdirectory(lib)
add_subdirectory(backends)
add_subdirectory(tools)

if(HOP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(docs)
endif()
