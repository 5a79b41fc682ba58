//===- CancelTest.cpp - Stopping a runaway loop ---------------------------===//

#include "test/support/TargetTest.h"

#include <csignal>
#include <future>

namespace hop::test {

using namespace std::chrono_literals;

HOP_TARGET_SUITE(Cancel);

/// `x` to the first power that reaches 20, which for 1 is never.
static Function power() {
  auto body = [](In x) {
    return whileLoop(
        x, [](In v) { return v < 20; }, [&](In v) { return v * x; });
  };
  return trace(body, f64());
}

/// Returns once the call has been running for a while.
static std::future<Arrays> startEndlessCall(const Executable &executable) {
  auto call = std::async(std::launch::async,
                         [=] { return executable.call({real(1)}); });
  EXPECT_EQ(call.wait_for(50ms), std::future_status::timeout);
  return call;
}

TEST_P(Cancel, StopsEveryCallThatHasTheToken) {
  Executable executable = compile(valueAndGrad(power()));
  CancelToken token;
  auto first = startEndlessCall(executable.withCancelToken(token));
  auto second = startEndlessCall(executable.withCancelToken(token));
  token.cancel();
  EXPECT_THROW(first.get(), Cancelled);
  EXPECT_THROW(second.get(), Cancelled);

  EXPECT_THROW(executable.withCancelToken(token).call<2>(3.0), Cancelled);
  EXPECT_THAT(run(executable, {real(3)}), areClose({real(27), real(27)}));
  EXPECT_THAT(run(executable.withCancelToken(CancelToken()), {real(3)}),
              areClose({real(27), real(27)}));
}

TEST_P(Cancel, WorksFromASignalHandler) {
  static CancelToken token;
  token = CancelToken();
  auto call = startEndlessCall(compile(power()).withCancelToken(token));
  auto before = std::signal(SIGUSR1, [](int) { token.cancel(); });
  std::raise(SIGUSR1);
  std::signal(SIGUSR1, before);
  EXPECT_THROW(call.get(), Cancelled);
}

TEST_P(Cancel, KnowsWhichProgramsMayNotEnd) {
  EXPECT_TRUE(compile(power()).hasWhileLoop());
  EXPECT_FALSE(compile(loadProgram("tanh_rnn")).hasWhileLoop());
}

} // namespace hop::test
