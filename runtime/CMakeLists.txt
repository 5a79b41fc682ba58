add_library(HopRuntime STATIC FlushDenormals.cpp OpenMp.cpp ThreadPool.cpp)
target_include_directories(HopRuntime PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(HopRuntime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(aot)
add_subdirectory(cuda)
