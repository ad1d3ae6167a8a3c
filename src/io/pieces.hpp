// Arrays of any size pass between a device and a file in pieces, through a buffer of bounded size.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "io/numbers.hpp"
#include "kiln/patterns/split/engine.hpp"

#pragma GCC visibility push(default)

namespace kiln::io {

using detail::CellBox;
using detail::Operand;
using detail::Transfer;

/// Every index of a shape. As in a split's boxes, the axes past the rank have the one index 0.
CellBox box_of(std::span<const Index> shape);
Shape<max_rank> extents_of(const CellBox& box);

/// How a box is cut into pieces.
struct Cutting {
  /// Of an element in the array, or in the file if it is wider there.
  std::size_t element_bytes;
  /// A block that no cut goes through, such as one that is compressed as a whole. With blocks of one element,
  /// the pieces follow one another in row-major order.
  Shape<max_rank> block = box_of({}).end;
};

void for_each_piece(const CellBox& box, const Cutting& cutting,
                    const std::function<void(const CellBox&)>& visit);

/// The part of an array that lies in a box. It refers to the array's buffer and strides.
class Window {
 public:
  /// `origin` is the index that `box` would give the array's first element.
  Window(const Operand& array, const CellBox& box, const Position<max_rank>& origin = {});
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  const Operand& operand() const { return operand_; }

 private:
  Shape<max_rank> extents_;
  Operand operand_;
};

/// Writes or reads the elements of a piece, which lie in host memory in row-major order.
using PieceFunction = std::function<void(const CellBox& piece, std::byte* elements)>;

/// The order of a file's elements. In `fortran` order, the axes of pieces are the array's in reverse.
enum class Order : bool { c, fortran };

/// An array in a file.
struct Source {
  StoredType type;
  std::span<const Index> shape;
  Order order = Order::c;
  Shape<max_rank> block = box_of({}).end;
};

/// Makes the array that a program has asked for, with pieces of the requested type from `read`. If the type
/// or the rank does not suit, it throws before it allocates.
detail::Buffer load_in_pieces(const detail::LoadRequest& request, const Source& source,
                              const PieceFunction& read);

/// Waits for an array, and gives its pieces to `write` in row-major order.
void save_in_pieces(const Transfer& transfer, const Operand& array, const PieceFunction& write);

}  // namespace kiln::io

#pragma GCC visibility pop
