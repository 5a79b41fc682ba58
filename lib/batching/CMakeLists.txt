hop_add_library(HopBatching
  BatchedValues.cpp
  Batcher.cpp
  Vmap.cpp
  PASSES Batching)
