add_executable(hop-random
  Checks.cpp
  ControlFlow.cpp
  Data.cpp
  ElementTypes.cpp
  Elementwise.cpp
  Generator.cpp
  GuardedCall.cpp
  Library.cpp
  Structure.cpp
  Writer.cpp
  hop-random.cpp
  ../support/CudaDriver.cpp)
target_include_directories(hop-random PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(hop-random PRIVATE Hop::hop ${CMAKE_DL_LIBS})
add_dependencies(hop-random hop-cuda-simulator)
