add_subdirectory(hop-opt)
add_subdirectory(hopc)
