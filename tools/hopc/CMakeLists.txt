add_executable(hopc Bench.cpp Explain.cpp Inputs.cpp Npy.cpp Options.cpp Run.cpp hopc.cpp)
target_link_libraries(hopc PRIVATE Hop::hop)
target_include_directories(hopc PRIVATE "${PROJECT_SOURCE_DIR}")
