# What a library with threads of its own carries. A C compiler must be able to
# link it, whatever flags the rest of Hop is built with.
add_library(HopAotCpu STATIC
  SharedThreads.cpp
  ../FlushDenormals.cpp
  ../ThreadPool.cpp)
target_compile_options(HopAotCpu PRIVATE
  -O2 -g0 -U_GLIBCXX_ASSERTIONS -fno-exceptions -fno-lto -fno-sanitize=all)

# What a CUDA library carries.
add_library(HopAotCuda STATIC CudaCall.cpp $<TARGET_OBJECTS:HopCudaRuntime>)

foreach(runtime HopAotCpu HopAotCuda)
  target_include_directories(${runtime} PRIVATE "${PROJECT_SOURCE_DIR}")
  # The generator expression keeps a folder for each build type out of the path.
  set_target_properties(${runtime} PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>" DEBUG_POSTFIX "")
endforeach()
