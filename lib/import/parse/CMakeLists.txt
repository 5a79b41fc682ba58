hop_add_api_library(HopParse Parse.cpp SourceNames.cpp LINK MLIRParser)
