//===- WhilePair.cpp - Residuals of a while loop --------------------------===//
//
// Two loops pair up if the later one reads rows of tapes that the earlier one
// wrote. A new tape, written and read at the same positions as those, then
// holds the values that belong with their rows, whatever the positions are.
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/TensorBuilder.h"
#include "lib/checkpoint/Checkpoint.h"
#include "lib/partition/Cut.h"
#include "lib/partition/Lifter.h"
#include "lib/partition/Pairs.h"

namespace mlir::hop {
namespace {

/// The two ends of a tape.
struct Tape {
  WhileLoopOp writer;
  tensor::EmptyOp storage;
  DynamicUpdateSliceOp write;
  DynamicSliceOp read;

  Value getCapacity() { return storage.getDynamicSizes().front(); }
  bool isInStepWith(Tape other) {
    return writer == other.writer && getCapacity() == other.getCapacity() &&
           write.getStarts().front() == other.write.getStarts().front() &&
           read.getStarts().front() == other.read.getStarts().front();
  }
};

} // namespace

static bool isOneRow(ArrayRef<int64_t> dims, Value window) {
  return dims == ArrayRef<int64_t>{0} && shapeOf(window).front() == 1;
}

static std::optional<Tape> matchTape(DynamicSliceOp read) {
  auto writer = read.getInput().getDefiningOp<WhileLoopOp>();
  if (!writer || writer->getBlock() != read->getParentOp()->getBlock() ||
      !isOneRow(read.getDims(), read))
    return std::nullopt;
  unsigned carry = cast<OpResult>(read.getInput()).getResultNumber();
  auto storage = writer.getInits()[carry].getDefiningOp<tensor::EmptyOp>();
  auto write =
      writer.getNextCarries()[carry].getDefiningOp<DynamicUpdateSliceOp>();
  if (!storage || !storage.getType().isDynamicDim(0) || !write ||
      write.getInput() != writer.getCarries()[carry] ||
      !isOneRow(write.getDims(), write.getUpdate()))
    return std::nullopt;
  Tape tape{writer, storage, write, read};
  // A user's own buffer may be too short for a row; a tape never is.
  if (!tape.getCapacity().getDefiningOp<TapeCapacityOp>())
    return std::nullopt;
  return tape;
}

/// The tapes that `backward` reads at one position.
static SmallVector<Tape> findTapes(WhileLoopOp backward) {
  SmallVector<Tape> tapes;
  for (auto read : backward.getBody()->getOps<DynamicSliceOp>()) {
    std::optional<Tape> tape = matchTape(read);
    if (tape && (tapes.empty() || tape->isInStepWith(tapes.front())))
      tapes.push_back(*tape);
  }
  return tapes;
}

/// Puts `value`, of the forward body, on a new tape, and returns what `reader`
/// gets from that.
static Value addTape(Tape model, Value value, Lifter &lifter,
                     TensorBuilder &reader) {
  Block *body = model.write->getBlock();
  TensorBuilder b(body->getParentOp());
  MixedShape shape = b.shape(value);
  shape.insert(shape.begin(), model.getCapacity());
  BlockArgument tape = lifter.addCarry(body->getParentOp(),
                                       b.empty(shape, elementTypeOf(value)));
  b.setInsertionPoint(&body->back());
  Value written = b.writeRow(tape, model.write.getStarts().front(), value);
  if (model.write->hasAttr(kFirstWriteAttrName))
    markFirstWrite(written);
  body->back().setOperand(tape.getArgNumber(), written);
  return reader.readRow(body->getParentOp()->getResult(tape.getArgNumber()),
                        model.read.getStarts().front());
}

bool partitionWhileLoop(WhileLoopOp backward, Partitioning &shared) {
  SmallVector<Tape> tapes = findTapes(backward);
  if (tapes.empty())
    return false;
  Tape model = tapes.front();
  Block *body = model.writer.getBody();
  Twins twins;
  twins.addForward(body);
  for (Tape tape : tapes)
    twins.equate(tape.read, tape.write.getUpdate());
  twins.addBackward(backward.getBody());

  // Every value on the cut gets a new tape, and the old ones die.
  CutFinder finder(model.writer, backward, twins, shared.options);
  for (Tape tape : tapes) {
    if (tape.read.getInput().hasOneUse())
      finder.markSavedAlready(tape.read);
  }
  Cut cut = finder.find([](Value) { return false; });
  shared.recordInvariants(model.writer, backward);

  Lifter lifter(body);
  TensorBuilder reader(model.read);
  for (auto [value, twin] : cut.saved) {
    Value lifted = lifter.lift(twin);
    shared.record(Residual::Kind::Tape, lifted, body->getParentOp(), twin);
    value.replaceAllUsesWith(addTape(model, lifted, lifter, reader));
  }
  return true;
}

} // namespace mlir::hop
