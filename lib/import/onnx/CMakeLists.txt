# ONNX's schema is compiled here for protobuf's lite run time. That keeps no registry
# of messages, so it cannot clash with another copy of ONNX in a Python process.
# protoc must be the run time's own, whatever else is on the PATH.
find_path(Protobuf_INCLUDE_DIR google/protobuf/message_lite.h REQUIRED)
find_program(Protobuf_PROTOC_EXECUTABLE protoc HINTS "${Protobuf_INCLUDE_DIR}/../bin" REQUIRED)
find_package(Protobuf REQUIRED)
find_path(HOP_ONNX_SCHEMA_DIR onnx.proto PATH_SUFFIXES onnx REQUIRED)

set(generated onnx.pb.cc onnx.pb.h NewerFields.pb.cc NewerFields.pb.h)
add_custom_command(OUTPUT ${generated}
  COMMAND protobuf::protoc "-I${HOP_ONNX_SCHEMA_DIR}" "-I${CMAKE_CURRENT_SOURCE_DIR}"
    --cpp_out=lite:. onnx.proto NewerFields.proto
  DEPENDS "${HOP_ONNX_SCHEMA_DIR}/onnx.proto" NewerFields.proto VERBATIM)
add_custom_target(HopOnnxSchemaSources DEPENDS ${generated})
add_dependencies(HopGenerated HopOnnxSchemaSources)

add_library(HopOnnxSchema STATIC onnx.pb.cc NewerFields.pb.cc)
add_dependencies(HopOnnxSchema HopOnnxSchemaSources)
target_compile_options(HopOnnxSchema PRIVATE -w -fno-sanitize=all)
target_link_libraries(HopOnnxSchema PUBLIC protobuf::libprotobuf-lite)

# Debian's static run time is not position-independent. So that a build or a
# wheel can still be copied to another host, the shared one lies beside libhop.
file(GLOB runtimes "${Protobuf_LITE_LIBRARY_RELEASE}.*")
list(GET runtimes 0 runtime)
cmake_path(GET runtime FILENAME soname)
set(beside "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/protobuf")
configure_file("${runtime}" "${beside}/${soname}" COPYONLY)
# Its licence asks that the notice go wherever the library does.
file(GLOB notices "${Protobuf_INCLUDE_DIR}/../share/doc/libprotobuf-lite*/copyright")
file(COPY ${notices} DESTINATION "${beside}")
set_target_properties(hop PROPERTIES
  BUILD_RPATH "$ORIGIN/protobuf" INSTALL_RPATH "$ORIGIN/protobuf")
install(DIRECTORY "${beside}" DESTINATION hop COMPONENT python EXCLUDE_FROM_ALL)

hop_add_api_library(HopOnnx
  Advice.cpp
  ControlFlow.cpp
  Fold.cpp
  Graph.cpp
  Loop.cpp
  Model.cpp
  Node.cpp
  ParseMessage.cpp
  Read.cpp
  ReadTensor.cpp
  Recurrent.cpp
  Rules.cpp
  Scope.cpp
  ShapeArithmetic.cpp
  Signature.cpp
  Unknown.cpp
  Weights.cpp
  LINK HopOnnxSchema)

add_subdirectory(ops)
