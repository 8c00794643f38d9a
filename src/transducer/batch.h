#pragma once

#include <vector>

#include "transducer/problem.h"

namespace wavetile::transducer {

struct Node {
  Index b;
  Index t;
  Index u;
};

/// A batch whose lengths and labels have been read from host memory. Nodes are numbered through the
/// utterances, and in each frame by frame.
class Batch {
 public:
  explicit Batch(const Problem& problem);

  const Geometry& geometry() const { return geometry_; }
  Index size() const { return geometry_.size; }
  Index nodes() const { return nodes_; }

  const Utterance& utterance(Index b) const { return entry(b).utterance; }
  Index first_node(Index b) const { return entry(b).first_node; }
  /// One for each position, the last being `no_label`.
  const std::int32_t* labels(Index b) const { return labels_.data() + entry(b).first_label; }

  Node node_at(Index number) const;
  Node node_after(const Node& node) const {
    const Utterance& own = utterance(node.b);
    if (node.u < own.labels) return {node.b, node.t, node.u + 1};
    return node.t + 1 < own.frames ? Node{node.b, node.t + 1, 0} : Node{node.b + 1, 0, 0};
  }

 private:
  struct Entry {
    Utterance utterance;
    Index first_node;
    Index first_label;
  };

  const Entry& entry(Index b) const { return entries_[static_cast<std::size_t>(b)]; }

  Geometry geometry_;
  std::vector<Entry> entries_;
  std::vector<std::int32_t> labels_;
  Index nodes_ = 0;
};

}  // namespace wavetile::transducer
