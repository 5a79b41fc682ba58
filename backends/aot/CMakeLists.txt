# What every library that is built ahead of time carries. A C compiler must be
# able to link it, whatever flags the rest of Hop is built with.
add_library(HopAotCpu STATIC
  runtime/CpuCall.cpp
  runtime/LibraryCall.cpp
  runtime/SharedThreads.cpp
  "${PROJECT_SOURCE_DIR}/lib/runtime/FlushDenormals.cpp"
  "${PROJECT_SOURCE_DIR}/lib/runtime/ThreadPool.cpp")
target_compile_options(HopAotCpu PRIVATE
  -O2 -g0 -U_GLIBCXX_ASSERTIONS -fno-exceptions -fno-lto -fno-sanitize=all)

# What a CUDA library carries besides.
add_library(HopAotCuda STATIC runtime/CudaCall.cpp $<TARGET_OBJECTS:HopCudaRuntime>)

foreach(runtime HopAotCpu HopAotCuda)
  target_include_directories(${runtime} PRIVATE "${PROJECT_SOURCE_DIR}")
  # The generator expression keeps a folder for each build type out of the path.
  set_target_properties(${runtime} PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>" DEBUG_POSTFIX "")
endforeach()

set(convention "${CMAKE_CURRENT_SOURCE_DIR}/runtime/Convention.inc")
set(cpu_runtime "${CMAKE_CURRENT_BINARY_DIR}/libHopAotCpu.a")
set(cuda_runtime "${CMAKE_CURRENT_BINARY_DIR}/libHopAotCuda.a")
configure_file(Embedded.c.in Embedded.c @ONLY)
add_library(HopEmbedded STATIC "${CMAKE_CURRENT_BINARY_DIR}/Embedded.c")
add_dependencies(HopEmbedded HopAotCpu HopAotCuda)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/Embedded.c" PROPERTIES
  OBJECT_DEPENDS "${convention};${cpu_runtime};${cuda_runtime}")

hop_add_library(HopAot ExtentCheck.cpp Header.cpp LibraryCode.cpp
  LINK HopEmbedded)
