// Cuts boxes into pieces, and copies those between the host and a device.
#include "io/pieces.hpp"

#include <algorithm>
#include <memory>

#include "algorithms/layout.hpp"
#include "kernel/describe.hpp"
#include "kiln/detail/algorithms/copy/plan.hpp"
#include "kiln/patterns/split/split.hpp"
#include "patterns/split/decomposition.hpp"
#include "runtime/support.hpp"

namespace kiln::io {
namespace {

using detail::Buffer;

constexpr std::size_t piece_bytes = std::size_t{16} << 20;

bool is_cpu(Device device) { return detail::target_of(device) == detail::Target::cpu; }

/// As many blocks as fit, and at least one. An axis grows only once the later ones are whole.
Shape<max_rank> piece_shape(const Shape<max_rank>& extents, const Cutting& cutting) {
  Shape<max_rank> shape;
  for (int axis = 0; axis < max_rank; ++axis) shape[axis] = std::min(cutting.block[axis], extents[axis]);
  const auto most = static_cast<Index>(piece_bytes / cutting.element_bytes);
  for (int axis = max_rank - 1; axis >= 0; --axis) {
    shape[axis] = std::min(extents[axis], shape[axis] * std::max<Index>(most / shape.count(), 1));
    if (shape[axis] < extents[axis]) break;
  }
  return shape;
}

/// Host memory for one piece. It is made for the first, which is the largest.
class Staging {
 public:
  explicit Staging(Device device) : device_(device) {}

  std::byte* room_for(const Operand& piece) {
    if (address_ == nullptr) allocate(detail::bytes_of(piece));
    return address_;
  }

 private:
  void allocate(std::size_t bytes) {
    // For less, locking pages takes longer than it saves.
    constexpr std::size_t least_pinned_bytes = std::size_t{1} << 20;
    if (bytes >= least_pinned_bytes && device_.capabilities().pinned_memory) {
      pinned_ = Buffer::allocate(device_, bytes, MemoryKind::pinned);
      address_ = static_cast<std::byte*>(pinned_.host_data());
    } else {
      pageable_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
      address_ = pageable_.get();
    }
  }

  Device device_;
  Buffer pinned_;
  std::unique_ptr<std::byte[]> pageable_;
  std::byte* address_ = nullptr;
};

/// On `cpu` the file is read straight into the array, or into a dense stand-in where the piece has gaps.
void fill_on_cpu(const Transfer& transfer, const Operand& to, const CellBox& piece,
                 const PieceFunction& read) {
  if (detail::is_contiguous(to)) return read(piece, static_cast<std::byte*>(to.data));
  detail::StandIn room;
  const Operand dense = room.allocate(transfer.queue->device(), to, to.shape);
  read(piece, static_cast<std::byte*>(dense.data));
  detail::Submission submission(transfer.operation, transfer.queue);
  detail::use_operands(submission, {&dense, 1});
  detail::use_destination(submission, to);
  if (detail::transpose_on_cpu(submission, to, dense)) return;
  detail::repack(transfer.operation, *transfer.queue, transfer.repacking, to, dense);
}

/// `array` is new: no other work or expression knows of it.
void fill_in_pieces(const Transfer& transfer, const Operand& array, const Cutting& cutting,
                    const PieceFunction& read) {
  const Device device = transfer.queue->device();
  Staging staging(device);
  for_each_piece(box_of(array.shape), cutting, [&](const CellBox& piece) {
    const Window window(array, piece);
    if (is_cpu(device)) return fill_on_cpu(transfer, window.operand(), piece, read);
    std::byte* const elements = staging.room_for(window.operand());
    read(piece, elements);
    detail::upload(transfer, window.operand(), elements, static_cast<std::size_t>(count_cells(piece)));
  });
}

}  // namespace

CellBox box_of(std::span<const Index> shape) {
  CellBox box;
  box.end.fill(1);
  std::ranges::copy(shape, box.end.begin());
  return box;
}

Shape<max_rank> extents_of(const CellBox& box) { return detail::extents_of<max_rank>(box); }

void for_each_piece(const CellBox& box, const Cutting& cutting,
                    const std::function<void(const CellBox&)>& visit) {
  const Shape<max_rank> extents = extents_of(box);
  if (std::ranges::count(extents, 0) > 0) return;
  const Shape<max_rank> shape = piece_shape(extents, cutting);
  for (CellBox piece = box;;) {
    for (int axis = 0; axis < max_rank; ++axis) {
      piece.end[axis] = piece.begin[axis] + std::min(shape[axis], box.end[axis] - piece.begin[axis]);
    }
    visit(piece);
    int axis = max_rank - 1;
    for (; axis >= 0 && piece.end[axis] == box.end[axis]; --axis) piece.begin[axis] = box.begin[axis];
    if (axis < 0) return;
    piece.begin[axis] = piece.end[axis];
  }
}

Window::Window(const Operand& array, const CellBox& box, const Position<max_rank>& origin)
    : extents_(extents_of(box)), operand_(array) {
  const std::size_t rank = array.shape.size();
  Index offset = 0;
  for (std::size_t axis = 0; axis < rank; ++axis)
    offset += (box.begin[axis] - origin[axis]) * array.strides[axis];
  operand_.data = static_cast<std::byte*>(array.data) + offset * static_cast<Index>(array.element_bytes);
  operand_.shape = std::span(extents_).first(rank);
}

Buffer load_in_pieces(const detail::LoadRequest& request, const Source& source, const PieceFunction& read) {
  const std::size_t rank = request.shape.size();
  if (source.shape.size() != rank) {
    runtime::fail("it has rank ", source.shape.size(), ", with shape ", detail::describe(source.shape),
                  ", not rank ", rank);
  }
  require_convertible(source.type, request.type);
  std::ranges::copy(source.shape, request.shape.begin());
  const Cutting cutting{std::max(source.type.bytes, request.type.bytes), source.block};

  // Even an array with no elements has strides, which must not overflow.
  Shape<max_rank> extents = box_of(source.shape).end;
  std::ranges::replace(extents, 0, 1);
  detail::count_bytes(request.transfer.operation, std::span(extents).first(rank), cutting.element_bytes);

  Operand like;
  like.element_bytes = request.type.bytes;
  detail::StandIn room;
  Operand array = room.allocate(request.transfer.queue->device(), like, source.shape);
  Shape<max_rank> reversed_shape, reversed_strides;
  if (source.order == Order::fortran) {
    std::ranges::reverse_copy(array.shape, reversed_shape.begin());
    std::ranges::reverse_copy(array.strides, reversed_strides.begin());
    array.shape = std::span(reversed_shape).first(rank);
    array.strides = std::span(reversed_strides).first(rank);
  }
  fill_in_pieces(request.transfer, array, cutting, read);
  return *array.buffer;
}

void save_in_pieces(const Transfer& transfer, const Operand& array, const PieceFunction& write) {
  // With no pieces, this still checks the queue and reports what has failed on it.
  if (detail::count_of(array) == 0) return detail::download(transfer, nullptr, 0, array);
  Staging staging(array.buffer->device());
  for_each_piece(box_of(array.shape), {array.element_bytes}, [&](const CellBox& piece) {
    const Window window(array, piece);
    std::byte* const elements = staging.room_for(window.operand());
    detail::download(transfer, elements, static_cast<std::size_t>(count_cells(piece)), window.operand());
    write(piece, elements);
  });
}

}  // namespace kiln::io
