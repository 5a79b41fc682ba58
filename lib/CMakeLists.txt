add_subdirectory(pipeline)
add_subdirectory(runtime)
