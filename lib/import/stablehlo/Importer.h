//===- Importer.h - Traces the regions of a program -------------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_STABLEHLO_IMPORTER_H
#define HOP_LIB_IMPORT_STABLEHLO_IMPORTER_H

#include "lib/import/stablehlo/Program.h"

namespace hop::stablehlo {

/// Applies the rule of each op, in the order of the text. A function is traced
/// anew at each call.
class Importer {
public:
  explicit Importer(const Program &program) : program(program) {}

  /// Traces the entry, inside a trace that has its arguments.
  Tensors traceEntry(const Tensors &arguments);

  /// `Node::apply` and `Node::applyToElements`, for the op that has `scope`.
  Tensors trace(const tracer::OpScope &scope, mlir::Region &region,
                const Tensors &arguments, llvm::ArrayRef<mlir::Value> wanted);
  Tensors traceOnElements(const tracer::OpScope &scope, mlir::Region &region,
                          const Tensors &arguments,
                          llvm::ArrayRef<mlir::Value> wanted);

  /// Whether `region` holds nothing but arithmetic on scalars.
  bool isElementwise(mlir::Region &region);

  const Program &program;
  /// The elements of large constants, so that each is copied once.
  llvm::DenseMap<mlir::Attribute, Array> constants;
  /// A vector for each assertion on extents. Its length is negative if that
  /// fails, which a call refuses.
  Tensors witnesses;

private:
  /// The values of one pass through a region.
  struct Frame {
    llvm::DenseMap<mlir::Value, Tensors> values;
    /// Null for the body of a function.
    const Frame *enclosing = nullptr;
  };

  void traceOp(mlir::Operation *op);
  Tensors applyRule(const KnownOp &known, Node &node) const;
  Tensors lookup(mlir::ValueRange values) const;
  /// Checks `tensors`, which messages call `role`, against the types of
  /// `values`, and lets them stand for those.
  void bind(Frame &where, mlir::ValueRange values, const Tensors &tensors,
            std::string_view role) const;

  Frame *frame = nullptr;
  /// Whether the scalars of the text stand for whole tensors.
  bool isOnElements = false;
  int64_t numOps = 0;
  llvm::DenseMap<mlir::Region *, bool> elementwiseRegions;
};

} // namespace hop::stablehlo

#endif // HOP_LIB_IMPORT_STABLEHLO_IMPORTER_H
