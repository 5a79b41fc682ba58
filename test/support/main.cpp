//===- main.cpp - Runs the GoogleTest suites ------------------------------===//

#include <gmock/gmock.h>

int main(int argc, char **argv) {
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
