hop_add_library(HopCodegen
  CodeBuilder.cpp
  Emitter.cpp
  LoopNest.cpp
  SizeFunctions.cpp
  LINK MLIRLLVMDialect MLIRSCFDialect MLIRVectorDialect)
