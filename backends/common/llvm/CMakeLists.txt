hop_add_library(HopJit
  CompileInParts.cpp
  HostTarget.cpp
  JitModule.cpp
  JitSymbols.cpp
  LLVMCodegen.cpp
  ShortenMinMax.cpp
  WidenByShuffle.cpp
  LINK HopRuntime)

hop_add_library(HopLowerToLLVM LowerToLLVM.cpp
  LINK MLIRArithToLLVM MLIRArithTransforms MLIRBuiltinToLLVMIRTranslation
    MLIRControlFlowToLLVM MLIRFuncToLLVM MLIRLLVMToLLVMIRTranslation
    MLIRMathToLLVM MLIRSCFToControlFlow MLIRTargetLLVMIRExport MLIRUBToLLVM
    MLIRVectorToLLVM)
