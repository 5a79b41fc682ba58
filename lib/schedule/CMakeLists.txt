hop_add_library(HopSchedule
  Fuse.cpp
  Grouping.cpp
  LoopAxes.cpp
  SplitInstances.cpp
  SplitLoop.cpp
  Stages.cpp
  PASSES Schedule)
