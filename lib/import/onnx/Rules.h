//===- Rules.h - The rule of each ONNX op -----------------------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_ONNX_RULES_H
#define HOP_LIB_IMPORT_ONNX_RULES_H

#include "lib/import/onnx/Node.h"

namespace hop::onnx {

/// Null if Hop does not support this op of the default domain.
const Rule *findRule(std::string_view op);

Results traceIf(const Node &node);
Results traceLoop(const Node &node);
Results traceScan(const Node &node);
Results traceRnn(const Node &node);
Results traceGru(const Node &node);
Results traceLstm(const Node &node);

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_RULES_H
