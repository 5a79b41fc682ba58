hop_add_library(HopFission
  Fission.cpp
  FissionPlan.cpp
  StepAnalysis.cpp
  PASSES Fission)
