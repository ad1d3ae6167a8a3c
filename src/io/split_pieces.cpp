// Each part's share of a piece is one message. What can fail on one rank alone happens between the messages.
#include "io/split_pieces.hpp"

#include <algorithm>
#include <cstring>

#include "patterns/split/state.hpp"

namespace kiln::io {
namespace {

CellBox intersection(CellBox box, const CellBox& other) {
  for (int axis = 0; axis < max_rank; ++axis) {
    box.begin[axis] = std::max(box.begin[axis], other.begin[axis]);
    box.end[axis] = std::max(box.begin[axis], std::min(box.end[axis], other.end[axis]));
  }
  return box;
}

}  // namespace

SplitPieces::SplitPieces(const Transfer& transfer, const detail::SplitStorage& array)
    : transfer_(transfer), array_(array), split_(*array.split), ranks_(array) {}

std::span<const Index> SplitPieces::shape() const { return split_.decomposition.shape(); }

CellBox SplitPieces::with_fixed_edges() const {
  return split_.decomposition.with_fixed_edges(split_.decomposition.all_cells());
}

void SplitPieces::save(const CellBox& box, const PieceFunction& write) {
  for_each_piece(box, {array_.element.bytes}, [&](const CellBox& piece) {
    ranks_.on_each([&] {
      prepare(piece);
      copy_with_devices(Direction::to_first);
    });
    pass_messages(Direction::to_first);
    ranks_.on_first([&] {
      copy_with_piece(Direction::to_first, piece);
      write(piece, elements_.data());
    });
  });
}

void SplitPieces::load(const CellBox& box, const Cutting& cutting, const PieceFunction& read) {
  for_each_piece(box, cutting, [&](const CellBox& piece) {
    ranks_.on_each([&] {
      prepare(piece);
      if (!ranks_.is_first()) return;
      read(piece, elements_.data());
      copy_with_piece(Direction::from_first, piece);
    });
    pass_messages(Direction::from_first);
    ranks_.on_each([&] { copy_with_devices(Direction::from_first); });
  });
}

void SplitPieces::prepare(const CellBox& piece) {
  const detail::Decomposition& whole = split_.decomposition;
  tag_ = split_.next_tag(transfer_.operation);
  shares_.clear();
  std::size_t offset = 0;
  for (int part = 0; part < whole.part_count(); ++part) {
    if (!ranks_.is_first() && !split_.holds(part)) continue;
    const CellBox cells = intersection(piece, whole.with_fixed_edges(whole.cells(part)));
    const std::size_t bytes = array_.bytes(count_cells(cells));
    if (bytes > 0) shares_.push_back({part, cells, offset, bytes});
    offset += bytes;
  }
  packed_.resize(offset);
  if (ranks_.is_first()) elements_.resize(array_.bytes(count_cells(piece)));
}

void SplitPieces::copy_with_devices(Direction direction) {
  const std::size_t rank = shape().size();
  for (const Share& share : shares_) {
    if (!split_.holds(share.part)) continue;
    const int slot = share.part - split_.parts[0].number;
    const CellBox& stored = split_.parts[slot].stored;
    const Shape<max_rank> extents = io::extents_of(stored), strides = detail::row_major_strides(extents);
    Operand part(std::span(extents).first(rank), std::span(strides).first(rank));
    part.buffer = &array_.parts[slot].cells;
    part.data = part.buffer->data();
    part.element_bytes = array_.element.bytes;
    const Window window(part, share.cells, stored.begin);
    const std::size_t count = share.bytes / part.element_bytes;
    if (direction == Direction::to_first) {
      detail::download(transfer_, &packed_[share.offset], count, window.operand());
    } else {
      detail::upload(transfer_, window.operand(), &packed_[share.offset], count);
    }
  }
}

void SplitPieces::pass_messages(Direction direction) {
  if (!split_.network) return;
  split_.communicate([&] {
    for (const Share& share : shares_) {
      if (share.part == 0) continue;
      const int peer = ranks_.is_first() ? share.part : 0;
      if (ranks_.is_first() == (direction == Direction::to_first)) {
        split_.network->receive(peer, tag_, &packed_[share.offset], share.bytes);
      } else {
        split_.network->send(peer, tag_, &packed_[share.offset], share.bytes);
      }
    }
    split_.network->wait(tag_);
  });
}

void SplitPieces::copy_with_piece(Direction direction, const CellBox& piece) {
  for (const Share& share : shares_) {
    std::byte* packed = &packed_[share.offset];
    for_each_row(share.cells, piece, split_.decomposition.rank(), [&](Index offset, Index length) {
      std::byte* const row = &elements_[array_.bytes(offset)];
      const bool fills_piece = direction == Direction::to_first;
      std::memcpy(fills_piece ? row : packed, fills_piece ? packed : row, array_.bytes(length));
      packed += array_.bytes(length);
    });
  }
}

}  // namespace kiln::io
