# Fails if a file includes a header that its layer may not depend on.
#
#   cmake -DROOT=<source folder> -P CheckLayers.cmake

cmake_minimum_required(VERSION 3.25)

# These trace what they read, so they are above the API, unlike their parent.
set(tracing "lib/import/(onnx|stablehlo|parse)")

# layer(<folder> <what it may include>...): each name starts an include's path.
function(layer folder)
  list(JOIN ARGV "|" allowed)
  file(GLOB_RECURSE files RELATIVE "${ROOT}"
    "${ROOT}/${folder}/*.h" "${ROOT}/${folder}/*.cpp"
    "${ROOT}/${folder}/*.inc" "${ROOT}/${folder}/*.td")
  if(folder STREQUAL lib/import)
    list(FILTER files EXCLUDE REGEX "^${tracing}/")
  endif()
  foreach(file IN LISTS files)
    file(STRINGS "${ROOT}/${file}" lines REGEX "^ *#? *include *[\"<]")
    foreach(line IN LISTS lines)
      string(REGEX REPLACE "^[^\"<]*[\"<]([^\">]*).*" "\\1" header "${line}")
      if(header MATCHES "[.][.]/"
          OR (header MATCHES "^(${everything})/" AND NOT header MATCHES "^(${allowed})/")
          OR (header MATCHES "^(${tracing})/" AND NOT CMAKE_MATCH_1 IN_LIST ARGV))
        list(JOIN ARGN ", " names)
        message(SEND_ERROR
          "${file} includes ${header}, but ${folder} may depend only on: ${names}")
      endif()
    endforeach()
  endforeach()
endfunction()

set(everything "api|backends|bench|dialects|examples|hop|include|lib|llvm|llvm-c|mlir|python|runtime|test|tools")

layer(include/hop hop)
layer(runtime hop)

set(below hop runtime llvm mlir)
foreach(folder dialects lib/analysis lib/import lib/transforms lib/autodiff
    lib/schedule lib/bufferize backends/common)
  layer(${folder} ${below})
  list(APPEND below ${folder})
endforeach()

file(GLOB backends LIST_DIRECTORIES true RELATIVE "${ROOT}" "${ROOT}/backends/*")
list(FILTER backends EXCLUDE REGEX "/(common|CMakeLists.txt)$")
foreach(backend IN LISTS backends)
  layer(${backend} ${below})
endforeach()

layer(api ${below} backends)
list(APPEND below backends api)
set(importers lib/import/onnx lib/import/stablehlo)
foreach(importer IN LISTS importers)
  layer(${importer} ${below})
endforeach()
layer(lib/import/parse ${below} ${importers})
layer(tools ${below} ${importers} lib/import/parse)
# These show that the public API is enough.
layer(tools/hopc hop)
layer(python hop)
