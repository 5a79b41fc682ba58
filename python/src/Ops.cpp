//===- Ops.cpp - Symbolic tensors and their ops ---------------------------===//

#include "hop/ops.h"
#include "hop/control_flow.h"
#include "hop/cumulative.h"
#include "hop/extent.h"
#include "hop/fft.h"
#include "hop/indexing.h"
#include "hop/linalg.h"
#include "hop/sorting.h"
#include "hop/windows.h"
#include "python/src/Bindings.h"

namespace hop::python {

using Integers = std::vector<int64_t>;
using Pairs = std::vector<std::pair<int64_t, int64_t>>;

static void bindOperands(nb::module_ &module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("type", &Tensor::type, nb::rv_policy::copy)
      .def_prop_ro("is_weak", &Tensor::isWeak)
      .def("extent", &Tensor::extent);

  nb::class_<Extent>(module, "Extent")
      .def(nb::init<int64_t>())
      .def_ro("size", &Extent::size);
  module.def("as_extent", asExtent);

  nb::class_<Extents>(module, "Extents")
      .def("__init__", [](Extents *self, const std::vector<Extent> &list) {
        new (self) Extents(list.begin(), list.end());
      });

  nb::class_<Axes>(module, "Axes").def(nb::init<>()).def(nb::init<Integers>());

  nb::class_<Operand>(module, "Operand")
      .def(nb::init<Tensor, Location>())
      .def(nb::init<Extent, Location>())
      .def(nb::init<bool, Location>())
      .def(nb::init<int64_t, Location>())
      .def(nb::init<double, Location>())
      .def(nb::init<std::complex<double>, Location>());
}

static void bindCreation(nb::module_ &module) {
  using OptionalDType = std::optional<DType>;
  module.def("as_tensor", asTensor);
  module.def("constant", [](const Buffer &values, bool isImmutable,
                            Location where) {
    Tensor tensor = isImmutable ? detail::sharedConstant(values.toHost(), where)
                                : constant(values.toHost(), where);
    return values.isWeak ? weak({tensor, where}) : tensor;
  });
  module.def("full", full);
  module.def("full_like", fullLike);
  module.def("eye", eye);
  module.def("iota", nb::overload_cast<const Extent &, OptionalDType, Location>(
                         arange));
  module.def(
      "arange",
      nb::overload_cast<int64_t, int64_t, int64_t, OptionalDType, Location>(
          arange));
  module.def("astype", astype);
}

static void bindReductions(nb::module_ &module) {
  module.def("all", all);
  module.def("any", any);
  module.def("argmax", argmax);
  module.def("argmin", argmin);
  module.def("cumsum", cumsum);
  module.def("log_softmax", logSoftmax);
  module.def("logsumexp", logsumexp);
  module.def("max", max);
  module.def("mean", mean);
  module.def("min", min);
  module.def("prod", prod);
  module.def("softmax", softmax);
  module.def("std", stddev);
  module.def("sum", sum);
  module.def("var", var);
}

static std::vector<Padding> toPadding(const Pairs &widths) {
  std::vector<Padding> padding;
  for (auto [before, after] : widths)
    padding.push_back({before, after});
  return padding;
}

static void bindStructure(nb::module_ &module) {
  module.def("broadcast_to", broadcastTo);
  module.def("concatenate", concatenate);
  module.def("expand_dims", expandDims);
  module.def("flip", flip);
  module.def("moveaxis", moveAxis);
  module.def("pad",
             [](const Operand &x, const Pairs &widths, const Operand &value) {
               return pad(x, toPadding(widths), value);
             });
  module.def("reshape", reshape);
  module.def("roll", roll);
  module.def("split", [](const Operand &x, int64_t count, int64_t axis) {
    return split(x, count, axis);
  });
  module.def("split_at", splitAt);
  module.def("squeeze", squeeze);
  module.def("stack", stack);
  module.def("transpose", transpose);
}

static void bindIndexing(nb::module_ &module) {
  using Bound = std::optional<int64_t>;
  nb::class_<Index>(module, "Index")
      .def(nb::init<int64_t>())
      .def(nb::init<Tensor>())
      .def_static("slice",
                  [](Bound start, Bound stop, int64_t step) {
                    return Index(Slice{start, stop, step});
                  })
      .def_static("new_axis", [] { return Index(newAxis); })
      .def_static("ellipsis", [] { return Index(ellipsis); });
  nb::class_<Indices>(module, "Indices")
      .def(nb::init<std::vector<Index>, Location>());

  module.def("get_at",
             [](const Tensor &x, const Indices &at) { return x[at]; });
  for (auto [name, method] : {std::pair{"set_at", &Selection::set},
                              {"add_at", &Selection::add},
                              {"multiply_at", &Selection::multiply},
                              {"max_at", &Selection::max},
                              {"min_at", &Selection::min}})
    module.def(name, [method](const Tensor &x, const Indices &at,
                              const Operand &values) {
      return (x.at(at).*method)(values);
    });
  module.def("take_along_axis", takeAlongAxis);
  module.def("dynamic_slice", dynamicSlice);
  module.def("dynamic_update_slice", dynamicUpdateSlice);
}

static void bindProducts(nb::module_ &module) {
  nb::class_<ConvOptions>(module, "ConvOptions")
      .def("__init__", [](ConvOptions *self, const Integers &stride,
                          const Pairs &padding, const Integers &dilation,
                          int64_t groups) {
        new (self) ConvOptions{stride, toPadding(padding), dilation, groups};
      });
  module.def("conv1d", conv1d);
  module.def("conv2d", conv2d);
  module.def("einsum", einsum);
  module.def("matmul", matmul);
  module.def("outer", outer);
  module.def("conv_transpose1d", convTranspose1d);
  module.def("conv_transpose2d", convTranspose2d);
}

static void bindWindows(nb::module_ &module) {
  nb::enum_<PadMode>(module, "PadMode")
      .value("edge", PadMode::Edge)
      .value("wrap", PadMode::Wrap)
      .value("reflect", PadMode::Reflect)
      .value("symmetric", PadMode::Symmetric);
  module.def("pad_with_own",
             [](const Operand &x, const Pairs &widths, PadMode mode) {
               return pad(x, toPadding(widths), mode);
             });
  module.def("dilate", dilate);
  nb::class_<WindowOptions>(module, "WindowOptions")
      .def("__init__", [](WindowOptions *self, const Integers &stride,
                          const Pairs &padding, const Integers &dilation) {
        new (self) WindowOptions{stride, toPadding(padding), dilation};
      });
  module.def("avg_pool", avgPool);
  module.def("max_pool", maxPool);
  module.def("reduce_window", reduceWindow);
}

static void bindSorting(nb::module_ &module) {
  nb::enum_<Order>(module, "Order")
      .value("ascending", Order::Ascending)
      .value("descending", Order::Descending);
  nb::enum_<Side>(module, "Side")
      .value("left", Side::Left)
      .value("right", Side::Right);
  nb::enum_<Between>(module, "Between")
      .value("linear", Between::Linear)
      .value("lower", Between::Lower)
      .value("higher", Between::Higher)
      .value("midpoint", Between::Midpoint)
      .value("nearest", Between::Nearest);
  using Optional = std::optional<Operand>;
  module.def("argsort", argsort);
  module.def("interp", [](const Operand &x, const Operand &knots,
                          const Operand &heights, const Optional &left,
                          const Optional &right, const Optional &period) {
    return interp(x, knots, heights, {left, right, period});
  });
  module.def("median", median);
  module.def("quantile", quantile);
  module.def("searchsorted", searchSorted);
  module.def("sort", sort);
  module.def("top_k", topK);
}

static void bindCumulative(nb::module_ &module) {
  nb::class_<CumulativeOptions>(module, "CumulativeOptions")
      .def(nb::init<int64_t, bool, bool>());
  module.def("cumlogsumexp", cumlogsumexp);
  module.def("cummax", cummax);
  module.def("cummin", cummin);
  module.def("cumprod", cumprod);
  module.def("cumulative_sum", cumulativeSum);
}

static void bindFft(nb::module_ &module) {
  nb::enum_<FftNorm>(module, "FftNorm")
      .value("backward", FftNorm::Backward)
      .value("ortho", FftNorm::Ortho)
      .value("forward", FftNorm::Forward);
  nb::class_<FftOptions>(module, "FftOptions")
      .def(nb::init<Axes, Shape, FftNorm>());
  module.def("fft", fft);
  module.def("fftfreq", fftFreq);
  module.def("fftshift", fftShift);
  module.def("ifft", ifft);
  module.def("ifftshift", ifftShift);
  module.def("irfft", irfft);
  module.def("rfft", rfft);
  module.def("rfftfreq", rfftFreq);
}

static void bindLinearAlgebra(nb::module_ &module) {
  nb::enum_<Triangle>(module, "Triangle")
      .value("lower", Triangle::Lower)
      .value("upper", Triangle::Upper);
  nb::enum_<MatrixNorm>(module, "MatrixNorm")
      .value("frobenius", MatrixNorm::Frobenius)
      .value("nuclear", MatrixNorm::Nuclear)
      .value("max_singular", MatrixNorm::MaxSingular)
      .value("min_singular", MatrixNorm::MinSingular)
      .value("max_column", MatrixNorm::MaxColumn)
      .value("min_column", MatrixNorm::MinColumn)
      .value("max_row", MatrixNorm::MaxRow)
      .value("min_row", MatrixNorm::MinRow);
  module.def("cho_solve", choleskySolve);
  module.def("cholesky", cholesky);
  module.def("det", det);
  module.def("eigh", [](const Operand &a) {
    auto [values, vectors] = eigh(a);
    return Tensors{values, vectors};
  });
  module.def("inv", inv);
  module.def("matrix_norm", matrixNorm);
  module.def("matrix_power", matrixPower);
  module.def("matrix_rank", matrixRank);
  module.def("pinv", pinv);
  module.def("qr", [](const Operand &a, bool complete) {
    auto [q, r] = qr(a, complete);
    return Tensors{q, r};
  });
  module.def("slogdet", slogdet);
  module.def("solve", solve);
  module.def("solve_triangular", solveTriangular);
  module.def("svd", [](const Operand &a, bool complete) {
    auto [u, values, vh] = svd(a, complete);
    return Tensors{u, values, vh};
  });
  module.def("vector_norm", vectorNorm);
}

void bindOps(nb::module_ &module) {
  bindOperands(module);
  bindCreation(module);
  bindReductions(module);
  bindStructure(module);
  bindIndexing(module);
  bindProducts(module);
  bindWindows(module);
  bindSorting(module);
  bindCumulative(module);
  bindFft(module);
  bindLinearAlgebra(module);
  module.def("is_rowwise", detail::isRowwise);
}

} // namespace hop::python
