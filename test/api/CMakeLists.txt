find_package(Eigen3 REQUIRED NO_MODULE)
target_link_libraries(hop-tests PRIVATE Eigen3::Eigen HopOnnxSchema)
target_include_directories(hop-tests SYSTEM PRIVATE "${PROJECT_BINARY_DIR}")

file(GLOB tests CONFIGURE_DEPENDS *.cpp)
hop_add_tests(${tests})
