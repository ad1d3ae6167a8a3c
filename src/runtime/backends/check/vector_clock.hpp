// A vector clock for millions of items, of which each copy differs from the others in a few entries.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>

namespace kiln::runtime {

/// A time for each key from 1 up; 0 at first. Copies share a tree whose paths are the keys' bits, so a copy
/// is free and a merge costs only what differs.
class VectorClock {
 public:
  bool empty() const { return root_ == nullptr; }

  std::uint32_t at(std::uint64_t key) const {
    const Node* node = root_.get();
    for (; node != nullptr && key > 1; key /= 2) node = node->children[key % 2].get();
    return node != nullptr ? node->time : 0;
  }

  void raise(std::uint64_t key, std::uint32_t time) {
    if (at(key) < time) root_ = with(root_.get(), key, time);
  }

  /// Takes the later time for each key.
  void merge(const VectorClock& other) { root_ = merged(root_, other.root_); }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  struct Node {
    std::uint32_t time = 0;
    std::array<Tree, 2> children;

    bool operator==(const Node&) const = default;
  };

  static Tree with(const Node* old, std::uint64_t key, std::uint32_t time) {
    Node node = old != nullptr ? *old : Node{};
    if (key == 1) {
      node.time = time;
    } else {
      node.children[key % 2] = with(node.children[key % 2].get(), key / 2, time);
    }
    return std::make_shared<Node>(std::move(node));
  }

  static Tree merged(const Tree& a, const Tree& b) {
    if (a == b || b == nullptr) return a;
    if (a == nullptr) return b;
    Node node{std::max(a->time, b->time),
              {merged(a->children[0], b->children[0]), merged(a->children[1], b->children[1])}};
    // Of two equal trees all merges keep the same one, so that clocks come to share it.
    if (node == *a) return node == *b ? std::min(a, b) : a;
    return node == *b ? b : std::make_shared<Node>(std::move(node));
  }

  Tree root_;
};

}  // namespace kiln::runtime
