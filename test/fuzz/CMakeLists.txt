# Fuzzers for the code that reads users' files. The tests give each a short run.

include(CheckCXXSourceCompiles)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
list(JOIN sanitizers " " CMAKE_REQUIRED_FLAGS)
check_cxx_source_compiles(
  "extern \"C\" int LLVMFuzzerTestOneInput(const char *, long) { return 0; }" HOP_HAS_LIBFUZZER)
if(NOT HOP_HAS_LIBFUZZER)
  return()
endif()

add_executable(hop-fuzz-npy NpyFuzzer.cpp "${PROJECT_SOURCE_DIR}/tools/hopc/Npy.cpp")
set(text_checks Source.cpp Tokens.cpp upstream/Unparsable.cpp)
list(TRANSFORM text_checks PREPEND "${PROJECT_SOURCE_DIR}/lib/import/")
add_executable(hop-fuzz-mlir MlirFuzzer.cpp ${text_checks})
target_link_libraries(hop-fuzz-mlir PRIVATE LLVMSupport)
add_executable(hop-fuzz-onnx OnnxFuzzer.cpp)
target_link_libraries(hop-fuzz-onnx PRIVATE HopOnnxSchema)
foreach(fuzzer hop-fuzz-npy hop-fuzz-mlir hop-fuzz-onnx)
  target_link_libraries(${fuzzer} PRIVATE Hop::hop HopHeaders)
  target_compile_options(${fuzzer} PRIVATE ${sanitizers} -O1 -g1)
  target_link_options(${fuzzer} PRIVATE ${sanitizers})
endforeach()
