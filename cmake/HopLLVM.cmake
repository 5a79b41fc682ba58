# Finds MLIR 22 and arranges for it, and LLVM, to be linked statically.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Hop needs MLIR 22, but ${MLIR_DIR} holds "
    "${LLVM_PACKAGE_VERSION}. Set MLIR_DIR to lib/cmake/mlir of an LLVM 22.")
endif()
find_program(HOP_TBLGEN mlir-tblgen HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)
find_package(Threads REQUIRED)

llvm_map_components_to_libnames(HOP_LLVM_LIBRARIES
  Core Support Passes OrcJIT IRReader Linker FrontendOpenMP nativecodegen NVPTX
  AArch64CodeGen WebAssemblyCodeGen X86CodeGen)
# LLVM has this only if it was built for perf.
if(TARGET LLVMPerfJITEvents)
  list(APPEND HOP_LLVM_LIBRARIES LLVMPerfJITEvents)
endif()

# Distributions point MLIR's static libraries at the shared libLLVM, which is
# 150 MB and would clash with the LLVM inside PyTorch, Triton or JAX.
foreach(library IN LISTS MLIR_EXPORTED_TARGETS)
  get_target_property(dependencies ${library} INTERFACE_LINK_LIBRARIES)
  if("LLVM" IN_LIST dependencies)
    list(REMOVE_ITEM dependencies LLVM)
    set_target_properties(${library} PROPERTIES
      INTERFACE_LINK_LIBRARIES "${dependencies}")
  endif()
endforeach()
set_property(TARGET MLIRSupport APPEND PROPERTY
  INTERFACE_LINK_LIBRARIES ${HOP_LLVM_LIBRARIES})

# LLVMSupport names Z3 and zstd, which Hop never calls; a binary must not need
# them on the host that it is copied to.
add_link_options(LINKER:--as-needed)
get_target_property(dependencies LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER dependencies EXCLUDE REGEX "libz3")
if(TARGET zstd::libzstd_static)
  list(TRANSFORM dependencies REPLACE "libzstd_shared" "libzstd_static")
endif()
set_target_properties(LLVMSupport PROPERTIES
  INTERFACE_LINK_LIBRARIES "${dependencies}")
