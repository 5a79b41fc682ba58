hop_add_library(HopLayout
  AssignLayouts.cpp
  ControlFlow.cpp
  IndexArithmetic.cpp
  LayoutAssigner.cpp
  Placement.cpp
  PrepareUpdates.cpp
  Storage.cpp
  View.cpp
  PASSES Layout)
