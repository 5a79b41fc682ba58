//===- Random.cpp - Random numbers and special functions ------------------===//

#include "hop/random.h"
#include "hop/special.h"
#include "python/src/Bindings.h"

namespace hop::python {

static void bindSpecial(nb::module_ &module) {
  module.def("betainc", betainc);
  module.def("betaln", betaln);
  module.def("digamma", digamma);
  module.def("erfinv", erfinv);
  module.def("gamma", gamma);
  module.def("gammainc", gammainc);
  module.def("gammaincc", gammaincc);
  module.def("gammaln", gammaln);
  module.def("log_ndtr", logNdtr);
  module.def("logit", logit);
  module.def("multigammaln", multigammaln);
  module.def("ndtr", ndtr);
  module.def("ndtri", ndtri);
  module.def("polygamma", polygamma);
  module.def("xlog1py", xlog1py);
  module.def("xlogy", xlogy);
}

void bindRandom(nb::module_ &module) {
  bindSpecial(module);
  module.def("random_bernoulli", random::bernoulli);
  module.def("random_beta", random::beta);
  module.def("random_binomial", random::binomial);
  module.def("random_bits", random::bits);
  module.def("random_categorical", random::categorical);
  module.def("random_cauchy", random::cauchy);
  module.def("random_chisquare", random::chiSquare);
  module.def("random_choice", random::choice);
  module.def("random_dirichlet", random::dirichlet);
  module.def("random_exponential", random::exponential);
  module.def("random_fold_in", random::foldIn);
  module.def("random_gamma", random::gamma);
  module.def("random_gumbel", random::gumbel);
  module.def("random_key", random::key);
  module.def("random_key_data", random::keyData);
  module.def("random_laplace", random::laplace);
  module.def("random_loggamma", random::logGamma);
  module.def("random_logistic", random::logistic);
  nb::enum_<random::Factor>(module, "Factor")
      .value("cholesky", random::Factor::Cholesky)
      .value("eigh", random::Factor::Eigh);
  module.def("random_multivariate_normal", random::multivariateNormal);
  module.def("random_normal", random::normal);
  module.def("random_permutation", random::permutation);
  module.def("random_poisson", random::poisson);
  module.def("random_rademacher", random::rademacher);
  module.def("random_randint", random::randint);
  module.def("random_split", [](const Operand &key, const Extents &shape) {
    return random::split(key, shape);
  });
  module.def("random_t", random::studentT);
  module.def("random_truncated_normal", random::truncatedNormal);
  module.def("random_uniform", random::uniform);
  module.def("random_wrap_key_data", random::wrapKeyData);
}

} // namespace hop::python
