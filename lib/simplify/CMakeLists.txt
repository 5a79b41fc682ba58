hop_add_library(HopSimplify
  Algebra.cpp
  Hoist.cpp
  Merge.cpp
  Simplify.cpp
  PASSES Simplify)
