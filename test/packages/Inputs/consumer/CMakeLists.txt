# A project of a user's. It finds an installed Hop, or fetches one from HOP_URL.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES C CXX)

if(HOP_URL)
  include(FetchContent)
  FetchContent_Declare(Hop GIT_REPOSITORY "${HOP_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(Hop)
else()
  find_package(Hop 0.1 REQUIRED)
endif()

add_executable(just_in_time just_in_time.cpp)
target_link_libraries(just_in_time PRIVATE Hop::hop)

hop_add_program(product product.mlir ENTRY product GRAD 0 1 THREADS 2)
add_executable(ahead_of_time ahead_of_time.c)
target_link_libraries(ahead_of_time PRIVATE product)
