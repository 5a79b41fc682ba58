//===- Normal.cpp - The normal distribution function and its inverse ------===//
//
// fit_rationals.py prints the tables.
//
//===----------------------------------------------------------------------===//

#include "api/special/Numerics.h"
#include "hop/special.h"

#include <numbers>

namespace hop {

using namespace numerics;
using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

// erfinv(x) = x R(w), with w = -log(1 - x^2), for every float x
const Rational kErfinvF32{{0.886226936, 0.306361478, 0.0595388496,
                           0.00775800849, 0.000643238191, 2.43771803e-5},
                          {1.0, 0.0838928669, 0.0321857175, 0.00187192512,
                           0.000179750013, 1.2957795e-6}};
const Rational kErfinvF64{
    {0.88622692545275807, 0.37577636710928869, 0.10890066156276409,
     0.022918830344095127, 0.0037020500784893624, 0.00047746476774099985,
     4.9734398825185738e-5, 4.2145022165613261e-6, 2.9432280289126136e-7,
     1.7206153352560246e-8, 8.3318083911420396e-10, 2.8952050601219238e-11,
     1.1406954460756466e-12, 1.4753415285905039e-14, 3.3233766189902387e-17},
    {1.0, 0.16221883633381529, 0.067380408798860812, 0.0087418190988323521,
     0.0015825178747412852, 0.00015891690578678311, 1.5849048182992631e-5,
     1.1969666754550143e-6, 7.3619821274859967e-8, 4.2052222563242032e-9,
     1.5449433220398475e-10, 6.3219687611411418e-12, 1.5742034320413819e-13,
     9.1270282398835459e-16, 5.4421295613157271e-19}};
// erfinv(x) = x R(t) / t, with t = 1 / sqrt(w), nearer to 1 than a float can be
const Rational kErfinvTailF32{{1.00026937, 4.25978312, -2.28591937, 6.71891392},
                              {1.0, 4.2831696, -0.874296706, 6.12929784}};
const Rational kErfinvTailF64{
    {1.000002111836016, 137.80936061463091, 4623.0519583060459,
     47482.510267628127, 137999.10808683964, 73879.353554729327,
     84535.958346002829, 52147.268161962649},
    {1.0, 137.8110536579786, 4625.9252385241359, 47759.80682024561,
     144462.4671331484, 112855.23467654675, 108309.75625938385,
     8927.5771189728472}};
// ndtr(-a) = exp(-a^2 / 2) t R(t), with t = 1 / (1 + a)
const Rational kNormalTailF32{
    {0.398942301, 1.99572198, 6.76244843, 13.0799877, 13.9981239},
    {1.0, 4.00255668, 12.9466822, 21.8865886, 22.575375, 10.0592442}};
const Rational kNormalTailF64{
    {0.39894228040143268, 7.779579695910832, 83.910153175152763,
     612.30580758224359, 3277.4823871236215, 13289.48029428379,
     41175.423606940498, 96424.294385980685, 164659.62191584302,
     188286.48002997601, 113250.32193080031},
    {1.0, 18.500514430515371, 191.83104804692056, 1344.9920019635853,
     6909.4390476354083, 26817.011165712615, 79341.111709735407,
     177440.65354241377, 292114.70467889203, 335452.64534765672,
     240860.24854050819, 81642.860470368112}};

constexpr double kPeakDensity = inv_sqrtpi / sqrt2;

Tensor numerics::erfinvOverX(const Tensor &x) {
  return rational(-portableLog(mulAdd(-x, x, 1)), kErfinvF32, kErfinvF64);
}

Tensor erfinv(const Operand &x) {
  auto formula = [](const Tensors &in) {
    const Tensor &x = in[0];
    return x *
           where(abs(x) < 1, erfinvOverX(x), where(abs(x) == 1, INFINITY, NAN));
  };
  auto slopes = [](const Tensors &, const Tensor &y) {
    return Tensors{exp(y * y) * (0.5 / inv_sqrtpi)};
  };
  return evaluate("erfinv", {x}, DType::F32, [&](const Tensors &in) {
    return withSlopes(in, formula, slopes);
  });
}

Tensor ndtri(const Operand &p) {
  auto formula = [](const Tensors &in) {
    const Tensor &p = in[0];
    double border = isSingle(p) ? 16 : 36;
    Tensor w = -log(4 * p * (1 - p)), root = sqrt(maximum(w, border));
    Tensor near = rational(minimum(w, border), kErfinvF32, kErfinvF64);
    Tensor far = root * rational(1 / root, kErfinvTailF32, kErfinvTailF64);
    return sqrt2 * (2 * p - 1) * where(w > border, far, near);
  };
  auto slopes = [](const Tensors &, const Tensor &y) {
    return Tensors{exp(0.5 * y * y) * (1 / kPeakDensity)};
  };
  return evaluate("ndtri", {p}, DType::F32, [&](const Tensors &in) {
    return withSlopes(in, formula, slopes);
  });
}

/// exp(-x^2 / 2), which would magnify the rounding of the square.
static Tensor bell(const Tensor &x) {
  constexpr double kPastUnderflow = 40;
  Tensor a = clip(x, -kPastUnderflow, kPastUnderflow), square = a * a;
  return exp(-0.5 * square) * (1 - 0.5 * mulAdd(a, a, -square));
}

/// ndtr(-a) / bell(a), for an `a` that is not negative.
static Tensor scaledTail(const Tensor &a) {
  Tensor t = 1 / (1 + a);
  return t * rational(t, kNormalTailF32, kNormalTailF64);
}

Tensor ndtr(const Operand &x) {
  auto formula = [](const Tensors &in) {
    Tensor tail = bell(in[0]) * scaledTail(abs(in[0]));
    return where(in[0] < 0, tail, where(in[0] == 0, 0.5, 1 - tail));
  };
  auto slopes = [](const Tensors &in, const Tensor &) {
    return Tensors{kPeakDensity * bell(in[0])};
  };
  return evaluate("ndtr", {x}, DType::F32, [&](const Tensors &in) {
    return withSlopes(in, formula, slopes);
  });
}

Tensor logNdtr(const Operand &x) {
  auto formula = [](const Tensors &in) {
    const Tensor &x = in[0];
    Tensor tail = scaledTail(abs(x));
    return where(x < 0, log(tail) - 0.5 * x * x, log1p(-bell(x) * tail));
  };
  auto slopes = [](const Tensors &in, const Tensor &) {
    // Unlike abs, this has a slope at 0.
    Tensor isLeft = in[0] < 0, tail = scaledTail(where(isLeft, -in[0], in[0]));
    Tensor height = bell(in[0]);
    return Tensors{kPeakDensity * where(isLeft, 1, height) /
                   where(isLeft, tail, 1 - height * tail)};
  };
  return evaluate("logNdtr", {x}, DType::F32, [&](const Tensors &in) {
    return withSlopes(in, formula, slopes);
  });
}

} // namespace hop
