//===- Calls.cpp - The rules of custom calls ------------------------------===//

#include "lib/import/stablehlo/calls/Calls.h"
#include "lib/import/stablehlo/calls/Lapack.h"

#include "llvm/ADT/StringSwitch.h"

namespace hop::stablehlo {

using namespace tracer;

char lapack::getLetter(const Node &node, llvm::StringRef name,
                       llvm::StringRef letters) {
  int64_t code = node.integer(name);
  if (!llvm::is_contained(letters, code))
    fail("expected ", name.str(), " to be the code of a letter in ",
         letters.str(), ", but got ", code);
  return static_cast<char>(code);
}

Tensor lapack::mirrorTriangle(const Tensor &a, bool lower) {
  Tensor offsets = getOffsets(a);
  Tensor mirrored = where(lower ? offsets <= 0 : offsets >= 0, a, adjoint(a));
  return isComplex(a.dtype()) ? where(offsets == 0, real(a), mirrored)
                              : mirrored;
}

Tensor lapack::exchangeRows(const Tensor &a, const Tensor &number,
                            const Tensor &other) {
  Tensor rows = asColumn(arange(countRows(a), DType::I32));
  Tensor isOther = rows == asRow(asColumn(other));
  Tensor chosen = astype(sum(where(isOther, a, 0), -2, true), a.dtype());
  return where(rows == number, chosen,
               where(isOther, asRow(a[{ellipsis, number, Slice{}}]), a));
}

Tensor lapack::reportSuccess(const Tensor &a) {
  Extents batch = extentsOf(a);
  batch.erase(batch.end() - 2, batch.end());
  return zeros(batch, DType::I32);
}

/// A routine returns at once from a matrix without elements.
static Rule skipIfEmpty(Tensors (*routine)(const Node &)) {
  return [routine](const Node &node) {
    Tensor a = asMatrices(node.operand(0));
    if (countRows(a) != 0 && countColumns(a) != 0)
      return routine(node);
    Tensors results;
    for (const Type &type : node.resultTypes)
      results.push_back(zeros(type.shape, type.dtype));
    return results;
  };
}

/// A target such as `lapack_dpotrf_ffi` names the element type, which the
/// operands tell as well, and then the routine.
static Rule findLapackRule(llvm::StringRef target) {
  if (!target.consume_front("lapack_") || !target.consume_back("_ffi") ||
      target.find_first_of("sdcz") != 0)
    return {};
  return llvm::StringSwitch<Rule>(target.drop_front())
      .Case("potrf", skipIfEmpty(lapack::potrf))
      .Case("trsm", skipIfEmpty(lapack::trsm))
      .Case("getrf", skipIfEmpty(lapack::getrf))
      .Case("gtsv", lapack::gtsv)
      .Case("geqrf", skipIfEmpty(lapack::geqrf))
      .Case("geqp3", lapack::geqp3)
      .Cases({"orgqr", "ungqr"}, lapack::orgqr)
      .Cases({"ormqr", "unmqr"}, lapack::ormqr)
      .Case("gehrd", skipIfEmpty(lapack::gehrd))
      .Cases({"sytrd", "hetrd"}, skipIfEmpty(lapack::sytrd))
      .Cases({"syevd", "heevd"}, skipIfEmpty(lapack::syevd))
      .Cases({"gesvd", "gesdd"}, skipIfEmpty(lapack::gesvd))
      .Default({});
}

using Arrays = std::vector<Array>;

/// Hop drops a callback whose results nothing reads. So one with an effect gets
/// a further result, which a callback without results then reads.
static Tensors callForEffect(const HostFunction &function, const Node &node) {
  if (node.resultTypes.empty()) {
    debug::callback(function, node.operands);
    return {};
  }
  std::vector<Type> types = node.resultTypes;
  types.push_back(boolean());
  auto withReceipt = [function](const Arrays &operands) {
    Arrays results = function(operands);
    results.push_back(Array::scalar(true));
    return results;
  };
  Tensors results = pureCallback(withReceipt, types, node.operands);
  debug::callback([](const Arrays &) {}, {results.back()});
  results.pop_back();
  return results;
}

Rule findCallRule(const CustomCall &call, const Options &options) {
  if (Rule rule = findLapackRule(call.target))
    return rule;
  HostFunction function =
      options.findHostFunction ? options.findHostFunction(call) : nullptr;
  if (!function)
    return {};
  return [function, hasSideEffect = call.hasSideEffect](const Node &node) {
    return hasSideEffect
               ? callForEffect(function, node)
               : pureCallback(function, node.resultTypes, node.operands);
  };
}

} // namespace hop::stablehlo
