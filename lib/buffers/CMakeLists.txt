hop_add_library(HopBuffers
  Lifetimes.cpp
  PlanBuffers.cpp
  VerifyBuffers.cpp
  PASSES Buffers)
