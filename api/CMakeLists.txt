file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(hop SHARED ${sources})
add_library(Hop::hop ALIAS hop)
hop_use_internals(hop)
# A macro that the other targets lack would rule out their precompiled header.
set_target_properties(hop PROPERTIES DEFINE_SYMBOL "")
target_include_directories(hop INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(hop INTERFACE cxx_std_20)
target_link_libraries(hop PRIVATE HopCompiler MLIRBytecodeWriter MLIRParser)
# Only the public API is exported, so the library loads beside another LLVM.
target_link_options(hop PRIVATE LINKER:--exclude-libs,ALL ${HOP_NO_UNDEFINED}
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map")
set_property(TARGET hop APPEND PROPERTY
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/Exports.map")
