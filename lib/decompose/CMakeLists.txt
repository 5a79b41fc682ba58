hop_add_library(HopDecompose Decompose.cpp PASSES Decompose)
