add_subdirectory(hop)
