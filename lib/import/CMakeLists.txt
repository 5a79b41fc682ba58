hop_add_library(HopImport
  Inline.cpp
  PlainTypes.cpp
  Prepare.cpp
  Source.cpp
  Support.cpp
  WidenFloats.cpp
  PASSES Import)
