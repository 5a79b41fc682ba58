add_executable(hop-lsp-server hop-lsp-server.cpp)
hop_use_internals(hop-lsp-server)
target_link_libraries(hop-lsp-server PRIVATE
  HopToolRegistration HopCompiler MLIRLspServerLib LLVMSupportLSP)
