find_package(benchmark REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)

add_executable(hop-bench-rnn EigenRnn.cpp RnnBenchmark.cpp)
target_include_directories(hop-bench-rnn PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(hop-bench-rnn PRIVATE -O3 -march=native -DNDEBUG)
target_link_libraries(hop-bench-rnn PRIVATE
  Hop::hop Eigen3::Eigen benchmark::benchmark Threads::Threads)

# peak.py compiles this by itself. It is here so that warnings and lint reach it.
add_library(HopMultiplyAdds OBJECT MultiplyAdds.cpp)
