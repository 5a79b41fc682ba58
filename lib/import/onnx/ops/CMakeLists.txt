file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hop_add_api_library(HopOnnxOps ${sources} LINK HopTracing)
