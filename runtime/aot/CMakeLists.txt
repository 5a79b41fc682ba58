# What a library with threads of its own carries. A C compiler must be able to
# link it, whatever flags the rest of Hop is built with.
set(threads_sources SharedThreads.cpp ../FlushDenormals.cpp ../ThreadPool.cpp)
add_library(HopAotCpu STATIC ${threads_sources})
target_compile_options(HopAotCpu PRIVATE
  -O2 -g0 -U_GLIBCXX_ASSERTIONS -fno-exceptions -fno-lto -fno-sanitize=all)

# The same for aarch64-linux-gnu. Without Clang and that machine's C++ headers the
# archive is an empty file, and such a library starts no threads.
find_program(HOP_CLANG clang++ HINTS "${LLVM_TOOLS_BINARY_DIR}")
set(cross_compile "${HOP_CLANG}" --target=aarch64-linux-gnu -std=c++20 -O2 -fPIC
  -fvisibility=hidden -fno-exceptions -mno-outline-atomics "-I${PROJECT_SOURCE_DIR}")
execute_process(COMMAND ${cross_compile} -M "${CMAKE_CURRENT_SOURCE_DIR}/../ThreadPool.cpp"
  RESULT_VARIABLE failure OUTPUT_QUIET ERROR_QUIET)
if(failure)
  message(STATUS "Clang cannot compile for aarch64, so its libraries will start no threads")
  add_custom_command(OUTPUT libHopAotAArch64.a
    COMMAND "${CMAKE_COMMAND}" -E touch libHopAotAArch64.a)
else()
  list(TRANSFORM threads_sources REPLACE ".*/|[.]cpp" "" OUTPUT_VARIABLE objects)
  list(TRANSFORM objects APPEND .o)
  list(TRANSFORM threads_sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
  add_custom_command(OUTPUT libHopAotAArch64.a BYPRODUCTS ${objects}
    COMMAND ${cross_compile} -c ${threads_sources}
    COMMAND "${CMAKE_COMMAND}" -E rm -f libHopAotAArch64.a
    COMMAND "${CMAKE_AR}" qcS libHopAotAArch64.a ${objects}
    # That library changes when a header of these sources does.
    DEPENDS ${threads_sources} HopAotCpu VERBATIM)
endif()
add_custom_target(HopAotAArch64 DEPENDS libHopAotAArch64.a)

# What a CUDA library carries.
add_library(HopAotCuda STATIC CudaCall.cpp $<TARGET_OBJECTS:HopCudaRuntime>)

foreach(runtime HopAotCpu HopAotCuda)
  target_include_directories(${runtime} PRIVATE "${PROJECT_SOURCE_DIR}")
  # The generator expression keeps a folder for each build type out of the path.
  set_target_properties(${runtime} PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>" DEBUG_POSTFIX "")
endforeach()
