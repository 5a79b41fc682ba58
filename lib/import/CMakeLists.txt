hop_add_library(HopImport
  Inline.cpp
  PlainTypes.cpp
  Prepare.cpp
  RaiseLoops.cpp
  Source.cpp
  Support.cpp
  WidenFloats.cpp
  raise/Accesses.cpp
  raise/Counters.cpp
  raise/IntegerAnalysis.cpp
  PASSES Import)
