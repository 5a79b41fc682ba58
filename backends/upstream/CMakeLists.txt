hop_add_library(HopUpstream ConvertToUpstream.cpp
  PASSES Upstream LINK MLIRControlFlowDialect)
