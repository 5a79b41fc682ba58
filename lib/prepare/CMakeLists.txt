hop_add_library(HopPrepare
  Elementwise.cpp
  ExtentAnalysis.cpp
  ExtentRules.cpp
  Inline.cpp
  Prepare.cpp
  Signature.cpp
  Support.cpp
  PASSES Prepare)
