hop_add_library(HopBufferize
  ScanToWhile.cpp
  buffers/Lifetimes.cpp
  buffers/PlanBuffers.cpp
  buffers/VerifyBuffers.cpp
  layout/AssignLayouts.cpp
  layout/Buffers.cpp
  layout/ControlFlow.cpp
  layout/IndexArithmetic.cpp
  layout/LayoutAssigner.cpp
  layout/Placement.cpp
  layout/PrepareUpdates.cpp
  layout/Rotation.cpp
  layout/Storage.cpp
  layout/View.cpp
  PASSES Bufferize)
