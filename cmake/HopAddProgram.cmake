# hop_add_program(<name> <file.mlir> [ENTRY <function>] [GRAD <position>...]
#                 [TARGET cpu|cuda] [CPU <cpu>] [THREADS <count>] [GPU <gpu>])
#
# Compiles the file with `hopc build`. A target that links <name> can include
# <name>.h and call <name>_run, and needs nothing of Hop's when it runs.
function(hop_add_program name source)
  set(settings ENTRY TARGET CPU THREADS GPU)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "${settings}" GRAD)
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "hop_add_program has no option ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "hop_add_program: ${arg_KEYWORDS_MISSING_VALUES} needs a value")
  endif()
  set(flags)
  foreach(setting IN LISTS settings ITEMS GRAD)
    if(DEFINED arg_${setting})
      string(TOLOWER "--${setting}" flag)
      list(JOIN arg_${setting} "," value)
      list(APPEND flags "${flag}=${value}")
    endif()
  endforeach()

  get_filename_component(source "${source}" ABSOLUTE)
  set(directory "${CMAKE_CURRENT_BINARY_DIR}/hop-programs/${name}")
  set(outputs "${directory}/lib${name}.a" "${directory}/${name}.h")
  add_custom_command(OUTPUT ${outputs}
    COMMAND Hop::hopc build "${source}" ${flags} -o "${directory}/${name}"
    DEPENDS "${source}" Hop::hopc Hop::hop
    COMMENT "Compiling ${source} with Hop" VERBATIM)
  add_custom_target(${name}-hopc DEPENDS ${outputs})

  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}-hopc)
  target_include_directories(${name} INTERFACE "${directory}")
  target_link_libraries(${name} INTERFACE "${directory}/lib${name}.a" m -pthread)
  if(arg_TARGET STREQUAL "cuda")
    target_link_libraries(${name} INTERFACE stdc++ ${CMAKE_DL_LIBS})
  endif()
endfunction()
