hop_add_library(HopPipeline Registration.cpp Source.cpp LINK MLIRFuncInlinerExtension)
