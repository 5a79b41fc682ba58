# What find_package(Hop) reads. LLVM is inside libhop, so nothing else is needed.
# It is a shared library even where the project's own machine, like wasm32, has none.
get_property(_hop_supports_shared GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS TRUE)
include("${CMAKE_CURRENT_LIST_DIR}/HopTargets.cmake")
set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS ${_hop_supports_shared})
include("${CMAKE_CURRENT_LIST_DIR}/HopAddProgram.cmake")

# Only the component `Dialect` needs MLIR.
if("Dialect" IN_LIST Hop_FIND_COMPONENTS)
  set(Hop_Dialect_FOUND FALSE)
  if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/HopDialectTargets.cmake")
    find_package(MLIR QUIET CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
    if(MLIR_FOUND AND LLVM_VERSION_MAJOR EQUAL 22)
      include("${CMAKE_CURRENT_LIST_DIR}/HopDialectTargets.cmake")
      get_target_property(Hop_INCLUDE_DIRS Hop::Dialect INTERFACE_INCLUDE_DIRECTORIES)
      list(APPEND Hop_INCLUDE_DIRS ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
      list(REMOVE_DUPLICATES Hop_INCLUDE_DIRS)
      set_target_properties(Hop::Dialect PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${Hop_INCLUDE_DIRS}")
      set(Hop_Dialect_FOUND TRUE)
    endif()
  endif()
  if(Hop_FIND_REQUIRED_Dialect AND NOT Hop_Dialect_FOUND)
    set(Hop_FOUND FALSE)
    set(Hop_NOT_FOUND_MESSAGE
      "The component Dialect needs Hop's mlir-dev files, and MLIR 22 in MLIR_DIR.")
  endif()
endif()
