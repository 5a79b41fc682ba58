//===- ErrorFunction.cpp - erf --------------------------------------------===//

#include "backends/common/math/functions/Functions.h"

#include <numbers>

namespace mlir::hop::functions {

// erf(x) = x + x P(x^2), up to 1
constexpr double kErfF32[] = {0.128379166,   -0.376126271,  0.112836002,
                              -0.0268544447, 0.00518953549, -0.000802084267,
                              7.88912425e-5};
constexpr double kErfF64[] = {
    0.12837916709551257,    -0.37612638903183547,   0.11283791670945252,
    -0.02686617064327605,   0.0052239776074224124,  -0.00085483259896592523,
    0.00012055295319702116, -1.4924744653460743e-5, 1.6447517611865728e-6,
    -1.6209175769648842e-7, 1.372297699207644e-8,   -7.8011923722308282e-10};
// erf(1 + t) = 1 - exp(P(t)), until that rounds to 1
constexpr double kLogErfcF32[] = {-1.84960552,   -2.63896682,   -0.843118336,
                                  -0.0415006881, 0.00989089152, -0.00182616283,
                                  0.00018557388};
constexpr double kLogErfcF64[] = {
    -1.8496055099332483,    -2.6389675142347758,    -0.84310725635941282,
    -0.041561098025077637,  0.010033825179112273,   -0.0019779012158583103,
    0.000237316435433729,   2.6296324128172814e-5,  -2.7198965937116523e-5,
    9.6713664272096926e-6,  -2.1319284410351929e-6, 2.0480318915960829e-7,
    5.8016411303846644e-8,  -3.3393149629212255e-8, 8.5192879982308227e-9,
    -1.3191957114134017e-9, 1.1933575945686766e-10, -4.8654910492548378e-12};

Real erf(Real x) {
  Real a = x.abs().atMost(x.isF32() ? 4 : 6);
  Real near = a.fma((a * a).estrin(x.pick(kErfF32, kErfF64)), a);
  // Without a fused multiply-add, the product above may be flushed to zero.
  near = near.unless(a < 8 * x.getFormat().getSmallest(),
                     a * (2 * std::numbers::inv_sqrtpi));
  Real tail = exp((a - 1.0).estrin(x.pick(kLogErfcF32, kLogErfcF64)));
  return near.unless(a > 1.0, x.with(1.0) - tail).withSignOf(x);
}

} // namespace mlir::hop::functions
