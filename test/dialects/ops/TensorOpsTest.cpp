//===- TensorOpsTest.cpp - What each structural op gives ------------------===//

#include "test/dialects/ops/OpTest.h"

namespace hop::test {

static Array matrix() { return reals({1, 2, 3, 4, 5, 6}, {2, 3}); }
static Array zeros(Shape shape) { return Array::zeros(f64(std::move(shape))); }
static Array narrow(const std::vector<int32_t> &values, Shape shape) {
  return Array::of(values, std::move(shape));
}

HOP_TARGET_SUITE(TensorOps);

TEST_P(TensorOps, Identities) {
  checkOp("hop.clone %0 : tensor<2x3xf64>", {matrix()}, matrix());
  checkOp("hop.stop_gradient %0 : tensor<2x3xf64>", {matrix()}, matrix());
}

TEST_P(TensorOps, Iota) {
  checkOp("hop.iota : tensor<3xf64>", {}, reals({0, 1, 2}));
  checkOp("hop.iota : tensor<2xi32>", {}, narrow({0, 1}, {2}));
  checkOp("hop.iota : tensor<0xi64>", {}, integers({}));
}

TEST_P(TensorOps, Views) {
  checkTensorOp("hop.broadcast %0 dims [0]", {reals({1, 2})},
                reals({1, 1, 1, 2, 2, 2}, {2, 3}));
  checkTensorOp("hop.broadcast %0 dims []", {flag(true)},
                Array::of<bool>({true, true}));
  checkTensorOp("hop.transpose %0 dims [2, 0, 1]",
                {reals({1, 2, 3, 4, 5, 6}, {1, 2, 3})},
                reals({1, 4, 2, 5, 3, 6}, {3, 1, 2}));
  checkTensorOp("hop.reshape %0", {matrix()},
                reals({1, 2, 3, 4, 5, 6}, {3, 2}));
  checkTensorOp("hop.reshape %0", {zeros({0, 3})}, zeros({2, 0}));
  checkTensorOp("hop.slice %0 offsets [1, 0] steps [1, 2]", {matrix()},
                reals({4, 6}, {1, 2}));
  checkTensorOp("hop.slice %0 offsets [1, 3] steps [9223372036854775807, 1]",
                {matrix()}, zeros({1, 0}));
  checkTensorOp("hop.flip %0 dims [1]", {matrix()},
                reals({3, 2, 1, 6, 5, 4}, {2, 3}));
  checkTensorOp("hop.flip %0 dims [0, 1]", {matrix()},
                reals({6, 5, 4, 3, 2, 1}, {2, 3}));
}

TEST_P(TensorOps, AnEmptyWindowMayStartPastTheEndOfAFlip) {
  Function function = parse(R"(
    func.func @main(%x: tensor<3xf64>) -> tensor<0xf64> {
      %flipped = hop.flip %x dims [0] : (tensor<3xf64>) -> tensor<3xf64>
      %none = hop.slice %flipped offsets [3] steps [1] : (tensor<3xf64>) -> tensor<0xf64>
      %r = arith.addf %none, %none : tensor<0xf64>
      return %r : tensor<0xf64>
    })");
  EXPECT_THAT(run(function, {reals({1, 2, 3})}), areClose({zeros({0})}));
}

TEST_P(TensorOps, Concatenate) {
  checkTensorOp("hop.concatenate %0, %1, %2 dim 1",
                {reals({7, 8}, {2, 1}), zeros({2, 0}), matrix()},
                reals({7, 1, 2, 3, 8, 4, 5, 6}, {2, 4}));
}

TEST_P(TensorOps, Pad) {
  checkTensorOp("hop.pad %0, %1 low [1] high [2] interior [1]",
                {reals({1, 2}), real(9)}, reals({9, 1, 9, 2, 9, 9}));
  checkTensorOp("hop.pad %0, %1 low [0, 1] high [0, 0] interior [1, 0]",
                {reals({1, 2}, {2, 1}), real(kNaN)},
                reals({kNaN, 1, kNaN, kNaN, kNaN, 2}, {3, 2}));
  checkTensorOp("hop.pad %0, %1 low [1] high [1] interior [5]",
                {zeros({0}), real(9)}, reals({9, 9}));
}

TEST_P(TensorOps, Matmul) {
  const std::string op = "hop.matmul %0, %1";
  checkTensorOp(op, {matrix(), reals({1, 0, 0, 1, 2, -1}, {3, 2})},
                reals({7, -1, 16, -1}, {2, 2}));
  checkTensorOp(
      op, {reals({1, 2, 3, 4}, {2, 1, 2}), reals({5, 6, 7, 8}, {2, 2, 1})},
      reals({17, 53}, {2, 1, 1}));
  checkTensorOp(op, {zeros({1, 0}), zeros({0, 2})}, reals({0, 0}, {1, 2}));
  checkTensorOp(op, {reals({0, 0}, {1, 2}), reals({kInf, 1, 1, 1}, {2, 2})},
                reals({kNaN, 0}, {1, 2}));
  checkTensorOp(op, {narrow({65536, 3}, {1, 2}), narrow({65536, -2}, {2, 1})},
                narrow({-6}, {1, 1}));
}

TEST_P(TensorOps, Reduce) {
  checkTensorOp("hop.reduce sum %0 dims [0]", {matrix()}, reals({5, 7, 9}));
  checkTensorOp("hop.reduce sum %0 dims []", {matrix()}, matrix());
  checkTensorOp("hop.reduce prod %0 dims [1]", {matrix()}, reals({6, 120}));
  checkTensorOp("hop.reduce max %0 dims [0, 1]", {matrix()}, real(6));
  checkTensorOp("hop.reduce min %0 dims [1]", {matrix()}, reals({1, 4}));
  checkTensorOp("hop.reduce min %0 dims [0]", {integers({3, -2})}, integer(-2));
  checkTensorOp("hop.reduce max %0 dims [0]", {integers({-3, -2})},
                integer(-2));
  checkTensorOp("hop.reduce sum %0 dims [0]", {narrow({INT32_MAX, 1}, {2})},
                narrow({INT32_MIN}, {}));
  Array mixed = Array::of<bool>({false, true});
  checkTensorOp("hop.reduce max %0 dims [0]", {mixed}, flag(true));
  checkTensorOp("hop.reduce min %0 dims [0]", {mixed}, flag(false));
}

TEST_P(TensorOps, ArgReduce) {
  Array rows = reals({3, 1, 3, 0, kNaN, kNaN}, {2, 3});
  checkTensorOp("hop.arg_reduce max %0 dims [1]", {rows}, integers({0, 1}));
  checkTensorOp("hop.arg_reduce min %0 dims [0]", {rows}, integers({1, 1, 1}));
  checkTensorOp("hop.arg_reduce max %0 dims [0, 1]", {rows}, integer(4));
  checkTensorOp("hop.arg_reduce max %0 dims []", {reals({5, 6})},
                integers({0, 0}));
  checkTensorOp("hop.arg_reduce min %0 dims [0]", {zeros({0})}, integer(0));
}

TEST_P(TensorOps, ReducePropagatesNaN) {
  Array rows = reals({kNaN, 1, 2, 1, 2, kNaN, 1, 2, 3}, {3, 3});
  checkTensorOp("hop.reduce max %0 dims [1]", {rows}, reals({kNaN, kNaN, 3}));
  checkTensorOp("hop.reduce min %0 dims [1]", {rows}, reals({kNaN, kNaN, 1}));
}

TEST_P(TensorOps, ReducingNothingGivesTheIdentity) {
  checkTensorOp("hop.reduce sum %0 dims [0]", {zeros({0})}, real(0));
  checkTensorOp("hop.reduce prod %0 dims [0]", {zeros({0})}, real(1));
  checkTensorOp("hop.reduce max %0 dims [0]", {zeros({0})}, real(-kInf));
  checkTensorOp("hop.reduce min %0 dims [0]", {zeros({0})}, real(kInf));
  checkTensorOp("hop.logsumexp %0 dims [0]", {zeros({0})}, real(-kInf));
  checkTensorOp("hop.reduce max %0 dims [0]", {integers({})},
                integer(INT64_MIN));
  checkTensorOp("hop.reduce max %0 dims [0]", {Array::of<bool>({})},
                flag(false));
  checkTensorOp("hop.reduce min %0 dims [0]", {Array::of<bool>({})},
                flag(true));
}

TEST_P(TensorOps, LogSumExp) {
  checkTensorOp(
      "hop.logsumexp %0 dims [1]",
      {reals({0, 0, 1000, 1000, -kInf, 3, -kInf, -kInf, kInf, 1, kNaN, kInf},
             {6, 2})},
      reals({0.6931471805599453, 1000.6931471805599, 3, -kInf, kInf, kNaN}),
      1e-15);
}

TEST_P(TensorOps, DynamicSliceClamps) {
  const std::string op = "hop.dynamic_slice %0[%1] dims [1]";
  Array left = reals({1, 2, 4, 5}, {2, 2}), right = reals({2, 3, 5, 6}, {2, 2});
  checkTensorOp(op, {matrix(), integer(1)}, right);
  checkTensorOp(op, {matrix(), integer(INT64_MAX)}, right);
  checkTensorOp(op, {matrix(), integer(INT64_MIN)}, left);
  checkTensorOp(op, {matrix(), narrow({-1}, {})}, left);
  checkTensorOp(op, {matrix(), integer(0)}, zeros({2, 4}));
  checkTensorOp("hop.dynamic_slice %0[%1, %2] dims [0, 1]",
                {matrix(), integer(1), integer(2)}, reals({6}, {1, 1}));
}

TEST_P(TensorOps, DynamicUpdateSliceClamps) {
  const std::string op = "hop.dynamic_update_slice %0[%1], %2 dims [0]";
  Array x = reals({1, 2, 3}), update = reals({8, 9});
  checkTensorOp(op, {x, integer(0), update}, reals({8, 9, 3}));
  checkTensorOp(op, {x, integer(2), update}, reals({1, 8, 9}));
  checkTensorOp(op, {x, integer(-7), update}, reals({8, 9, 3}));
  checkTensorOp(op, {x, integer(0), zeros({4})}, x);
  checkTensorOp(op, {x, integer(1), zeros({0})}, x);
}

TEST_P(TensorOps, AFalseInBoundsIsNotBelieved) {
  checkTensorOp("hop.dynamic_slice %0[%1] dims [0] in_bounds",
                {reals({1, 2, 3}), integer(1 << 30)}, reals({3}));
  checkTensorOp("hop.dynamic_update_slice %0[%1], %2 dims [0] in_bounds",
                {reals({1, 2, 3}), integer(1 << 30), reals({9})},
                reals({1, 2, 9}));
}

TEST_P(TensorOps, GatherClamps) {
  checkTensorOp("hop.gather %0[%1]", {matrix(), integers({1, -1, INT64_MAX})},
                reals({4, 5, 6, 1, 2, 3, 4, 5, 6}, {3, 3}));
  checkTensorOp("hop.gather %0[%1] batch_dims 1",
                {matrix(), narrow({2, 0, 1, 3}, {2, 2})},
                reals({3, 1, 5, 6}, {2, 2}));
  checkTensorOp("hop.gather %0[%1]", {zeros({0, 2}), integer(0)},
                reals({0, 0}));
}

TEST_P(TensorOps, ScatterAddDropsAConstantPosition) {
  for (std::string position : {"-2", "7"}) {
    Function function = parse(R"(
      !rows = tensor<2x3xf64>
      func.func @main(%rows: !rows, %row: tensor<3xf64>) -> !rows {
        %i = arith.constant dense<)" +
                              position + R"(> : tensor<i64>
        %r = hop.scatter_add %rows[%i], %row
            : (!rows, tensor<i64>, tensor<3xf64>) -> !rows
        return %r : !rows
      })");
    EXPECT_THAT(run(function, {matrix(), reals({7, 8, 9})}),
                areClose({matrix()}));
  }
}

TEST_P(TensorOps, ScatterAddDrops) {
  const std::string op = "hop.scatter_add %0[%1], %2";
  checkTensorOp(op,
                {reals({1, 2, 3}), integers({2, -1, 2, 3, int64_t{1} << 32}),
                 reals({10, kNaN, 20, kNaN, kNaN})},
                reals({1, 2, 33}));
  checkTensorOp(op + " batch_dims 1",
                {matrix(), narrow({3, 0}, {2}), reals({10, 20})},
                reals({1, 2, 3, 24, 5, 6}, {2, 3}));
  checkTensorOp(op, {zeros({0}), integers({0}), reals({1})}, zeros({0}));
  // Were the updates summed first, the 1 would survive.
  checkTensorOp(op, {reals({1}), integers({0, 0}), reals({1e300, -1e300})},
                reals({0}));
}

} // namespace hop::test
