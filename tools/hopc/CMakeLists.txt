add_executable(hopc
  Arguments.cpp
  Bench.cpp
  Build.cpp
  Explain.cpp
  Inputs.cpp
  Npy.cpp
  Onnx.cpp
  Options.cpp
  Outputs.cpp
  Program.cpp
  Run.cpp
  hopc.cpp)
add_executable(Hop::hopc ALIAS hopc)
target_link_libraries(hopc PRIVATE Hop::hop)
target_include_directories(hopc PRIVATE "${PROJECT_SOURCE_DIR}")
