find_package(Eigen3 3.4 REQUIRED NO_MODULE)

hop_add_library(HopInterpreter
  Array.cpp
  Evaluator.cpp
  Interpreter.cpp
  Plan.cpp
  TensorOps.cpp
  LINK MLIRBytecodeWriter MLIRParser)
target_link_libraries(HopInterpreter PRIVATE Eigen3::Eigen)

# Unoptimised, Eigen would take most of the time of a debug build's tests.
set_source_files_properties(Array.cpp PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
