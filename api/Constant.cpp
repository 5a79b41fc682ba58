//===- Constant.cpp - Large constants, which stay out of the IR -----------===//

#include "api/Constant.h"
#include "api/Fork.h"
#include "api/Messages.h"
#include "api/TargetImpl.h"
#include "api/Types.h"
#include "backends/common/Headroom.h"
#include "hop/device_array.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/xxhash.h"

#include <atomic>
#include <map>

namespace hop {

using mlir::func::FuncOp;

static llvm::StringRef bytesIn(const Array &values) {
  return {static_cast<const char *>(values.data()), values.bytes()};
}

static bool isSplat(const Array &values) {
  size_t width = bytesOf(values.dtype());
  return values.size() != 0 &&
         bytesIn(values).starts_with(bytesIn(values).drop_front(width));
}

bool Constant::isLarge(const Array &values) {
  return values.size() > kMostElementsInIR && !isSplat(values);
}

std::shared_ptr<const Constant> Constant::get(const Array &values,
                                              bool mayShare) {
  // Never destroyed, since static objects may trace.
  static auto &byHash = *new std::map<size_t, std::weak_ptr<const Constant>>;
  static std::atomic<uint64_t> nextId = 0;
  size_t hash = llvm::hash_combine(
      mayShare ? uintptr_t(values.data()) : llvm::xxh3_64bits(bytesIn(values)),
      toString(values.type()));
  auto lock = lockSharedTables();
  std::shared_ptr<const Constant> constant = byHash[hash].lock();
  lock.unlock();
  if (constant && constant->values.type() == values.type() &&
      (constant->values.data() == values.data() ||
       bytesIn(constant->values) == bytesIn(values)))
    return constant;

  constant =
      std::make_shared<Constant>(mayShare ? values : values.clone(), nextId++);
  lock.lock();
  std::erase_if(byHash, [](auto &entry) { return entry.second.expired(); });
  byHash[hash] = constant;
  return constant;
}

std::shared_ptr<const void> Constant::placeOn(const Target &target) const {
  const mlir::hop::Memory &memory = memoryOf(target);
  if (memory.isHost())
    return {shared_from_this(), values.data()};
  auto lock = lockSharedTables();
  if (std::shared_ptr<const void> known = copies[memory.getIdentity()].lock())
    return known;
  lock.unlock();
  // Keeping the constant lets a later trace of equal elements find this copy.
  auto both =
      std::make_shared<std::pair<DeviceArray, std::shared_ptr<const void>>>(
          DeviceArray::upload(target, values), shared_from_this());
  std::shared_ptr<const void> copy(both, both->first.data());
  lock.lock();
  copies[memory.getIdentity()] = copy;
  return copy;
}

mlir::DenseElementsAttr toAttribute(const Array &values,
                                    mlir::MLIRContext *context) {
  mlir::RankedTensorType type = toMlir(values.type(), context);
  size_t count = isSplat(values) ? 1 : values.size();
  if (values.dtype() == DType::Bool)
    return mlir::DenseElementsAttr::get(
        type, llvm::ArrayRef(values.values<bool>().data(), count));
  return mlir::DenseElementsAttr::getFromRawBuffer(
      type, {static_cast<const char *>(values.data()),
             count * bytesOf(values.dtype())});
}

/// `data` must not be a splat, and must outlive the result.
static Array viewElements(mlir::DenseElementsAttr data) {
  Type type = fromMlir(data.getType());
  if (type.dtype != DType::Bool)
    return Array::borrow(data.getRawData().data(), type);
  // MLIR packs them into bits.
  Array flags = Array::uninitialized(type);
  llvm::copy(data.getValues<bool>(), flags.mutableValues<bool>().begin());
  return flags;
}

mlir::Value addConstant(FuncOp function, Constants &constants,
                        std::shared_ptr<const Constant> constant) {
  size_t position = llvm::find(constants, constant) - constants.begin();
  if (position == constants.size()) {
    (void)function.insertArgument(
        function.getNumArguments(),
        toMlir(constant->values.type(), function.getContext()), {},
        function.getLoc());
    constants.push_back(std::move(constant));
  }
  return function.getArguments().take_back(constants.size())[position];
}

void extractConstants(FuncOp function, Constants &constants) {
  // Gathered first, since making a Constant may throw.
  llvm::SmallVector<mlir::arith::ConstantOp> ops;
  function.walk([&](mlir::arith::ConstantOp op) { ops.push_back(op); });
  for (mlir::arith::ConstantOp op : ops) {
    auto data = mlir::dyn_cast<mlir::DenseElementsAttr>(op.getValue());
    if (!data || data.isSplat() ||
        data.size() <= int64_t(Constant::kMostElementsInIR))
      continue;
    op.replaceAllUsesWith(
        addConstant(function, constants, Constant::get(viewElements(data))));
    op.erase();
  }
  unsigned first = function.getNumArguments() - constants.size();
  for (unsigned i = constants.size(); i-- > 0;) {
    if (function.getArgument(first + i).use_empty()) {
      (void)function.eraseArgument(first + i);
      constants.erase(constants.begin() + i);
    }
  }
}

void embedConstants(FuncOp function, const Constants &constants) {
  size_t bytes = 0;
  for (const auto &constant : constants)
    bytes += constant->values.bytes();
  throwIfError(mlir::hop::checkHeadroom(bytes * mlir::hop::kHeadroomPerByte));

  auto builder = mlir::OpBuilder::atBlockBegin(&function.front());
  unsigned first = function.getNumArguments() - constants.size();
  for (const auto &constant : constants) {
    function.getArgument(first).replaceAllUsesWith(
        mlir::arith::ConstantOp::create(
            builder, function.getLoc(),
            toAttribute(constant->values, function.getContext())));
    (void)function.eraseArgument(first);
  }
}

void moveArgumentsLast(FuncOp function, unsigned first, unsigned count) {
  unsigned end = function.getNumArguments();
  for (; count != 0; --count) {
    mlir::BlockArgument old = function.getArgument(first);
    (void)function.insertArgument(end, old.getType(),
                                  function.getArgAttrDict(first), old.getLoc());
    old.replaceAllUsesWith(function.getArgument(end));
    (void)function.eraseArgument(first);
  }
}

} // namespace hop
