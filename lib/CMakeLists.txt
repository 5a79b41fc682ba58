add_subdirectory(interpreter)
add_subdirectory(pipeline)
add_subdirectory(prepare)
add_subdirectory(runtime)
