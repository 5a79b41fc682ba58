//===- main.cpp - Runs the GoogleTest suites ------------------------------===//

#include "test/support/CudaDriver.h"

#include <gmock/gmock.h>

int main(int argc, char **argv) {
  testing::InitGoogleMock(&argc, argv);
  hop::test::chooseCudaDriver();
  return RUN_ALL_TESTS();
}
