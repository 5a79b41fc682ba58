//===- FlowNetwork.h - A minimum cut, by maximum flow -----------*- C++ -*-===//

#ifndef HOP_LIB_AUTODIFF_PARTITION_FLOWNETWORK_H
#define HOP_LIB_AUTODIFF_PARTITION_FLOWNETWORK_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SmallVector.h"

#include <limits>

namespace mlir::hop {

class FlowNetwork {
public:
  using Node = unsigned;
  using Edge = unsigned;
  static constexpr Node kSource = 0, kSink = 1;
  static constexpr double kUnlimited = std::numeric_limits<double>::infinity();

  FlowNetwork() : outgoing(2) {}

  Node addNode() {
    outgoing.emplace_back();
    return outgoing.size() - 1;
  }
  /// An edge from the source must be unlimited, and must not end at the sink.
  Edge addEdge(Node from, Node to, double capacity = kUnlimited);

  /// The source's side of the minimum cut that is nearest to the source. Every
  /// path to the sink must have a limited edge.
  llvm::BitVector findMinimumCut();

  /// After `findMinimumCut`, removes `inner`, which are edges that touch
  /// neither source nor sink, if that lowers the minimum by more than `price`.
  bool removeIfWorth(llvm::ArrayRef<Edge> inner, double price);

private:
  /// Edges come in pairs: edge `i ^ 1` takes back what flows through edge `i`.
  struct Arc {
    Node to;
    double room;
  };

  void setRoom(Edge edge, double room);
  bool search(Node start, Node goal, bool upstream);
  void forgetSearch();
  double route(Node start, Node goal, bool upstream, double amount);
  double remove(Edge edge);

  llvm::SmallVector<Arc> arcs;
  llvm::SmallVector<llvm::SmallVector<Edge, 4>, 0> outgoing;
  /// The neighbours of the source.
  llvm::BitVector isSupplied;

  /// The nodes of the last search, and the edge that led to each.
  llvm::SmallVector<Node> visited;
  llvm::SmallVector<Edge> arrivals;
  llvm::BitVector isVisited;
  /// The room that each edge had before a change.
  llvm::SmallVector<std::pair<Edge, double>> history;
};

} // namespace mlir::hop

#endif // HOP_LIB_AUTODIFF_PARTITION_FLOWNETWORK_H
