hop_add_library(HopExplain Explanation.cpp)
