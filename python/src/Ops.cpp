//===- Ops.cpp - Symbolic tensors and their ops ---------------------------===//

#include "hop/ops.h"
#include "hop/control_flow.h"
#include "hop/indexing.h"
#include "python/src/Bindings.h"

namespace hop::python {

using Integers = std::vector<int64_t>;
using Pairs = std::vector<std::pair<int64_t, int64_t>>;

static void bindOperands(nb::module_ &module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("type", &Tensor::type, nb::rv_policy::copy)
      .def_prop_ro("is_weak", &Tensor::isWeak)
      .def("extent", &Tensor::extent);

  nb::class_<Extent>(module, "Extent").def(nb::init<int64_t>());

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
  module.def("set_at",
             [](const Tensor &x, const Indices &at, const Operand &values) {
               return x.at(at).set(values);
             });
  module.def("add_at",
             [](const Tensor &x, const Indices &at, const Operand &values) {
               return x.at(at).add(values);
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
  module.def("cholesky", cholesky);
  module.def("conv1d", conv1d);
  module.def("conv2d", conv2d);
  module.def("einsum", einsum);
  module.def("matmul", matmul);
  module.def("outer", outer);
  module.def("slogdet", slogdet);
  module.def("solve", solve);
  module.def("solve_triangular", [](const Operand &a, const Operand &b,
                                    bool lower, bool unitDiagonal) {
    return solveTriangular(a, b, lower ? Triangle::Lower : Triangle::Upper,
                           unitDiagonal);
  });
}

void bindOps(nb::module_ &module) {
  bindOperands(module);
  bindCreation(module);
  bindReductions(module);
  bindStructure(module);
  bindIndexing(module);
  bindProducts(module);
  module.def("is_rowwise", detail::isRowwise);
}

} // namespace hop::python
