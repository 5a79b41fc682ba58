find_program(HOP_LIT NAMES lit llvm-lit HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND "${HOP_LIT}" -sv "${CMAKE_CURRENT_BINARY_DIR}")

# Tests of parts that the public API does not show.
find_package(GTest REQUIRED)
add_executable(hop-unit-tests
  autodiff/CoverageTest.cpp
  interpreter/InterpreterTest.cpp
  llvm/JitModuleTest.cpp
  prepare/SignatureTest.cpp
  runtime/ThreadPoolTest.cpp)
hop_use_internals(hop-unit-tests)
target_link_libraries(hop-unit-tests PRIVATE HopCompiler GTest::gmock GTest::gtest_main)
add_test(NAME unit COMMAND hop-unit-tests)

add_subdirectory(support)
add_subdirectory(api)
add_subdirectory(autodiff)
add_subdirectory(batching)
add_subdirectory(cases)
add_subdirectory(checkpoint)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(fission)
add_subdirectory(fuzz)
add_subdirectory(math)
add_subdirectory(ops)
add_subdirectory(partition)
add_subdirectory(python)
add_subdirectory(random)
add_subdirectory(simplify)
add_subdirectory(simulator)

# Another project builds this file. The target only shows it to clang-tidy.
add_library(HopConsumerSources OBJECT EXCLUDE_FROM_ALL packages/Inputs/consumer/just_in_time.cpp)
target_link_libraries(HopConsumerSources PRIVATE Hop::hop)
