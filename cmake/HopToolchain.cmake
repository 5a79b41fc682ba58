# Compiler and linker settings that every target shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
# Binaries find libhop relative to themselves, so a build can be copied.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Spelled as flags, since a precompiled header serves only targets whose flags
# are the same, and CMake would give executables -fPIE.
add_compile_options(-fPIC -fvisibility=hidden $<$<COMPILE_LANGUAGE:CXX>:-fvisibility-inlines-hidden>
  -ffunction-sections -fdata-sections -Wall -Wextra -Wno-unused-parameter)
if(HOP_WERROR)
  add_compile_options(-Werror)
endif()
add_link_options(LINKER:--gc-sections)

if(HOP_SANITIZE)
  # Generated code has no type information for `function` to check.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all)
  add_compile_options(${sanitizers})
  add_link_options(${sanitizers})
else()
  # A library finds the sanitizers' functions in the program that loads it.
  set(HOP_NO_UNDEFINED LINKER:--no-undefined)
endif()

if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Without this, ccache never sees the same precompiled header twice.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld HOP_HAS_LLD)
if(HOP_HAS_LLD)
  add_link_options(-fuse-ld=lld)
endif()

find_program(HOP_CCACHE ccache)
if(HOP_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    CCACHE_DEPEND=1 "${HOP_CCACHE}")
endif()
