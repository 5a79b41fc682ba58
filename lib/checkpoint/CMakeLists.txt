hop_add_library(HopCheckpoint Checkpoint.cpp Segment.cpp PASSES Checkpoint)
