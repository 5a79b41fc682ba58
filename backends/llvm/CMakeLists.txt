hop_add_library(HopLLVM
  HostTarget.cpp
  JitModule.cpp
  LLVMCodegen.cpp
  LowerToLLVM.cpp
  LINK MLIRArithToLLVM MLIRArithTransforms MLIRBuiltinToLLVMIRTranslation
    MLIRControlFlowToLLVM MLIRFuncToLLVM MLIRLLVMToLLVMIRTranslation
    MLIRMathToLLVM MLIRSCFToControlFlow MLIRTargetLLVMIRExport MLIRUBToLLVM
    MLIRVectorToLLVM)
