//===- ControlFlowOps.td - Loops and branches --------------*- tablegen -*-===//

#ifndef HOP_CONTROL_FLOW_OPS_TD
#define HOP_CONTROL_FLOW_OPS_TD

include "dialects/hop/HopBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/LoopLikeInterface.td"

defvar Hop_LoopTraits = [
  RecursiveMemoryEffects,
  DeclareOpInterfaceMethods<RegionBranchOpInterface,
      ["getEntrySuccessorOperands"]>,
  DeclareOpInterfaceMethods<LoopLikeOpInterface,
      ["getRegionIterArgs", "getYieldedValuesMutable", "getLoopResults"]>];

def Hop_YieldOp : Hop_Op<"yield", [Pure, Terminator,
    DeclareOpInterfaceMethods<RegionBranchTerminatorOpInterface>]> {
  let summary = "Ends a region with the values that it gives to its op";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Hop_ScanOp : Hop_Op<"scan", Hop_LoopTraits #
    [AttrSizedOperandSegments, RecursivelySpeculatable]> {
  let summary = "Runs a body once for each slice of its inputs";
  let description = [{
    ```python
    carries = inits
    for t in reversed(range(length)) if reverse else range(length):
        *carries, ys[t] = body(*carries, xs[t])
    return carries, ys
    ```

    The body yields its carries, then its outputs. `length(5)` or `length(%n)`
    gives the number of steps of a scan that has no inputs.

    `checkpoint(K)` makes the gradient keep the carries of every K-th step only
    and recompute the rest; `checkpoint(auto)` takes K near the square root of
    the length.

    ```mlir
    %last, %ys = hop.scan carry(%c = %init) over(%x = %xs)
        : (tensor<4xf32>, tensor<?x4xf32>) -> (tensor<4xf32>, tensor<?x4xf32>) {
      %next = arith.addf %c, %x : tensor<4xf32>
      hop.yield %next, %next : tensor<4xf32>, tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins
    Variadic<Hop_Tensor>:$inits,
    Variadic<Hop_Tensor>:$xs,
    Optional<Index>:$dynamic_length,
    OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$static_length,
    UnitAttr:$reverse,
    OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$checkpoint);
  let results = (outs Variadic<Hop_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let extraClassDeclaration = [{
    /// The value of `checkpoint` that is written `auto`.
    static constexpr int64_t kAutoCheckpoint = 0;

    Block *getBody() { return &getRegion().front(); }
    YieldOp getYield();
    unsigned getNumCarries() { return getInits().size(); }

    /// The number of steps, or ShapedType::kDynamic.
    int64_t getNumSteps();

    Block::BlockArgListType getCarries() {
      return getBody()->getArguments().take_front(getNumCarries());
    }
    Block::BlockArgListType getSlices() {
      return getBody()->getArguments().drop_front(getNumCarries());
    }
    OperandRange getNextCarries() {
      return getBody()->back().getOperands().take_front(getNumCarries());
    }
    OperandRange getStepOutputs() {
      return getBody()->back().getOperands().drop_front(getNumCarries());
    }
    ResultRange getFinalCarries() {
      return getResults().take_front(getNumCarries());
    }
    ResultRange getYs() { return getResults().drop_front(getNumCarries()); }
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasCanonicalizer = 1;
}

def Hop_CondOp : Hop_Op<"cond", [NoRegionArguments, RecursivelySpeculatable,
    RecursiveMemoryEffects, DeclareOpInterfaceMethods<RegionBranchOpInterface>]> {
  let summary = "Runs one of two branches";
  let description = [{
    Only the branch that the predicate picks runs. A branch may yield a captured
    value as it is, at no cost.

    ```mlir
    %r = hop.cond %skip -> tensor<4xf32> {
      hop.yield %x : tensor<4xf32>
    } else {
      %y = math.tanh %x : tensor<4xf32>
      hop.yield %y : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins Hop_Predicate:$predicate);
  let results = (outs Variadic<Hop_Carried>:$results);
  let regions = (region SizedRegion<1>:$then_region, SizedRegion<1>:$else_region);
  let extraClassDeclaration = [{
    Block *getThenBlock() { return &getThenRegion().front(); }
    Block *getElseBlock() { return &getElseRegion().front(); }
    YieldOp getThenYield();
    YieldOp getElseYield();
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasCanonicalizer = 1;
}

def Hop_WhileLoopOp : Hop_Op<"while_loop", Hop_LoopTraits> {
  let summary = "Runs a body for as long as a condition holds";
  let description = [{
    ```python
    carries = inits
    while condition(*carries):
        carries = body(*carries)
    return carries
    ```

    The carries have the same names in both regions. With `max_trips(N)`, the
    call fails if the condition still holds after N trips.

    `counted` marks a loop that lowering made from a scan: its first carry is an
    index that goes up by one from 0, and its condition compares that with the
    trip count.

    Once layouts are assigned the carries are strided memrefs, and each must
    have one layout on entry, in the body and at the yield.

    ```mlir
    %r = hop.while_loop carry(%v = %start) : (tensor<f64>) -> tensor<f64> {
      %go = arith.cmpf olt, %v, %limit : tensor<f64>
      hop.yield %go : tensor<i1>
    } do {
      %next = arith.mulf %v, %x : tensor<f64>
      hop.yield %next : tensor<f64>
    }
    ```
  }];
  let arguments = (ins
    Variadic<Hop_Carried>:$inits,
    OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$max_trips,
    UnitAttr:$counted);
  let results = (outs Variadic<Hop_Carried>:$results);
  let regions = (region SizedRegion<1>:$condition_region,
                        SizedRegion<1>:$body_region);
  let extraClassDeclaration = [{
    Block *getConditionBlock() { return &getConditionRegion().front(); }
    Block *getBody() { return &getBodyRegion().front(); }
    Value getCondition() { return getConditionBlock()->back().getOperand(0); }
    YieldOp getYield();
    Block::BlockArgListType getCarries() { return getBody()->getArguments(); }
    OperandRange getNextCarries() { return getBody()->back().getOperands(); }
    /// The bound of the counter of a `counted` loop.
    Value getTripCount();
  }];
  let hasRegionVerifier = 1;
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasCanonicalizer = 1;
}

def Hop_CustomVjpOp : Hop_Op<"custom_vjp", [RecursivelySpeculatable,
                                            RecursiveMemoryEffects]> {
  let summary = "A computation with a derivative rule of the user's own";
  let description = [{
    The first region takes the inputs, and yields the results and then any
    residuals. The second takes the residuals and then a cotangent for each
    result, and yields a cotangent for each input. A value that the first region
    captures gets no gradient through it, so it must not need one.

    ```mlir
    %y = hop.custom_vjp %x : (tensor<f32>) -> tensor<f32> {
    ^bb0(%in: tensor<f32>):
      %out = math.exp %in : tensor<f32>
      hop.yield %out, %out : tensor<f32>, tensor<f32>
    } backward {
    ^bb0(%saved: tensor<f32>, %dy: tensor<f32>):
      %dx = arith.mulf %saved, %dy : tensor<f32>
      hop.yield %dx : tensor<f32>
    }
    ```
  }];
  let arguments = (ins Variadic<Hop_Tensor>:$inputs);
  let results = (outs Variadic<Hop_Tensor>:$results);
  let regions = (region SizedRegion<1>:$forward, SizedRegion<1>:$backward);
  let assemblyFormat = [{
    $inputs `:` functional-type($inputs, $results) attr-dict-with-keyword
    $forward `backward` $backward
  }];
  let extraClassDeclaration = [{
    Block *getForwardBlock() { return &getForward().front(); }
    Block *getBackwardBlock() { return &getBackward().front(); }
    OperandRange getOutputs() {
      return getForwardBlock()->back().getOperands().take_front(getNumResults());
    }
    OperandRange getResiduals() {
      return getForwardBlock()->back().getOperands().drop_front(getNumResults());
    }
  }];
  let hasRegionVerifier = 1;
}

def Hop_CustomJvpOp : Hop_Op<"custom_jvp", [RecursivelySpeculatable,
                                            RecursiveMemoryEffects]> {
  let summary = "A computation with a forward derivative rule of the user's own";
  let description = [{
    The first region takes the inputs and yields the results. The second takes
    the inputs, the results and a tangent for each input, and yields a tangent
    for each result. A tangent of integers or bools is 0. Reverse mode
    transposes the rule, which must then be linear in the tangents. A value that
    the first region captures gets no derivative through it, so it must not need
    one.

    ```mlir
    %y = hop.custom_jvp %x : (tensor<f32>) -> tensor<f32> {
    ^bb0(%in: tensor<f32>):
      %out = math.exp %in : tensor<f32>
      hop.yield %out : tensor<f32>
    } tangent {
    ^bb0(%in: tensor<f32>, %out: tensor<f32>, %dx: tensor<f32>):
      %dy = arith.mulf %out, %dx : tensor<f32>
      hop.yield %dy : tensor<f32>
    }
    ```
  }];
  let arguments = (ins Variadic<Hop_Tensor>:$inputs);
  let results = (outs Variadic<Hop_Tensor>:$results);
  let regions = (region SizedRegion<1>:$primal, SizedRegion<1>:$rule);
  let assemblyFormat = [{
    $inputs `:` functional-type($inputs, $results) attr-dict-with-keyword
    $primal `tangent` $rule
  }];
  let extraClassDeclaration = [{
    Block *getPrimalBlock() { return &getPrimal().front(); }
    Block *getRuleBlock() { return &getRule().front(); }
    /// The inputs, the results and `tangents`.
    SmallVector<Value> getRuleOperands(ValueRange tangents);
  }];
  let hasRegionVerifier = 1;
}

def Hop_CallbackOp : Hop_Op<"callback", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Calls a function of the process that traced the program";
  let description = [{
    `handle` stands for the function, and means nothing to another process, so a
    program that is read from text or built ahead of time cannot have this op.

    Without results, it runs exactly once each time that control reaches it, in
    the order of the program. With results, the function must be pure: the op is
    dropped if they have no use, and a gradient may run it again. On buffers the
    results are written to `outs`.

    ```mlir
    hop.callback %handle(%x) : tensor<i64>, (tensor<4xf32>) -> ()
    ```
  }];
  let arguments = (ins Hop_TensorOrBuffer:$handle,
                       Variadic<Hop_TensorOrBuffer>:$inputs,
                       Variadic<Hop_Buffer>:$outs);
  let results = (outs Variadic<Hop_Tensor>:$results);
  let assemblyFormat = [{
    $handle `(` $inputs `)` (`outs` `(` $outs^ `:` type($outs) `)`)? attr-dict
    `:` type($handle) `,` functional-type($inputs, $results)
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Hop_TapeCapacityOp : Hop_Op<"tape_capacity", [Pure]> {
  let summary = "The number of trips that the caller has made room for";
  let description = [{
    The extent of a tape, which is a stack that a `while_loop` fills for its
    gradient. It is at least 1, and fixed for a call.
  }];
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def Hop_CheckTapeOp : Hop_Op<"check_tape", [NoMemoryEffect,
                                            AllTypesMatch<["trips", "result"]>]> {
  let summary = "Passes on a trip count that fits on a tape";
  let description = [{
    If `trips` exceeds `hop.tape_capacity`, the result is 0 and the call ends
    with the status *tape full* and the capacity that it needs.
  }];
  let arguments = (ins 0DTensorOf<[I64]>:$trips);
  let results = (outs 0DTensorOf<[I64]>:$result);
  let assemblyFormat = "$trips attr-dict `:` type($trips)";
}

#endif // HOP_CONTROL_FLOW_OPS_TD
