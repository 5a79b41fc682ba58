//===- FlowNetworkTest.cpp - Minimum cuts, against trying every cut -------===//

#include "lib/autodiff/partition/FlowNetwork.h"
#include "llvm/ADT/Sequence.h"
#include <gtest/gtest.h>
#include <random>

namespace mlir::hop {
namespace {

constexpr unsigned kNodes = 9, kFirstInner = 2;

struct Link {
  FlowNetwork::Node from, to;
  double capacity;
};

/// `side` has a bit for each node that is on the source's side.
double priceCut(llvm::ArrayRef<Link> links, unsigned side) {
  double price = 0;
  for (const Link &link : links) {
    if ((side >> link.from & 1) != 0 && (side >> link.to & 1) == 0)
      price += link.capacity;
  }
  return price;
}

/// Of equal cuts, the nearest to the source is a subset of all, so comes first.
unsigned findCheapestSide(llvm::ArrayRef<Link> links) {
  unsigned best = 1;
  for (unsigned side = 1; side < 1U << kNodes; side += 1U << kFirstInner) {
    if (priceCut(links, side) < priceCut(links, best))
      best = side;
  }
  return best;
}

double findMinimum(llvm::ArrayRef<Link> links) {
  return priceCut(links, findCheapestSide(links));
}

TEST(FlowNetworkTest, AgreesWithTryingEveryCut) {
  constexpr unsigned kInnerLinks = 16;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat
  std::mt19937 random(1);
  auto pickNode = [&]() -> unsigned {
    return kFirstInner + random() % (kNodes - kFirstInner);
  };
  for (int round : llvm::seq(300)) {
    SCOPED_TRACE(round);
    std::vector<Link> links;
    while (links.size() < kInnerLinks)
      links.push_back({pickNode(), pickNode(), double(random() % 8)});
    for (unsigned i : llvm::seq(2U)) {
      links.push_back(
          {FlowNetwork::kSource, kFirstInner + i, FlowNetwork::kUnlimited});
      links.push_back({pickNode(), FlowNetwork::kSink, double(random() % 16)});
    }
    FlowNetwork network;
    for (unsigned node = kFirstInner; node < kNodes; ++node)
      network.addNode();
    std::vector<FlowNetwork::Edge> edges;
    edges.reserve(links.size());
    for (const Link &link : links)
      edges.push_back(network.addEdge(link.from, link.to, link.capacity));
    ASSERT_EQ(network.findMinimumCut().getData().front(),
              findCheapestSide(links));

    for (unsigned i = 0; i < kInnerLinks; i += 2) {
      double before = findMinimum(links);
      links[i].capacity = links[i + 1].capacity = 0;
      double saving = before - findMinimum(links);
      ASSERT_FALSE(network.removeIfWorth({edges[i], edges[i + 1]}, saving));
      ASSERT_TRUE(network.removeIfWorth({edges[i], edges[i + 1]}, saving - 1));
    }
  }
}

} // namespace
} // namespace mlir::hop
