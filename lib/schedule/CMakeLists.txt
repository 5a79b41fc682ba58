hop_add_library(HopSchedule
  chunks/Blocks.cpp
  chunks/ChunkScans.cpp
  chunks/LinearSteps.cpp
  fission/Fission.cpp
  fission/FissionPlan.cpp
  fission/StepAnalysis.cpp
  fusion/ArgReductions.cpp
  fusion/Epilogues.cpp
  fusion/Fuse.cpp
  fusion/FusePieces.cpp
  fusion/Grouping.cpp
  fusion/Stages.cpp
  instances/SplitInstances.cpp
  instances/SplitLoop.cpp
  jam/FuseScans.cpp
  jam/JamScans.cpp
  PASSES Schedule)
