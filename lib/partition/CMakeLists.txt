hop_add_library(HopPartition
  CondPair.cpp
  Cut.cpp
  FlowNetwork.cpp
  Lifter.cpp
  Pairs.cpp
  Partition.cpp
  Residual.cpp
  ScanPair.cpp
  Split.cpp
  Twins.cpp
  UndoLog.cpp
  WhilePair.cpp
  PASSES Partition)
