hop_add_library(HopImport
  Inline.cpp
  PlainTypes.cpp
  Prepare.cpp
  RaiseLoops.cpp
  Source.cpp
  Support.cpp
  Tokens.cpp
  WidenFloats.cpp
  raise/Accesses.cpp
  raise/Counters.cpp
  raise/IntegerAnalysis.cpp
  upstream/Convert.cpp
  upstream/Linalg.cpp
  upstream/Points.cpp
  upstream/Products.cpp
  upstream/Rules.cpp
  upstream/Scf.cpp
  upstream/Tensor.cpp
  upstream/Unparsable.cpp
  upstream/Unverifiable.cpp
  PASSES Import
  LINK MLIRAffineDialect MLIRControlFlowDialect MLIRLinalgDialect MLIRSCFDialect)
