//===- DeviceArrayTest.cpp - Calls on data that stays on the target -------===//

#include "test/support/TargetTest.h"

namespace hop::test {

HOP_TARGET_SUITE(DeviceArrays);

TEST_P(DeviceArrays, PassFromOneCallToTheNext) {
  Executable twice = compile(trace([](In x) { return x + x; }, f64({dynamic})));
  std::vector arrays{DeviceArray::upload(target(), reals({1, 2}))};
  std::vector results = twice.callOnDevice(twice.callOnDevice(arrays));
  EXPECT_THAT((Arrays{arrays[0].download(), results[0].download()}),
              areClose({reals({1, 2}), reals({4, 8})}));

  Array empty = Array::zeros(f64({0}));
  results = twice.callOnDevice({DeviceArray::upload(target(), empty)});
  EXPECT_EQ(results[0].download().type(), empty.type());
}

TEST_P(DeviceArrays, GrowTheTape) {
  Executable slope = compile(grad(loadProgram("while_power")));
  std::vector<DeviceArray> arguments;
  for (double number : {2.0, 1.0, 0x1p40})
    arguments.push_back(DeviceArray::upload(target(), real(number)));
  EXPECT_EQ(slope.callOnDevice(arguments)[0].download().item<double>(),
            40 * 0x1p39);
}

TEST_P(DeviceArrays, AreBorrowedIfDenseAndCopiedIfNot) {
  auto whole = DeviceArray::upload(target(), reals({0, 1, 2, 3, 4, 5}));
  const auto *start = static_cast<const double *>(whole.data());
  auto view = [&](const double *data, const Shape &strides) {
    return DeviceArray::fromStrided(target(), data, f64({2, 2}), strides);
  };
  EXPECT_EQ(view(start + 1, {2, 1}).data(), start + 1);
  EXPECT_THAT(Arrays{view(start + 4, {-3, 1}).download()},
              areClose({Array::of<double>({4, 5, 1, 2}, {2, 2})}));
  EXPECT_THAT([&] { view(start, {1}); }, failsWith("needs 2 strides"));
}

TEST_P(DeviceArrays, MustHaveTheRightTypeAndPlace) {
  Executable sine = compile(trace([](In x) { return -x; }, f64()));
  auto callWith = [&](const Target &home, const Array &values) {
    return [=] { sine.callOnDevice({DeviceArray::upload(home, values)}); };
  };
  EXPECT_THAT(callWith(target(), reals({1, 2})),
              failsWith("argument 0: expected tensor<f64>"));
  Target elsewhere = target().device() ? Target::cpu(1) : Target::cuda();
  EXPECT_THAT(callWith(elsewhere, real(1)), failsWith("argument 0 is on"));
}

} // namespace hop::test
