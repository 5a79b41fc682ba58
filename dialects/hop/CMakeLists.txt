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

hop_add_library(HopDialect ${sources}
  LINK MLIRArithDialect MLIRArithUtils MLIRFuncDialect MLIRMathDialect
    MLIRMemRefDialect MLIRTensorDialect MLIRTransforms)
