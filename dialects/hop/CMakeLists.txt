hop_tablegen(HopBase.td HopDialect.h.inc -gen-dialect-decls -dialect=hop)
hop_tablegen(HopBase.td HopDialect.cpp.inc -gen-dialect-defs -dialect=hop)
hop_tablegen(HopBase.td HopEnums.h.inc -gen-enum-decls)
hop_tablegen(HopBase.td HopEnums.cpp.inc -gen-enum-defs)
hop_tablegen(HopBase.td HopAttributes.h.inc -gen-attrdef-decls -attrdefs-dialect=hop)
hop_tablegen(HopBase.td HopAttributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=hop)
hop_tablegen(Interfaces.td Interfaces.h.inc -gen-op-interface-decls)
hop_tablegen(Interfaces.td Interfaces.cpp.inc -gen-op-interface-defs)
foreach(ops ControlFlowOps TensorOps KernelOps)
  hop_tablegen(${ops}.td ${ops}.h.inc -gen-op-decls)
  hop_tablegen(${ops}.td ${ops}.cpp.inc -gen-op-defs)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp compound/*.cpp)

set(libraries MLIRArithDialect MLIRArithUtils MLIRFuncDialect MLIRMathDialect
  MLIRMemRefDialect MLIRTensorDialect MLIRTransforms)
hop_add_library(HopDialect ${sources} LINK ${libraries})

# The same objects, for other projects' tools.
if(HOP_BUILD_MLIR_TOOLS)
  add_library(hop-dialect STATIC $<TARGET_OBJECTS:HopDialect>)
  set_target_properties(hop-dialect PROPERTIES
    EXPORT_NAME Dialect ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
  target_compile_features(hop-dialect INTERFACE cxx_std_20)
  target_link_libraries(hop-dialect INTERFACE ${libraries})
endif()
