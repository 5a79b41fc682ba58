find_file(HOP_LIBDEVICE libdevice.10.bc
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda /opt/cuda /usr/lib/nvidia-cuda-toolkit
  PATH_SUFFIXES nvvm/libdevice libdevice
  DOC "NVIDIA's math library, for sin, erf, pow and the like on CUDA; or OFF")
if(NOT HOP_LIBDEVICE)
  message(STATUS "No libdevice: CUDA programs cannot use sin, erf, pow and the like")
endif()
configure_file(LibdeviceBitcode.c.in LibdeviceBitcode.c @ONLY)
add_library(HopLibdevice STATIC "${CMAKE_CURRENT_BINARY_DIR}/LibdeviceBitcode.c")

add_subdirectory(runtime)

hop_add_library(HopCuda
  ChooseScopes.cpp
  ChunkScans.cpp
  CudaBackend.cpp
  CudaEmitter.cpp
  CudaProgram.cpp
  DeviceScalars.cpp
  Exchange.cpp
  ExplainInstance.cpp
  Fetches.cpp
  Hazards.cpp
  HostCalls.cpp
  HostEmitter.cpp
  HostGathers.cpp
  HostLoops.cpp
  HostStages.cpp
  InstanceEmitter.cpp
  KeepOnChip.cpp
  KernelBuilder.cpp
  Libdevice.cpp
  LinearSteps.cpp
  PlaceBarriers.cpp
  PromoteScalars.cpp
  Ptx.cpp
  Residency.cpp
  Scopes.cpp
  StageLoops.cpp
  Team.cpp
  ThreadMapping.cpp
  ThreadTile.cpp
  TileCosts.cpp
  TileStages.cpp
  Tiling.cpp
  UnrolledStage.cpp
  PASSES Cuda
  LINK HopCudaRuntime HopLibdevice MLIRGPUToNVVMTransforms
    MLIRNVVMToLLVMIRTranslation)
