add_subdirectory(cuda)
add_subdirectory(codegen)
add_subdirectory(llvm)
add_subdirectory(math)
