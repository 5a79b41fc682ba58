//===- Trace.cpp - The function that this thread is recording -------------===//

#include "api/tracer/Trace.h"
#include "api/CompilerContext.h"
#include "api/Types.h"
#include "api/tracer/Promotion.h"
#include "api/tracer/Shapes.h"
#include "backends/common/Headroom.h"
#include "hop/trace.h"
#include "lib/import/Support.h"
#include "mlir/IR/Iterators.h"

namespace hop {
namespace tracer {

static thread_local Trace *current = nullptr;

/// Is the thread's current trace for as long as it exists.
class Trace {
public:
  explicit Trace(Location where)
      : builder(locate(where), &context),
        module(mlir::ModuleOp::create(builder.getLoc())),
        lifetime(std::make_shared<Lifetime>(
            Lifetime{this, text("the function traced at ", where)})) {
    builder.setInsertionPointToEnd(module->getBody());
    function = mlir::func::FuncOp::create(builder, "main",
                                          builder.getFunctionType({}, {}));
    builder.setInsertionPointToEnd(function.addEntryBlock());
    enclosing = std::exchange(current, this);
  }
  Trace(const Trace &) = delete;
  ~Trace() {
    lifetime->trace = nullptr;
    current = enclosing;
  }

  mlir::Location locate(Location where) {
    return mlir::FileLineColLoc::get(&context, where.file, where.line,
                                     where.column);
  }

  Value addArgument(const Type &type) {
    return insertArgument(function.getNumArguments(), type);
  }

  Value addConstant(std::shared_ptr<const Constant> constant) {
    return hop::addConstant(function, constants, std::move(constant));
  }

  /// Null unless `value` stands for a constant.
  const Constant *findConstant(Value value) {
    for (auto [argument, constant] : llvm::zip(
             function.getArguments().take_back(constants.size()), constants)) {
      if (argument == value)
        return constant.get();
    }
    return nullptr;
  }

  bool isInside(const Trace *other) const {
    return enclosing && (enclosing == other || enclosing->isInside(other));
  }

  /// The argument that stands for `outer`, a tensor of an enclosing trace.
  Value capture(const Tensor &outer) {
    for (auto [position, known] : llvm::enumerate(captures)) {
      if (known.impl() == outer.impl())
        return function.getArgument(position);
    }
    captures.push_back(outer);
    return insertArgument(captures.size() - 1, outer.type());
  }

  Function finish(mlir::ValueRange results);

  CompilerContext context;
  TensorBuilder builder;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// That of the innermost open region.
  std::shared_ptr<Lifetime> lifetime;
  /// The op that the user called, or null while the user's own code runs.
  const OpScope *userOp = nullptr;
  size_t numOps = 0;

private:
  Value insertArgument(unsigned position, const Type &type) {
    (void)function.insertArgument(position, toMlir(type, &context), {},
                                  function.getLoc());
    return function.getArgument(position);
  }

  mlir::func::FuncOp function;
  Tensors captures;
  Constants constants;
  Trace *enclosing;
};

Function Trace::finish(mlir::ValueRange results) {
  mlir::func::ReturnOp::create(builder, function.getLoc(), results);
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                           results.getTypes()));
  eraseUnusedOps(function);
  Function traced =
      context.save(*module, std::move(captures), std::move(constants));
  if (failed(mlir::hop::checkSupported(function)))
    throw Error(context.takeErrors());
  return traced;
}

static Trace &currentFor(std::string_view op, Location where) {
  if (!current)
    throw Error(text(where, ": ", op,
                     ": this thread is not tracing. Use ops and tensors only "
                     "inside the function that you pass to hop::trace"));
  return *current;
}

OpScope::OpScope(std::string_view name, Location where)
    : name(name), where(where), trace(currentFor(name, where)),
      isOutermost(!trace.userOp), block(trace.builder.getInsertionBlock()),
      lastOpBefore(block->empty() ? nullptr : &block->back()) {
  // Nothing bounds the length of a trace, so it checks as it grows.
  constexpr size_t kOpsBetweenChecks = 1024;
  if (++trace.numOps % kOpsBetweenChecks == 0)
    throwIfError(mlir::hop::checkHeadroom());
  if (!isOutermost)
    return;
  trace.userOp = this;
  trace.builder.setLoc(trace.locate(where));
}

OpScope::~OpScope() {
  if (!isOutermost)
    return;
  trace.userOp = nullptr;
  if (std::uncaught_exceptions() == exceptionsBefore)
    return;
  while (!block->empty() && &block->back() != lastOpBefore)
    block->back().erase();
}

OpScope::Handover::Handover(const OpScope &op) : op(op) {
  if (op.isOutermost)
    op.trace.userOp = nullptr;
}

OpScope::Handover::~Handover() {
  if (!op.isOutermost)
    return;
  op.trace.userOp = &op;
  op.trace.builder.setLoc(op.trace.locate(op.where));
}

RegionScope::RegionScope() : enclosing(current->lifetime) {
  const OpScope &op = *current->userOp;
  // Refused now, before a user's runaway recursion overflows the stack.
  if (enclosing->depth == mlir::hop::kMaxNesting)
    fail("loops and branches are nested more than ", enclosing->depth, " deep");
  current->lifetime = std::make_shared<Lifetime>(
      Lifetime{current, text("a body of the ", op.name, " at ", op.where),
               enclosing->depth + 1});
}

RegionScope::~RegionScope() {
  std::exchange(current->lifetime, enclosing)->trace = nullptr;
}

TensorBuilder &builder() { return current->builder; }

Value valueOf(const Tensor &tensor) {
  if (!tensor.impl())
    fail("a Tensor is used before it has been given a value");
  const Lifetime &lifetime = *tensor.impl()->lifetime;
  if (lifetime.trace == current)
    return tensor.impl()->value;
  if (!lifetime.trace)
    fail("a ", tensor.type(), " has escaped from ", lifetime.description,
         ". Return it from there, instead of storing it outside");
  if (!current->isInside(lifetime.trace))
    fail("a ", tensor.type(), " belongs to ", lifetime.description,
         ", on another thread");
  return current->capture(tensor);
}

Values valuesOf(const Tensors &tensors) {
  return llvm::map_to_vector(tensors, valueOf);
}

Value argumentFor(std::shared_ptr<const Constant> constant) {
  return current->addConstant(std::move(constant));
}

const Constant *constantBehind(Value value) {
  return current->findConstant(value);
}

std::optional<int64_t> knownInteger(Value value) {
  Type type = fromMlir(value.getType());
  if (!isInteger(type.dtype) || type.rank() != 0)
    return std::nullopt;
  if (const Constant *hidden = current->findConstant(value))
    return hidden->values.astype(DType::I64).item<int64_t>();
  return constantInteger(wrap(value));
}

Tensor wrap(Value value, bool isWeak) {
  Type type = fromMlir(value.getType());
  checkShape(type.shape);
  isWeak &= type.dtype != DType::Bool;
  return Tensor(std::make_shared<Tensor::Impl>(
      Tensor::Impl{current->lifetime, value, std::move(type), isWeak}));
}

void eraseUnusedOps(mlir::Operation *parent) {
  parent->walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>(
      [](mlir::Operation *op) {
        if (op->getNumRegions() == 0 && mlir::isOpTriviallyDead(op))
          op->erase();
      });
}

void failWith(const std::string &message) {
  const OpScope &op = *current->userOp;
  throw Error(text(op.where, ": ", op.name, ": ", message));
}

} // namespace tracer

using namespace tracer;

Function flat::trace(const Body &body, const std::vector<Type> &types,
                     Location where) {
  Trace trace(where);
  Values results;
  {
    OpScope op("trace", where);
    Tensors arguments;
    for (const Type &type : types) {
      checkShape(type.shape);
      arguments.push_back(wrap(trace.addArgument(type)));
    }
    results = valuesOf(op.callBody(body, arguments));
  }
  return trace.finish(results);
}

Tensors call(const Function &function, const Tensors &arguments,
             Location where) {
  OpScope op("call", where);
  const std::vector<Type> &types = function.argumentTypes();
  if (arguments.size() != types.size())
    fail("expected ", counted(types.size(), "argument"), ", but got ",
         arguments.size());
  Values values = valuesOf(function.impl().captures);
  for (auto [position, type, argument] : llvm::enumerate(types, arguments)) {
    values.push_back(valueOf(adaptWeak(asTensor(argument), type.dtype)));
    if (fromMlir(values.back().getType()) != type)
      fail("argument ", position, ": expected ", type, ", but got ",
           argument.type());
  }
  for (const auto &constant : function.impl().constants)
    values.push_back(argumentFor(constant));
  mlir::OwningOpRef<mlir::ModuleOp> callee = current->context.load(function);
  Tensors results;
  for (Value result :
       builder().inlineCopy(&onlyFunction(*callee).front(), values))
    results.push_back(wrap(result));
  return results;
}

void detail::checkResultCount(const Function &function, size_t count,
                              Location where) {
  OpScope op("call", where);
  if (function.resultTypes().size() != count)
    fail("the function has ", counted(function.resultTypes().size(), "result"),
         ", but the call asks for ", count);
}

} // namespace hop
