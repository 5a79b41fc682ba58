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

file(GLOB compound_ops CONFIGURE_DEPENDS compound/*.cpp)

hop_add_library(HopDialect
  ${compound_ops}
  Batch.cpp
  ControlFlowCanonicalize.cpp
  ControlFlowInterfaces.cpp
  ControlFlowOps.cpp
  ControlFlowSyntax.cpp
  ElementTypes.cpp
  Elementwise.cpp
  Extents.cpp
  HopDialect.cpp
  IndexingLoops.cpp
  KernelOps.cpp
  Linearity.cpp
  Liveness.cpp
  Loops.cpp
  Marks.cpp
  OpAxes.cpp
  Splats.cpp
  TensorBuilder.cpp
  TensorCanonicalize.cpp
  TensorOps.cpp
  ValueNumbering.cpp
  Windows.cpp
  LINK MLIRArithDialect MLIRArithUtils MLIRFuncDialect MLIRMathDialect
    MLIRMemRefDialect MLIRTensorDialect MLIRTransforms)
