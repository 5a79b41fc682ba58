# What find_package(Hop) reads. LLVM is inside libhop, so nothing else is needed.
include("${CMAKE_CURRENT_LIST_DIR}/HopTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/HopAddProgram.cmake")
