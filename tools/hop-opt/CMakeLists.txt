add_executable(hop-opt hop-opt.cpp)
hop_use_internals(hop-opt)
target_link_libraries(hop-opt PRIVATE HopToolRegistration HopApi MLIROptLib)
