//===- Elementwise.cpp - Ops that work element by element -----------------===//

#include "hop/ops.h"
#include "python/src/Bindings.h"

namespace hop::python {

void bindElementwise(nb::module_ &module) {
  // These pick one overload of each name.
  auto unary = [&](const char *name, Tensor (*op)(const Operand &)) {
    module.def(name, op);
  };
  auto binary = [&](const char *name,
                    Tensor (*op)(const Operand &, const Operand &)) {
    module.def(name, op);
  };
  unary("abs", abs);
  unary("acos", acos);
  unary("acosh", acosh);
  unary("angle", angle);
  unary("asin", asin);
  unary("asinh", asinh);
  unary("atan", atan);
  unary("atanh", atanh);
  unary("cbrt", cbrt);
  unary("ceil", ceil);
  unary("conj", conj);
  unary("cos", cos);
  unary("cosh", cosh);
  unary("erf", erf);
  unary("erfc", erfc);
  unary("exp", exp);
  unary("exp2", exp2);
  unary("expm1", expm1);
  unary("floor", floor);
  unary("imag", imag);
  unary("invert", operator~);
  unary("isfinite", isfinite);
  unary("isinf", isinf);
  unary("isnan", isnan);
  unary("log", log);
  unary("log10", log10);
  unary("log1p", log1p);
  unary("log2", log2);
  unary("logical_not", operator!);
  unary("negative", operator-);
  unary("real", real);
  unary("relu", relu);
  unary("round", round);
  unary("rsqrt", rsqrt);
  unary("sigmoid", sigmoid);
  unary("sign", sign);
  unary("signbit", signbit);
  unary("sin", sin);
  unary("sinh", sinh);
  unary("softplus", softplus);
  unary("sqrt", sqrt);
  unary("stop_gradient", stopGradient);
  unary("tan", tan);
  unary("tanh", tanh);
  unary("trunc", trunc);
  unary("weak", weak);
  binary("add", operator+);
  binary("atan2", atan2);
  binary("bitwise_and", operator&);
  binary("bitwise_or", operator|);
  binary("bitwise_xor", operator^);
  binary("copysign", copysign);
  binary("divide", operator/);
  binary("equal", operator==);
  binary("floor_divide", floorDivide);
  binary("fmod", fmod);
  binary("greater", operator>);
  binary("greater_equal", operator>=);
  binary("hypot", hypot);
  binary("left_shift", operator<<);
  binary("less", operator<);
  binary("less_equal", operator<=);
  binary("logaddexp", logaddexp);
  binary("make_complex", makeComplex);
  binary("maximum", maximum);
  binary("minimum", minimum);
  binary("multiply", operator*);
  binary("nextafter", nextafter);
  binary("not_equal", operator!=);
  binary("power", pow);
  binary("remainder", operator%);
  binary("right_shift", operator>>);
  binary("subtract", operator-);
  binary("threefry", threefry);
  module.def("promote", detail::promoteDTypes);
  module.def("bitcast", bitcast);
  module.def("clip", clip);
  module.def("where", where);
}

} // namespace hop::python
