//===- Offsets.h - Windows that move, but keep their length -----*- C++ -*-===//
//
// `x[i : i + 4]` has bounds that data decides, where `i` is a Loop's counter or
// a streaming model's offset. Its length follows all the same, once the bounds
// are seen as sums whose unknown terms cancel.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_IMPORT_ONNX_OPS_OFFSETS_H
#define HOP_LIB_IMPORT_ONNX_OPS_OFFSETS_H

#include "lib/import/onnx/ops/Support.h"

namespace hop::onnx::ops {

/// An integer, as a Size plus multiples of integers that data decides.
class Offset {
public:
  /// The element at a row-major `position` of a small tensor of integers.
  static Offset of(const Tensor &integers, int64_t position = 0);
  /// Each element of an input. Gives nothing if it is not such a tensor.
  static std::vector<Offset> ofInput(const Node &node, size_t position);

  /// Nothing if data decides it.
  std::optional<Size> size() const;
  /// Its least and its largest value, if only the counters of the Loops around
  /// `node` move it.
  std::optional<std::pair<Size, Size>> findRange(const Node &node) const;

  Offset operator-(const Offset &other) const { return plus(other, -1); }

private:
  struct Term {
    Tensor integers;
    int64_t position;
    int64_t factor;
  };

  explicit Offset(Size known) : known(std::move(known)) {}
  static Offset follow(const Tensor &integers, int64_t position, int &budget);
  /// This, plus `factor` times `other`.
  Offset plus(const Offset &other, int64_t factor) const;

  Size known;
  std::vector<Term> terms;
};

} // namespace hop::onnx::ops

#endif // HOP_LIB_IMPORT_ONNX_OPS_OFFSETS_H
