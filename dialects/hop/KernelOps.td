//===- KernelOps.td - Ops that only lowering makes ---------*- tablegen -*-===//

#ifndef HOP_KERNEL_OPS_TD
#define HOP_KERNEL_OPS_TD

include "dialects/hop/HopBase.td"

def Hop_StageOp : Hop_Op<"stage", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "One fused loop nest";
  let description = [{
    Runs a scalar body at every point of `shape`. Each input has that shape: a
    broadcast, transpose or slice is a view in front of the stage.

    The body yields the elementwise outputs, then one term for each entry of
    `kinds`. The terms are combined along the `reduced` dimensions, starting
    from `inits`. A matrix product is a stage whose term is a product.

    On tensors the outputs are results. On buffers they are written to `outs`.
  }];
  let arguments = (ins
    Variadic<Hop_TensorOrBuffer>:$inputs,
    Variadic<Hop_TensorOrBuffer>:$inits,
    Variadic<Hop_Buffer>:$outs,
    DenseI64ArrayAttr:$shape,
    Variadic<Index>:$extents,
    DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$reduced,
    DefaultValuedOptionalAttr<
        TypedArrayAttrBase<Hop_ReduceKind, "reduction kinds">, "{}">:$kinds);
  let results = (outs Variadic<Hop_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<DynamicIndexList>($extents, $shape)
    (`reduce` custom<ReduceKinds>($kinds)^ `dims` $reduced)?
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    (`inits` `(` $inits^ `:` type($inits) `)`)?
    (`outs` `(` $outs^ `:` type($outs) `)`)?
    (`->` type($results)^)? attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    Block *getBody() { return &getRegion().front(); }
    OperandRange getYielded() { return getBody()->back().getOperands(); }
    /// The inputs, then the inits.
    MutableArrayRef<OpOperand> getReads() {
      return getOperation()->getOpOperands().take_front(getInputs().size() +
                                                        getInits().size());
    }
    unsigned getNumElementwiseOutputs() {
      return getYielded().size() - getInits().size();
    }
    ReduceKind getKind(unsigned reduction) {
      return cast<ReduceKindAttr>(getKinds()[reduction]).getValue();
    }
    bool isReduced(int64_t dim) {
      return llvm::is_contained(getReduced(), dim);
    }
  }];
  let hasRegionVerifier = 1;
}

def Hop_PositionOp : Hop_Op<"position", [NoMemoryEffect, HasParent<"StageOp">]> {
  let summary = "The coordinate of a stage's point in one dimension";
  let arguments = (ins I64Attr:$dim);
  let results = (outs I64:$result);
  let assemblyFormat = "$dim attr-dict";
  let hasVerifier = 1;
}

def Hop_ParallelOp : Hop_Op<"parallel", [RecursiveMemoryEffects]> {
  let summary = "Runs instances that never wait for each other";
  let description = [{
    The body runs `count` times, with the number of the instance as its
    argument: on a thread each, or on a CUDA block each. Result `i` is what the
    instances yield, joined along dimension `dims[i]`. On buffers there are no
    results, and the instances write disjoint parts.
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive]>:$count,
                       DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$dims);
  let results = (outs Variadic<Hop_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $count (`join` $dims^ `->` type($results))? attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    Block *getBody() { return &getRegion().front(); }
    BlockArgument getInstance() { return getBody()->getArgument(0); }
    OperandRange getPieces() { return getBody()->back().getOperands(); }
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
