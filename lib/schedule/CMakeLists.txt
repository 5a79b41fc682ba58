hop_add_library(HopSchedule
  Fuse.cpp
  LoopAxes.cpp
  SplitInstances.cpp
  Stages.cpp
  PASSES Schedule)
