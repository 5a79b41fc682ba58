//===- HopBase.td - The dialect, its types and enums -------*- tablegen -*-===//

#ifndef HOP_BASE_TD
#define HOP_BASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Hop_Dialect : Dialect {
  let name = "hop";
  let cppNamespace = "::mlir::hop";
  let summary = "Control flow and structural ops on immutable tensors";
  let description = [{
    Values are immutable tensors of f32, f64, i32, i64 or i1, and regions
    capture outer values. Elementwise work is upstream `arith` and `math`.

    Every op is total, since hoisting may run one that a branch guarded. An
    extent may be `?`: it then follows from the extents of the function's
    arguments, never from their data.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect",
    "::mlir::tensor::TensorDialect",
  ];
  let hasConstantMaterializer = 1;
  let hasCanonicalizer = 1;
  let extraClassDeclaration = [{
  private:
    void registerControlFlowOps();
    void registerTensorOps();
    void registerKernelOps();

  public:
  }];
}

class Hop_Op<string mnemonic, list<Trait> traits = []>
    : Op<Hop_Dialect, mnemonic, traits>;

def Hop_Tensor : RankedTensorOf<[F32, F64, I32, I64, I1]>;
def Hop_NumberTensor : RankedTensorOf<[F32, F64, I32, I64]>;
def Hop_FloatTensor : RankedTensorOf<[F32, F64]>;
def Hop_IndexTensor : RankedTensorOf<[I32, I64]>;
def Hop_Buffer : MemRefOf<[F32, F64, I32, I64, I1]>;
def Hop_TensorOrBuffer : AnyTypeOf<[Hop_Tensor, Hop_Buffer]>;

// Users write tensors. Lowering adds counters, and turns tensors into buffers.
def Hop_Carried : AnyTypeOf<[Hop_Tensor, Hop_Buffer, Index]>;
def Hop_Predicate : AnyTypeOf<[0DTensorOf<[I1]>, I1], "tensor<i1>">;
def Hop_Start : AnyTypeOf<[0DTensorOf<[I32, I64]>, Index]>;

def Hop_ReduceKind : I32EnumAttr<"ReduceKind", "how a reduction combines", [
    I32EnumAttrCase<"Sum", 0, "sum">,
    I32EnumAttrCase<"Prod", 1, "prod">,
    I32EnumAttrCase<"Max", 2, "max">,
    I32EnumAttrCase<"Min", 3, "min">]> {
  let cppNamespace = "::mlir::hop";
}

#endif // HOP_BASE_TD
