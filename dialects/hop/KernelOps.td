//===- KernelOps.td - Ops that only lowering makes ---------*- tablegen -*-===//

#ifndef HOP_KERNEL_OPS_TD
#define HOP_KERNEL_OPS_TD

include "dialects/hop/HopBase.td"
include "dialects/hop/Interfaces.td"

def Hop_StageOp : Hop_Op<"stage", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "One fused loop nest";
  let description = [{
    Runs a scalar body at every point of `shape`. Each input has that shape,
    unless a `hop.piece` reads it. A broadcast, transpose or slice is a view in
    front of the stage.

    The body yields the elementwise outputs, then one term for each entry of
    `kinds`. The terms are combined along the `reduced` dimensions, starting
    from `inits`. A matrix product is a stage whose term is a product. A term's
    type is its accumulator's, so the body widens what is stored narrow.

    With a `combine` region, each entry of `kinds` is instead an identity, as a
    constant of rank 0. The region takes two sets of totals and yields one. It
    must be associative and commutative.

    An `epilogue` region runs once for each result. It takes the totals and then
    an element of each further init, and yields the stage's reduced outputs.

    On tensors the outputs are results. On buffers they are written to `outs`.

    ```mlir
    %mean = hop.stage [8, 100] reduce sum dims [1] ins(%x : tensor<8x100xf32>)
        inits(%zeros, %counts : tensor<8xf64>, tensor<8xf64>) -> tensor<8xf32> {
    ^bb0(%element: f32):
      %term = arith.extf %element : f32 to f64
      hop.yield %term : f64
    } epilogue {
    ^bb0(%total: f64, %count: f64):
      %wide = arith.divf %total, %count : f64
      %narrow = arith.truncf %wide : f64 to f32
      hop.yield %narrow : f32
    }
    ```
  }];
  // Stored bytecode fixes the number and order of these.
  let arguments = (ins
    Variadic<Hop_TensorOrBuffer>:$inputs,
    Variadic<Hop_TensorOrBuffer>:$inits,
    Variadic<Hop_Buffer>:$outs,
    DenseI64ArrayAttr:$shape,
    Variadic<Index>:$extents,
    DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$reduced,
    DefaultValuedOptionalAttr<
        TypedArrayAttrBase<AnyAttrOf<[Hop_ReduceKind, ElementsAttr]>,
                           "reduction kinds">, "{}">:$kinds);
  let results = (outs Variadic<Hop_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region,
                        VariadicRegion<SizedRegion<1>>:$extra_regions);
  let assemblyFormat = [{
    custom<DynamicIndexList>($extents, $shape)
    (`reduce` custom<ReduceKinds>($kinds)^ `dims` $reduced)?
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    (`inits` `(` $inits^ `:` type($inits) `)`)?
    (`outs` `(` $outs^ `:` type($outs) `)`)?
    (`->` type($results)^)? attr-dict-with-keyword $region
    `` custom<ExtraRegions>(ref($kinds), $extra_regions)
  }];
  let extraClassDeclaration = [{
    Block *getBody() { return &getRegion().front(); }
    OperandRange getYielded() { return getBody()->back().getOperands(); }
    /// The inputs, then the inits.
    MutableArrayRef<OpOperand> getReads() {
      return getOperation()->getOpOperands().take_front(getInputs().size() +
                                                        getInits().size());
    }
    unsigned getNumReductions() {
      return getKindsAttr() ? getKindsAttr().size() : 0;
    }
    unsigned getNumElementwiseOutputs() {
      return getYielded().size() - getNumReductions();
    }
    /// These are null if the stage has none.
    Block *getCombiner();
    Block *getEpilogue();
    Operation *getMask();

    /// What leaves every total of `reduction` unchanged.
    TypedAttr getIdentity(unsigned reduction);
    /// Whether `reduction` is a sum of floats, which rounding makes drift.
    bool isFloatSum(unsigned reduction);
    /// For a stage without a combiner.
    ReduceKind getKind(unsigned reduction) {
      return cast<ReduceKindAttr>(getKinds()[reduction]).getValue();
    }
    bool isReduced(int64_t dim) {
      return llvm::is_contained(getReduced(), dim);
    }
  }];
  let hasRegionVerifier = 1;
}

def Hop_WindowsOp : Hop_Op<"windows", [Pure, Repetition, CostOp,
    DeclareOpInterfaceMethods<AxesOp>]> {
  let summary = "A view of sliding windows, which may overlap";
  let description = [{
    `result[b..., p..., t...] = input[b..., (p * strides + t * dilations)...]`.
    The result's type gives the numbers of positions `p` and of taps `t`, and
    `extents` gives each `?` among them. The producer of the op has proved that
    the windows lie within the input.
  }];
  let arguments = (ins Hop_Tensor:$input, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations, Variadic<Index>:$extents);
  let results = (outs Hop_Tensor:$result);
  let assemblyFormat = [{
    $input `strides` $strides `dilations` $dilations
    (`extents` `(` $extents^ `)`)? attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    int64_t getPointCost() { return 0; }
    int64_t getNumStages() { return 0; }
  }];
  let hasVerifier = 1;
}

def Hop_PositionOp : Hop_Op<"position", [NoMemoryEffect, HasParent<"StageOp">]> {
  let summary = "The coordinate of a stage's point in one dimension";
  let arguments = (ins I64Attr:$dim);
  let results = (outs I64:$result);
  let assemblyFormat = "$dim attr-dict";
  let hasVerifier = 1;
}

def Hop_PieceOp : Hop_Op<"piece", [NoMemoryEffect, HasParent<"StageOp">,
    AllTypesMatch<["element", "otherwise", "result"]>]> {
  let summary = "Reads an input that covers only a box of a stage's points";
  let description = [{
    `element` is an argument of the stage's body, and has no other use. Its
    input may be smaller than the stage, and its first element lies at the point
    `origin`. At the points that it does not cover, the result is `otherwise`.
    The input covers the whole of each `?` and of each reduced dimension.

    A chain of pieces reads a concatenation or a padded tensor that is never
    stored. This stage shifts `%x` by one place:

    ```mlir
    %y = hop.stage [8] ins(%x : tensor<7xf32>) -> tensor<8xf32> {
    ^bb0(%element: f32):
      %zero = arith.constant 0.0 : f32
      %shifted = hop.piece %element at [1] else %zero : f32
      hop.yield %shifted : f32
    }
    ```
  }];
  let arguments = (ins Hop_Element:$element, DenseI64ArrayAttr:$origin,
                       Hop_Element:$otherwise);
  let results = (outs Hop_Element:$result);
  let assemblyFormat =
      "$element `at` $origin `else` $otherwise attr-dict `:` type($result)";
  let extraClassDeclaration = [{
    unsigned getInputNumber() {
      return cast<BlockArgument>(getElement()).getArgNumber();
    }
    Value getInput() {
      return (*this)->getParentOp()->getOperand(getInputNumber());
    }
  }];
  let hasVerifier = 1;
}

def Hop_MaskOp : Hop_Op<"mask", [HasParent<"StageOp">]> {
  let summary = "Skips the rest of a stage's body at some points";
  let description = [{
    Where `condition` is false, the point adds no term, and its elementwise
    outputs are `otherwise`. A body has at most one mask.
  }];
  let arguments = (ins I1:$condition, Variadic<Hop_Element>:$otherwise);
  let assemblyFormat =
      "$condition (`else` $otherwise^ `:` type($otherwise))? attr-dict";
  let hasVerifier = 1;
}

def Hop_ParallelOp : Hop_Op<"parallel", [RecursiveMemoryEffects]> {
  let summary = "Runs instances that never wait for each other";
  let description = [{
    The body runs `count` times, with the number of the instance as its
    argument: on a thread each, or on a CUDA block each. Result `i` is what the
    instances yield, joined along dimension `dims[i]`. On buffers there are no
    results, and the instances write disjoint parts.

    `count` is a constant, or an index that follows from the extents of the
    function's arguments. `extents` gives each `?` that a join makes.

    Pieces with a `?` along their join may differ in size, and the body then
    yields one more value: the index at which its own such pieces start. They
    must follow each other, and fill the result.

    ```mlir
    %ys = hop.parallel %tiles extents(%n) join [0] -> tensor<?xf32> {
    ^bb0(%i: index):
      %start = arith.muli %i, %c8 : index
      %left = arith.subi %n, %start : index
      %size = arith.minsi %left, %c8 : index
      %y = hop.iota extents(%size) : tensor<?xf32>
      hop.yield %y, %start : tensor<?xf32>, index
    }
    ```
  }];
  // `sizes` has the count if that is a `?`, and then the extents.
  let arguments = (ins I64Attr:$count, Variadic<Index>:$sizes,
                       DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$dims);
  let results = (outs Variadic<Hop_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<Count>($count, $sizes) (`join` $dims^ `->` type($results))?
    attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    Block *getBody() { return &getRegion().front(); }
    BlockArgument getInstance() { return getBody()->getArgument(0); }
    OperandRange getPieces() {
      return getBody()->back().getOperands().take_front(getNumResults());
    }
    /// Where the pieces of uneven size start, or null if there are none.
    Value getStart() {
      OperandRange yielded = getBody()->back().getOperands();
      return yielded.size() > getNumResults() ? yielded.back() : nullptr;
    }
    /// The count, or ShapedType::kDynamic.
    int64_t getStaticCount() { return getCountAttr().getInt(); }
    /// Null if the count is static.
    Value getDynamicCount() {
      return ShapedType::isStatic(getStaticCount()) ? nullptr : getSizes()[0];
    }
    OpFoldResult getMixedCount() {
      return getDynamicCount() ? OpFoldResult(getDynamicCount()) : getCountAttr();
    }
    OperandRange getExtents() {
      return getSizes().drop_front(getDynamicCount() ? 1 : 0);
    }
  }];
  let hasRegionVerifier = 1;
}

def Hop_ResultOp : Hop_Op<"result"> {
  let summary = "The caller's buffer for one result of the function";
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$number,
                       Variadic<Index>:$extents);
  let results = (outs Hop_Buffer:$buffer);
  let assemblyFormat =
      "$number (`extents` `(` $extents^ `)`)? attr-dict `:` type($buffer)";
  let hasVerifier = 1;
}

def Hop_ConstantBufferOp : Hop_Op<"constant_buffer", [Pure]> {
  let summary = "A buffer that holds a constant and is never written";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Hop_Buffer:$buffer);
  let assemblyFormat = "$value attr-dict `->` type($buffer)";
  let hasVerifier = 1;
}

def Hop_WorkspaceOp : Hop_Op<"workspace"> {
  let summary = "The caller's scratch memory, and the bytes that it must hold";
  let arguments = (ins Index:$bytes);
  let results = (outs MemRefRankOf<[I8], [1]>:$buffer);
  let assemblyFormat = "$bytes attr-dict `:` type($buffer)";
}

def Hop_ReportTapeOp : Hop_Op<"report_tape"> {
  let summary = "Ends the call with *tape full* if `trips` exceeds the capacity";
  let description = [{
    The code that follows still runs, but every `while_loop` in it stops.
  }];
  let arguments = (ins I64:$trips);
  let assemblyFormat = "$trips attr-dict";
}

#endif // HOP_KERNEL_OPS_TD
