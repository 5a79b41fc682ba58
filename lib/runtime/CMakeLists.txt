hop_add_library(HopRuntime
  FlushDenormals.cpp
  ThreadPool.cpp
  LINK Threads::Threads)
