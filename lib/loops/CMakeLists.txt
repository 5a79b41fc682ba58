hop_add_library(HopLoops ScanToWhile.cpp PASSES Loops)
