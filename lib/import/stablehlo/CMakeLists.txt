file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
hop_add_api_library(HopStableHlo ${sources} LINK MLIRParser)
