if(NOT HOP_BUILD_PYTHON)
  return()
endif()

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter)
add_test(NAME python COMMAND Python::Interpreter -m pytest -q
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_property(TEST python PROPERTY ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
