add_subdirectory(cuda)
add_subdirectory(llvm)
add_subdirectory(math)
