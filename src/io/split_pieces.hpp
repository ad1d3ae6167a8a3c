// Pieces of a split array, on their way between its parts and the first rank.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "io/pieces.hpp"
#include "io/ranks.hpp"

#pragma GCC visibility push(default)

namespace kiln::io {

/// Every rank calls `save` and `load`, but only the first runs the function. An error is thrown on all.
/// Boxes have global indices, and may reach beyond the array's edges.
class SplitPieces {
 public:
  SplitPieces(const Transfer& transfer, const detail::SplitStorage& array);

  std::span<const Index> shape() const;
  /// All cells, with the ghost cells beyond fixed edges.
  CellBox with_fixed_edges() const;

  /// `box` lies within `with_fixed_edges()`.
  void save(const CellBox& box, const PieceFunction& write);
  /// Leaves out what lies outside `with_fixed_edges()`.
  void load(const CellBox& box, const Cutting& cutting, const PieceFunction& read);

 private:
  /// What one part has of a piece, and where that is in `packed_`.
  struct Share {
    int part;
    CellBox cells;
    std::size_t offset, bytes;
  };
  enum class Direction : bool { to_first, from_first };

  void prepare(const CellBox& piece);
  void copy_with_devices(Direction direction);
  void pass_messages(Direction direction);
  void copy_with_piece(Direction direction, const CellBox& piece);

  Transfer transfer_;
  const detail::SplitStorage& array_;
  detail::SplitState& split_;
  Ranks ranks_;
  /// On the first rank, those of all parts; on another, its own.
  std::vector<Share> shares_;
  std::vector<std::byte> packed_;
  /// The piece in row-major order, on the first rank.
  std::vector<std::byte> elements_;
  int tag_ = 0;
};

}  // namespace kiln::io

#pragma GCC visibility pop
