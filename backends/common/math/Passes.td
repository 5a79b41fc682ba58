//===- Passes.td - Elementwise math for every target -------*- tablegen -*-===//

#ifndef HOP_BACKENDS_COMMON_MATH_PASSES_TD
#define HOP_BACKENDS_COMMON_MATH_PASSES_TD

include "mlir/Pass/PassBase.td"

def ExpandMathPass : Pass<"hop-expand-math"> {
  let summary = "Inline transcendental functions, and make integer ops total";
  let options = [
    Option<"libraryFunctions", "library-functions", "bool", /*default=*/"false",
           "Inline pow, sin, erf and the like too, which otherwise are calls">,
    Option<"convertsHalves", "converts-halves", "bool", /*default=*/"false",
           "Leave the conversions between f16 and f32 to the target">,
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect",
  ];
}

def CallMathLibraryPass : Pass<"hop-call-math-library", "::mlir::ModuleOp"> {
  let summary = "Call libm or libdevice for math that is not an instruction";
  let options = [
    Option<"prefix", "prefix", "std::string", /*default=*/"\"\"",
           "What comes before libm's name: `__nv_` for libdevice">,
  ];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect",
    "::mlir::vector::VectorDialect",
  ];
}

#endif // HOP_BACKENDS_COMMON_MATH_PASSES_TD
