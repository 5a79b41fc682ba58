//===- Transposes.h - Blocks that are transposed in registers ---*- C++ -*-===//
//
// A block is a few vectors whose lanes lie `stride` apart in memory, and of
// which each starts one element after the one before. So the elements of one
// lane are adjacent, and take a single load or store. The vectors and their
// lanes are powers of two, and there are no more vectors than lanes.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_BACKENDS_CPU_TRANSPOSES_H
#define HOP_BACKENDS_CPU_TRANSPOSES_H

#include "backends/common/codegen/CodeBuilder.h"

namespace mlir::hop {

SmallVector<Value> loadTransposed(CodeBuilder &b, VectorType type,
                                  int64_t count, Value pointer, Value stride,
                                  bool isReadOnly);

void storeTransposed(CodeBuilder &b, SmallVector<Value> vectors, Value pointer,
                     Value stride);

} // namespace mlir::hop

#endif // HOP_BACKENDS_CPU_TRANSPOSES_H
