//===- TensorOps.td - Structural ops -----------------------*- tablegen -*-===//
//
// Result extents are read from the result type and never repeated in an
// attribute, so a pass can shrink an axis by changing types alone.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_TENSOR_OPS_TD
#define HOP_TENSOR_OPS_TD

include "dialects/hop/HopBase.td"
include "dialects/hop/Interfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

// A rule that an op lacks is an error when Hop is linked.
class Hop_RuledOp<string mnemonic, list<Trait> traits>
    : Hop_Op<mnemonic, !listconcat(traits, [Pure, CostOp,
        DeclareOpInterfaceMethods<AxesOp>,
        DeclareOpInterfaceMethods<BatchableOp>])> {
  int pointCost = 1;
  int stages = 0;
  code methods = "";
  let extraClassDeclaration =
      "int64_t getPointCost() { return " # pointCost # "; }\n" #
      "int64_t getNumStages() { return " # stages # "; }\n" # methods;
}

class Hop_TensorOp<string mnemonic, string syntax, list<Trait> traits = []>
    : Hop_RuledOp<mnemonic, traits> {
  let assemblyFormat =
      syntax # " attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

class Hop_ViewOp<string mnemonic, string syntax, list<Trait> traits>
    : Hop_TensorOp<mnemonic, syntax, !listconcat(traits, [LinearOp])> {
  let pointCost = 0;
  let hasCanonicalizer = 1;
}

// Its rules stand in a file of their own, in compound/.
class Hop_CompoundOp<string mnemonic, string syntax>
    : Hop_TensorOp<mnemonic, syntax, [DeclareOpInterfaceMethods<CompoundOp>,
                                      DeclareOpInterfaceMethods<DecomposableOp>]>;

// It takes the rows of `[batch..., n, n]` in turn, so its stages grow with n.
class Hop_MatrixOp<string mnemonic, string syntax>
    : Hop_CompoundOp<mnemonic, syntax> {
  let results = (outs Hop_FloatTensor:$result);
  let hasFolder = 0;
  let extraClassDeclaration = [{
    int64_t getPointCost() { return 1; }
    int64_t getNumStages();
  }];
}

class Hop_SameTypeOp<string mnemonic, Type type>
    : Hop_RuledOp<mnemonic, [AllTypesMatch<["input", "result"]>]> {
  let arguments = (ins type:$input);
  let results = (outs type:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Hop_CloneOp : Hop_SameTypeOp<"clone", Hop_Tensor> {
  let summary = "The same value";
  let description = [{
    Values are immutable, so this folds away. It is accepted because other
    frameworks make their users write it.
  }];
  let hasFolder = 1;
}

def Hop_StopGradientOp : Hop_SameTypeOp<"stop_gradient", Hop_Tensor> {
  let summary = "The same value, which differentiation takes as a constant";
}

def Hop_SigmoidOp : Hop_Op<"sigmoid", [Pure, SameOperandsAndResultType] #
                                      ElementwiseMappable.traits> {
  let summary = "1 / (1 + exp(-x)), without overflow";
  let arguments = (ins FloatLike:$input);
  let results = (outs FloatLike:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Hop_ThreefryOp : Hop_Op<"threefry", [Pure, SameOperandsAndResultType] #
                                        ElementwiseMappable.traits> {
  let summary = "The Threefry-2x32 cipher, with 20 rounds";
  let description = [{
    Each i64 holds two words of 32 bits, the first in its high half.
  }];
  let arguments = (ins TypeOrValueSemanticsContainer<I64, "i64">:$key,
                       TypeOrValueSemanticsContainer<I64, "i64">:$counter);
  let results = (outs TypeOrValueSemanticsContainer<I64, "i64">:$result);
  let assemblyFormat = "$key `,` $counter attr-dict `:` type($key)";
}

// It only changes how elements are held, and is gone before code is generated.
class Hop_RetypeOp<string mnemonic, string syntax, list<Trait> traits = []>
    : Hop_Op<mnemonic, !listconcat(traits, [Pure, Elementwise])> {
  let assemblyFormat =
      syntax # " attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Hop_SignCastOp : Hop_RetypeOp<"sign_cast", "$input"> {
  let summary = "The same bits, as unsigned or as signless integers";
  let description = [{
    `arith` takes only signless integers, so its ops on unsigned ones stand
    between two of these.
  }];
  let arguments = (ins RankedTensorOf<[Hop_Integer]>:$input);
  let results = (outs RankedTensorOf<[Hop_Integer]>:$result);
}

def Hop_ComplexOp : Hop_RetypeOp<"complex", "$real `,` $imag", [SameTypeOperands]> {
  let summary = "Complex numbers from their parts";
  let description = [{
    Elementwise work on complex numbers is written on their parts.
  }];
  let arguments = (ins Hop_FloatTensor:$real, Hop_FloatTensor:$imag);
  let results = (outs RankedTensorOf<[Hop_Complex]>:$result);
  let hasFolder = 0;
}

class Hop_PartOp<string mnemonic> : Hop_RetypeOp<mnemonic, "$input"> {
  let arguments = (ins RankedTensorOf<[Hop_Complex]>:$input);
  let results = (outs Hop_FloatTensor:$result);
}

def Hop_RealOp : Hop_PartOp<"real"> {
  let summary = "The real part of each complex number";
}

def Hop_ImagOp : Hop_PartOp<"imag"> {
  let summary = "The imaginary part of each complex number";
}

def Hop_MatmulOp : Hop_TensorOp<"matmul", "$lhs `,` $rhs"> {
  let summary = "A batched matrix product";
  let description = [{
    `[batch..., m, k] x [batch..., k, n] -> [batch..., m, n]`. Broadcast or
    transpose an operand as needed: neither costs a copy.
  }];
  let arguments = (ins Hop_NumberTensor:$lhs, Hop_NumberTensor:$rhs);
  let results = (outs Hop_NumberTensor:$result);
  let hasFolder = 0;
  let stages = 1;
}

def Hop_BroadcastOp : Hop_ViewOp<"broadcast",
    "$input `dims` $dims (`extents` `(` $extents^ `)`)?",
    [Repetition]> {
  let summary = "Repeats a tensor along new dimensions";
  let description = [{
    Dimension `i` of the input is dimension `dims[i]` of the result, with the
    same extent; `dims` increases. `extents` gives each new `?`, in order.

    ```mlir
    %r = hop.broadcast %row dims [1] extents(%n)
        : (tensor<4xf32>, index) -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Hop_Tensor:$input, DenseI64ArrayAttr:$dims,
                       Variadic<Index>:$extents);
  let results = (outs Hop_Tensor:$result);
}

def Hop_TransposeOp : Hop_ViewOp<"transpose", "$input `dims` $dims",
    [Permutation]> {
  let summary = "Permutes dimensions";
  let description = [{
    Dimension `i` of the result is dimension `dims[i]` of the input.
  }];
  let arguments = (ins Hop_Tensor:$input, DenseI64ArrayAttr:$dims);
  let results = (outs Hop_Tensor:$result);
}

def Hop_ReshapeOp : Hop_ViewOp<"reshape", "$input",
    [Permutation]> {
  let summary = "The same elements, in row-major order, with another shape";
  let description = [{
    A `?` can be neither split nor merged: both shapes have the same `?`s, with
    the same number of elements between them.
  }];
  let arguments = (ins Hop_Tensor:$input);
  let results = (outs Hop_Tensor:$result);
}

def Hop_SliceOp : Hop_ViewOp<"slice",
    "$input `offsets` $offsets `steps` $steps",
    [Window]> {
  let summary = "A box of elements at fixed positions";
  let description = [{
    `result[i, ...] = input[offsets[0] + i * steps[0], ...]`. Steps are
    positive, and a `?` is taken whole.
  }];
  let arguments = (ins Hop_Tensor:$input, DenseI64ArrayAttr:$offsets,
                       DenseI64ArrayAttr:$steps);
  let results = (outs Hop_Tensor:$result);
}

def Hop_ConcatenateOp : Hop_TensorOp<"concatenate", "$inputs `dim` $dim",
    [LinearOp]> {
  let summary = "Joins tensors along a static dimension";
  let arguments = (ins Variadic<Hop_Tensor>:$inputs, I64Attr:$dim);
  let results = (outs Hop_Tensor:$result);
  let hasCanonicalizer = 1;
  let stages = 1;
}

def Hop_PadOp : Hop_TensorOp<"pad",
    "$input `,` $value `low` $low `high` $high `interior` $interior",
    [LinearOp]> {
  let summary = "Puts a value before, after and between the elements";
  let description = [{
    `value` has rank 0. The counts are not negative, and 0 for a `?`.
  }];
  let arguments = (ins Hop_Tensor:$input, Hop_Tensor:$value,
                       DenseI64ArrayAttr:$low, DenseI64ArrayAttr:$high,
                       DenseI64ArrayAttr:$interior);
  let results = (outs Hop_Tensor:$result);
  let hasCanonicalizer = 1;
  let methods = "ValueRange getSharedOperands() { return getODSOperands(1); }";
}

def Hop_FlipOp : Hop_ViewOp<"flip", "$input `dims` $dims",
    [Permutation]> {
  let summary = "Reverses the order of elements along `dims`, which increase";
  let arguments = (ins Hop_Tensor:$input, DenseI64ArrayAttr:$dims);
  let results = (outs Hop_Tensor:$result);
}

def Hop_IotaOp : Hop_Op<"iota", [Pure, DeclareOpInterfaceMethods<AxesOp>]> {
  let summary = "The vector 0, 1, 2, ...";
  let arguments = (ins Variadic<Index>:$extents);
  let results = (outs Hop_NumberTensor:$result);
  let assemblyFormat =
      "(`extents` `(` $extents^ `)`)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Hop_ReduceOp : Hop_TensorOp<"reduce", "$kind $input `dims` $dims",
    [DeclareOpInterfaceMethods<LinearOp, ["getLinearOperands"]>]> {
  let summary = "Combines the elements along `dims`, which increase";
  let description = [{
    The kind is `sum`, `prod`, `max` or `min`. `max` and `min` propagate NaN,
    take integers as signed, and on i1 mean *any* and *all*. A reduction of
    nothing is the kind's identity. The order of a float sum is unspecified.
  }];
  let arguments = (ins Hop_ReduceKind:$kind, Hop_Tensor:$input,
                       DenseI64ArrayAttr:$dims);
  let results = (outs Hop_Tensor:$result);
  let hasCanonicalizer = 1;
  let stages = 1;
}

def Hop_ArgReduceOp : Hop_TensorOp<"arg_reduce", "$kind $input `dims` $dims"> {
  let summary = "The position of the first extreme along `dims`, which increase";
  let description = [{
    The kind is `max` or `min`, with the order of `hop.reduce`, so the first NaN
    wins over every number. Positions count the elements along `dims` in
    row-major order. Where there is no element, the result is 0.
  }];
  let arguments = (ins Hop_ReduceKind:$kind, Hop_Tensor:$input,
                       DenseI64ArrayAttr:$dims);
  let results = (outs RankedTensorOf<[I64]>:$result);
  let hasFolder = 0;
  let pointCost = 3;
  let stages = 1;
}

def Hop_LogSumExpOp : Hop_CompoundOp<"logsumexp", "$input `dims` $dims"> {
  let summary = "log(sum(exp(x))) along `dims`, without overflow";
  let description = [{
    Where every term is -inf the result is -inf, and the gradient is 0.
  }];
  let arguments = (ins Hop_FloatTensor:$input, DenseI64ArrayAttr:$dims);
  let results = (outs Hop_FloatTensor:$result);
  let pointCost = 16;
  let stages = 3;
}

def Hop_CholeskyOp : Hop_MatrixOp<"cholesky", "$input"> {
  let summary = "The Cholesky factor of each matrix";
  let description = [{
    The input is `[batch..., n, n]`, with a static `n`. The result is the lower
    triangle `L` for which `L L^T` is the mean of the input and its transpose.
    If that mean is not positive definite, the triangle holds NaN from the
    column where this shows.
  }];
  let arguments = (ins Hop_FloatTensor:$input);
}

def Hop_LuOp : Hop_MatrixOp<"lu", "$input"> {
  let summary = "Gaussian elimination with partial pivoting";
  let description = [{
    `[batch..., n, n] -> [batch..., n + 1, n]`, with a static `n`. The first `n`
    rows hold `U` on and above the diagonal, and below it `L`, whose diagonal is
    1. The last row holds the order of the rows, as floats: row `i` of `L U` is
    row `result[n, i]` of the input. A singular matrix leaves a 0 on the
    diagonal of `U`.
  }];
  let arguments = (ins Hop_FloatTensor:$input);
  let hasCanonicalizer = 1;
}

def Hop_SolveTriangularOp : Hop_MatrixOp<"solve_triangular",
    "(`upper` $upper^):(`lower`)? (`unit_diagonal` $unit_diagonal^)?"
    # " $matrix `,` $rhs"> {
  let summary = "Solves `matrix @ result = rhs` by substitution";
  let description = [{
    `[batch..., n, n], [batch..., n, k] -> [batch..., n, k]`, with a static `n`.
    Only the named triangle of the matrix is read. With `unit_diagonal`, the
    diagonal is taken for 1.
  }];
  let arguments = (ins Hop_FloatTensor:$matrix, Hop_FloatTensor:$rhs,
                       UnitAttr:$upper, UnitAttr:$unit_diagonal);
  let hasCanonicalizer = 1;
}

def Hop_ConvolutionOp : Hop_CompoundOp<"convolution",
    "$input `,` $kernel `strides` $strides `dilations` $dilations"
    # " (`extents` `(` $extents^ `)`)?"> {
  let summary = "A cross-correlation, without padding";
  let description = [{
    ```python
    result[g..., n, o, p...] = sum(
        input[g..., n, c, (p * strides + t * dilations)...]
        * kernel[g..., o, c, t...] for c, t...)
    ```

    `strides` and `dilations` have a positive entry for each spatial dimension.
    The result's type gives the number of positions `p`, and `extents` gives
    each `?` among them. Either the positions or the taps `t` are all static.
    If they reach beyond the input, the result is 0.
  }];
  let arguments = (ins Hop_NumberTensor:$input, Hop_NumberTensor:$kernel,
                       DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
                       Variadic<Index>:$extents);
  let results = (outs Hop_NumberTensor:$result);
  let hasFolder = 0;
  let stages = 1;
}

def Hop_DynamicSliceOp : Hop_ViewOp<"dynamic_slice",
    "$input `[` $starts `]` `dims` $dims (`extents` `(` $extents^ `)`)?"
    # " (`in_bounds` $in_bounds^)?", [Window, AttrSizedOperandSegments]> {
  let summary = "A window whose position is known at run time";
  let description = [{
    The window begins at `starts[i]` in dimension `dims[i]`, and takes the other
    dimensions whole; `dims` increases. `extents` gives each `?` among `dims`.

    A start is clamped so that the window fits. A window that is larger than the
    input reads as zeros. With `in_bounds` the producer of the op has proved
    that neither happens.
  }];
  let arguments = (ins Hop_Tensor:$input, Variadic<Hop_Start>:$starts,
                       DenseI64ArrayAttr:$dims, Variadic<Index>:$extents,
                       UnitAttr:$in_bounds);
  let results = (outs Hop_Tensor:$result);
  let methods = "ValueRange getSharedOperands() { return getStarts(); }";
}

def Hop_DynamicUpdateSliceOp : Hop_TensorOp<"dynamic_update_slice",
    "$input `[` $starts `]` `,` $update `dims` $dims (`in_bounds` $in_bounds^)?",
    [DeclareOpInterfaceMethods<LinearOp, ["getLinearOperands"]>]> {
  let summary = "The input with one window replaced";
  let description = [{
    The window is that of `hop.dynamic_slice`. An update that is larger than the
    input is dropped. Compiled code writes in place when nothing reads the input
    afterwards.
  }];
  let arguments = (ins Hop_Tensor:$input, Variadic<Hop_Start>:$starts,
                       Hop_Tensor:$update, DenseI64ArrayAttr:$dims,
                       UnitAttr:$in_bounds);
  let results = (outs Hop_Tensor:$result);
  let methods = "Value getWritten() { return getUpdate(); }";
}

def Hop_GatherOp : Hop_TensorOp<"gather",
    "$input `[` $indices `]` (`batch_dims` $batch_dims^)?",
    [DeclareOpInterfaceMethods<DecomposableOp>]> {
  let summary = "Rows picked by a tensor of indices";
  let description = [{
    `result[b..., i..., r...] = input[b..., indices[b..., i...], r...]`, where
    `b` has `batch_dims` dimensions. An index out of range is clamped, and an
    input without rows reads as zeros.
  }];
  let arguments = (ins Hop_Tensor:$input, Hop_IndexTensor:$indices,
                       DefaultValuedOptionalAttr<I64Attr, "0">:$batch_dims);
  let results = (outs Hop_Tensor:$result);
  let hasFolder = 0;
}

def Hop_ScatterAddOp : Hop_TensorOp<"scatter_add",
    "$input `[` $indices `]` `,` $updates (`batch_dims` $batch_dims^)?",
    [DeclareOpInterfaceMethods<DecomposableOp>,
     DeclareOpInterfaceMethods<LinearOp, ["getLinearOperands"]>]> {
  let summary = "Adds rows at a tensor of indices";
  let description = [{
    `result[b..., indices[b..., i...], r...] += updates[b..., i..., r...]`,
    starting from the input, in row-major order of `i`. An index out of range is
    dropped.
  }];
  let arguments = (ins Hop_NumberTensor:$input, Hop_IndexTensor:$indices,
                       Hop_NumberTensor:$updates,
                       DefaultValuedOptionalAttr<I64Attr, "0">:$batch_dims);
  let results = (outs Hop_NumberTensor:$result);
  let hasFolder = 0;
  let methods = "Value getWritten() { return getUpdates(); }";
}

#endif // HOP_TENSOR_OPS_TD
