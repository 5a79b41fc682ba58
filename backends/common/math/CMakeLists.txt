hop_add_library(HopMath
  CallMathLibrary.cpp
  ExpandMath.cpp
  NarrowFloats.cpp
  Threefry.cpp
  TotalIntegerOps.cpp
  Transcendentals.cpp
  functions/ErrorFunction.cpp
  functions/Exponentials.cpp
  functions/Logarithms.cpp
  functions/Powers.cpp
  functions/Real.cpp
  functions/Trigonometry.cpp
  PASSES Math
  LINK MLIRLLVMDialect MLIRSCFDialect MLIRVectorDialect)
