hop_add_library(HopRuntime
  FlushDenormals.cpp
  HostMemory.cpp
  ThreadPool.cpp
  LINK Threads::Threads)
