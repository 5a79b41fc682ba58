//===- NamesTest.cpp - The names of arguments and results -----------------===//

#include "test/support/TargetTest.h"

namespace hop::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Function traceLoss() {
  return trace([](In w, In x) { return sum(w * x); }, f32({3}), f32({3}));
}

TEST(NamesTest, WithNamesLeavesTheOriginal) {
  Function plain = traceLoss(), named = plain.withNames({"w", ""}, {"loss"});
  EXPECT_THAT(plain.argumentNames(), ElementsAre("", ""));
  EXPECT_THAT(plain.resultNames(), ElementsAre(""));
  EXPECT_THAT(named.argumentNames(), ElementsAre("w", ""));
  EXPECT_THAT(named.resultNames(), ElementsAre("loss"));
  EXPECT_EQ(named.str(), plain.str());
  EXPECT_THAT([&] { (void)plain.withNames({"w"}, {"loss"}); },
              testing::ThrowsMessage<Error>(HasSubstr("for 2 arguments")));
}

TEST(NamesTest, TransformsKeepThem) {
  Function named = traceLoss().withNames({"w", ""}, {"loss"});
  EXPECT_THAT(grad(named, {1, 0}).resultNames(), ElementsAre("", "grad_w"));
  EXPECT_THAT(vjp(named).resultNames(), ElementsAre("loss", "grad_w"));
  EXPECT_THAT(jvp(named).resultNames(), ElementsAre("loss", ""));
  EXPECT_THAT(vmap(named).resultNames(), ElementsAre("loss"));
  EXPECT_THAT(jacfwd(named).resultNames(), ElementsAre(""));
  for (const Function &derived :
       {grad(named), vjp(named), jvp(named), vmap(named), hessian(named),
        withTypicalExtent(named, 8), splitVjp(named).forward})
    EXPECT_EQ(derived.argumentNames().front(), "w");
}

TEST(NamesTest, AStateIsKnownByPositionsThatExist) {
  EXPECT_THAT(
      [] { buildLibrary(traceLoss(), {.name = "f", .states = {{2, 0}}}); },
      testing::ThrowsMessage<Error>(HasSubstr("has 2 arguments and 1 result")));
}

} // namespace
} // namespace hop::test
