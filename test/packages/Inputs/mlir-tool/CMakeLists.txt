cmake_minimum_required(VERSION 3.25)
project(OutsideTool C CXX)

find_package(Hop REQUIRED COMPONENTS Dialect)

find_program(TBLGEN mlir-tblgen HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)
list(TRANSFORM Hop_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
add_custom_command(OUTPUT OutsideOps.h.inc
  COMMAND "${TBLGEN}" -gen-op-decls -op-include-regex=^outside ${includes}
    "${PROJECT_SOURCE_DIR}/OutsideOps.td" -o OutsideOps.h.inc
  DEPENDS OutsideOps.td VERBATIM)

add_executable(outside-opt outside-opt.cpp OutsideOps.h.inc)
target_link_libraries(outside-opt PRIVATE Hop::Dialect MLIROptLib)
