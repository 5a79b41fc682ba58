//===- Lapack.cpp - Eigenvectors and singular vectors with JAX's signs ----===//
//
// Their signs are arbitrary, but a program that multiplies random numbers by
// them takes another path if one differs. So hop.jax calls the routines that
// JAX does, and without going through Python, since it may be in a loop.
//
//===----------------------------------------------------------------------===//

#include "python/src/HostFunctions.h"

#include <cmath>

namespace hop::python {

using Arrays = std::vector<Array>;

/// Fortran takes every argument by its address.
template <typename... Arguments>
static void callFortran(void *routine, Arguments *...arguments) {
  reinterpret_cast<void (*)(Arguments *...)>(routine)(arguments...);
}

/// LAPACK's matrices are column-major.
template <typename T>
static void transpose(const T *from, T *to, int64_t rows, int64_t columns) {
  for (int64_t i = 0; i != rows; ++i) {
    for (int64_t j = 0; j != columns; ++j)
      to[j * rows + i] = from[i * columns + j];
  }
}

/// The matrix at `position` in a batch of them, each of `size` elements.
template <typename T>
static T *locate(Array &batch, size_t position, size_t size) {
  return batch.mutableValues<T>().data() + position * size;
}

template <typename T>
static void runSyevd(void *routine, char uplo, const Array &a,
                     Arrays &results) {
  using Real = decltype(std::real(T()));
  char mode = 'V';
  auto n = static_cast<int>(a.shape().back());
  int room = 1 + 6 * n + 2 * n * n, integerRoom = 3 + 5 * n;
  std::vector<T> matrix(size_t(n) * n), work(room);
  std::vector<Real> reals(std::same_as<T, Real> ? 0 : room);
  std::vector<int> integers(integerRoom);
  for (size_t i = 0; i != results[2].size(); ++i) {
    transpose(&a.values<T>()[i * matrix.size()], matrix.data(), n, n);
    auto call = [&](auto *...forComplex) {
      callFortran(routine, &mode, &uplo, &n, matrix.data(), &n,
                  locate<Real>(results[1], i, n), work.data(), &room,
                  forComplex..., integers.data(), &integerRoom,
                  locate<int>(results[2], i, 1));
    };
    if constexpr (std::same_as<T, Real>)
      call();
    else
      call(reals.data(), &room);
    transpose(matrix.data(), locate<T>(results[0], i, matrix.size()), n, n);
  }
}

template <typename T>
static void runGesdd(void *routine, char mode, const Array &a,
                     Arrays &results) {
  using Real = decltype(std::real(T()));
  auto m = static_cast<int>(a.shape().end()[-2]);
  auto n = static_cast<int>(a.shape().back());
  auto uColumns = static_cast<int>(results[2].shape().back());
  auto vRows = static_cast<int>(results[3].shape().end()[-2]);
  size_t least = std::min(m, n), most = std::max(m, n);
  size_t copies = mode == 'N' ? 0 : 1;
  std::vector<T> matrix(least * most), work(1);
  std::vector<T> u(copies * m * uColumns), vh(copies * vRows * n);
  std::vector<Real> reals(
      std::same_as<T, Real> ? 0 : least * (5 * least + 2 * most + 7));
  std::vector<int> integers(8 * least);
  auto decompose = [&](size_t i, int room) {
    auto call = [&](auto *...forComplex) {
      callFortran(routine, &mode, &m, &n, matrix.data(), &m,
                  locate<Real>(results[1], i, least), u.data(), &m, vh.data(),
                  &vRows, work.data(), &room, forComplex..., integers.data(),
                  locate<int>(results[4], i, 1));
    };
    if constexpr (std::same_as<T, Real>)
      call();
    else
      call(reals.data());
  };
  // This only asks for the size of `work`, which a float may round down.
  decompose(0, -1);
  work.resize(static_cast<size_t>(std::real(work[0]) * (1 + 1e-6)) + 1);
  for (size_t i = 0; i != results[4].size(); ++i) {
    transpose(&a.values<T>()[i * matrix.size()], matrix.data(), m, n);
    // The routine may never return from an infinity.
    if (!std::ranges::all_of(matrix, [](T x) {
          return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
        })) {
      *locate<int>(results[4], i, 1) = -4;
      continue;
    }
    decompose(i, static_cast<int>(work.size()));
    if (mode != 'N') {
      transpose(u.data(), locate<T>(results[2], i, u.size()), uColumns, m);
      transpose(vh.data(), locate<T>(results[3], i, vh.size()), n, vRows);
    }
  }
}

/// `run` takes a zero of the element type, the letter `option`, the matrices
/// and the results.
template <typename Run>
static HostFunction wrap(const stablehlo::CustomCall &call, const char *option,
                         Run run) {
  auto letter = static_cast<char>(std::stoi(call.config.at(option)));
  return [run, letter, types = call.resultTypes](const Arrays &operands) {
    Arrays results;
    for (const Type &type : types)
      results.push_back(Array::zeros(type));
    const Array &a = operands.front();
    visitAnyDType(a.dtype(), [&]<typename T>(T zero) {
      if constexpr (std::floating_point<T> || isComplex(dtypeOf<T>)) {
        if (a.size() != 0)
          run(zero, letter, a, results);
      }
    });
    return results;
  };
}

HostFunction wrapSyevd(void *routine, const stablehlo::CustomCall &call) {
  return wrap(call, "uplo", [routine]<typename T>(T, auto &&...arguments) {
    runSyevd<T>(routine, arguments...);
  });
}

HostFunction wrapGesdd(void *routine, const stablehlo::CustomCall &call) {
  return wrap(call, "mode", [routine]<typename T>(T, auto &&...arguments) {
    runGesdd<T>(routine, arguments...);
  });
}

} // namespace hop::python
