add_subdirectory(hop-opt)
