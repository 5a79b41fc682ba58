hop_add_api_library(HopParse Parse.cpp LINK MLIRParser)
