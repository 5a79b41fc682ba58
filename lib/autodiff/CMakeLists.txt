hop_tablegen(DifferentiableOp.td DifferentiableOp.h.inc -gen-op-interface-decls)
hop_tablegen(DifferentiableOp.td DifferentiableOp.cpp.inc -gen-op-interface-defs)

hop_add_library(HopAutodiff
  Activity.cpp
  Adjoint.cpp
  Autodiff.cpp
  CondRule.cpp
  CustomVjpRule.cpp
  DifferentiableOp.cpp
  ElementwiseRules.cpp
  IndexingRules.cpp
  LoopAdjoints.cpp
  ReductionRules.cpp
  ReverseSweep.cpp
  ScanRule.cpp
  StructuralRules.cpp
  WhileLoopRule.cpp
  PASSES Autodiff)
