hop_add_library(HopCpu
  CpuBackend.cpp
  CpuEmitter.cpp
  CpuProgram.cpp
  FuseMultiplyAdds.cpp
  GatherInputs.cpp
  Outliner.cpp
  PackConstants.cpp
  PackWeights.cpp
  PrefetchRows.cpp
  TiledLoops.cpp
  Tiling.cpp
  VectorAccess.cpp
  PASSES Cpu
  LINK HopRuntime)
