// Broadcasting, overlap, and the dense copies that stand in for awkward arrays.
#include "kiln/detail/expression/operand.hpp"

#include <algorithm>
#include <cstdlib>

#include "algorithms/layout.hpp"
#include "algorithms/space.hpp"
#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

struct AddressRange {
  std::uintptr_t begin, end;
};

AddressRange addresses_of(const Operand& operand) {
  const auto first = reinterpret_cast<std::uintptr_t>(operand.data);
  AddressRange range{first, first + operand.element_bytes};
  for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) {
    const Index reach = (operand.shape[axis] - 1) * operand.strides[axis];
    (reach < 0 ? range.begin : range.end) += static_cast<std::uintptr_t>(reach) * operand.element_bytes;
  }
  return range;
}

bool shares_addresses(const Operand& a, const Operand& b) {
  if (a.buffer == nullptr || b.buffer == nullptr || count_of(a) == 0 || count_of(b) == 0) return false;
  const AddressRange first = addresses_of(a);
  const AddressRange second = addresses_of(b);
  return first.begin < second.end && second.begin < first.end;
}

/// Whether each index of the target names the same element in the source.
bool is_same_mapping(const Operand& target, const Operand& source) {
  const std::size_t rank = target.shape.size();
  bool same = target.data == source.data && target.element_bytes == source.element_bytes;
  for (std::size_t axis = 0; same && axis < rank; ++axis) {
    same = stride_along(target, axis, rank) == stride_along(source, axis, rank);
  }
  return same;
}

bool needs_stand_in(const Operand& target, std::span<const Operand> sources, Writing writing) {
  if (writing == Writing::dense && !is_contiguous(target)) return true;
  return std::ranges::any_of(sources, [&](const Operand& source) {
    return shares_addresses(target, source) &&
           (writing != Writing::elementwise || !is_same_mapping(target, source));
  });
}

}  // namespace

Index count_of(const Operand& operand) {
  std::uint64_t count = 1;  // unsigned, since the extents of an empty shape may have any product
  for (const Index extent : operand.shape) count *= static_cast<std::uint64_t>(extent);
  return static_cast<Index>(count);
}

std::size_t bytes_of(const Operand& operand) {
  return static_cast<std::size_t>(count_of(operand)) * operand.element_bytes;
}

std::size_t byte_offset_of(const Operand& operand) {
  return reinterpret_cast<std::uintptr_t>(operand.data) -
         reinterpret_cast<std::uintptr_t>(operand.buffer->data());
}

bool is_contiguous(const Operand& operand) {
  if (count_of(operand) == 0) return true;
  Index dense = 1;
  for (std::size_t axis = operand.shape.size(); axis-- > 0; dense *= operand.shape[axis]) {
    if (operand.shape[axis] != 1 && operand.strides[axis] != dense) return false;
  }
  return true;
}

void use_operands(Submission& submission, std::span<const Operand> operands) {
  for (const Operand& operand : operands) {
    if (operand.buffer == nullptr || !*operand.buffer) continue;
    submission.use(operand.buffer->device());
    submission.footprint().add_source(*operand.buffer, operand.elements());
  }
}

void use_destination(Submission& submission, const Operand& target) {
  if (!*target.buffer) return;
  submission.use(target.buffer->device());
  check_writable(submission.operation(), target);
  submission.footprint().add_destination(*target.buffer, target.elements());
}

void refuse_stale_expression(const char* operation) {
  refuse(operation,
         "an array of this expression has been written since the expression was made. For the values as "
         "they were, keep kiln::copy(e); to read the arrays anew at each use, keep kiln::live(e)");
}

void broadcast_shapes(const char* operation, std::span<Index> shape, int rank_so_far,
                      std::span<const Index> other) {
  const auto known = shape.last(rank_so_far);
  const std::size_t common = std::min(known.size(), other.size());
  if (!std::ranges::equal(known.last(common), other.last(common),
                          [](Index a, Index b) { return a == b || a == 1 || b == 1; })) {
    refuse(operation, "the shapes " + describe(known) + " and " + describe(other) + " do not broadcast");
  }
  for (std::size_t back = 1; back <= other.size(); ++back) {
    Index& extent = shape[shape.size() - back];
    if (back > known.size() || extent == 1) extent = other[other.size() - back];
  }
  if (rank_so_far > 0) count_bytes(operation, shape.last(std::max(known.size(), other.size())), 1);
}

std::size_t count_bytes(const char* operation, std::span<const Index> shape, std::size_t element_bytes) {
  if (std::ranges::any_of(shape, [](Index extent) { return extent < 0; })) {
    refuse(operation, "the shape " + describe(shape) + " has a negative extent");
  }
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  auto bytes = static_cast<Index>(element_bytes);
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      refuse(operation, "the shape " + describe(shape) + " overflows the limit of 2^63 - 1 bytes");
    }
  }
  return static_cast<std::size_t>(bytes);
}

void check_axis(const char* operation, Index axis, int rank) {
  if (axis >= 0 && axis < rank) return;
  refuse(operation, "axis " + std::to_string(axis) + " is outside an array of rank " + std::to_string(rank));
}

void check_shape(const char* operation, std::span<const Index> destination, std::span<const Index> result) {
  if (std::ranges::equal(destination, result)) return;
  refuse(operation,
         "the destination has shape " + describe(destination) + " but the result has " + describe(result));
}

void check_writable(const char* operation, const Operand& target) {
  if (count_of(target) == 0) return;
  for (std::size_t axis = 0; axis < target.shape.size(); ++axis) {
    if (target.shape[axis] > 1 && target.strides[axis] == 0) {
      refuse(operation, "the destination is broadcast along axis " + std::to_string(axis) +
                            ", so its elements cannot differ; write to a copy");
    }
  }
}

bool overlaps(const Operand& target, std::span<const Operand> sources) {
  return needs_stand_in(target, sources, Writing::strided);
}

void fill_contiguous(const Queue& queue, const Operand& target, const void* element) {
  if (count_of(target) == 0) return;
  fill_bytes(queue, *target.buffer, byte_offset_of(target), element, target.element_bytes,
             static_cast<std::size_t>(count_of(target)));
}

Operand StandIn::allocate(Device device, const Operand& operand, std::span<const Index> shape) {
  buffer_ = Buffer::allocate(device, count_bytes("copy", shape, operand.element_bytes));
  Index stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) strides_[axis] = stride;
  Operand dense(shape, std::span(strides_).first(shape.size()));
  dense.buffer = &buffer_;
  dense.data = buffer_.data();
  dense.element_bytes = operand.element_bytes;
  return dense;
}

Output::Output(Submission& submission, const Operand& target, std::span<const Operand> sources,
               Writing writing, KernelDescriptor& repacking)
    : submission_(submission), repacking_(repacking), target_(target), written_(target) {
  use_operands(submission, sources);
  use_destination(submission, target);
  if (count_of(target) == 0) return;
  if (needs_stand_in(target, sources, writing)) {
    written_ = stand_in_.allocate(submission.queue().device(), target, target.shape);
  }
}

void Output::preload() const {
  if (stand_in_) repack(submission_.operation(), submission_.queue(), repacking_, written_, target_);
}

void Output::commit() const {
  if (stand_in_) repack(submission_.operation(), submission_.queue(), repacking_, target_, written_);
}

void flatten_operands(const Submission& submission, std::span<const Index> shape, std::span<Operand> sources,
                      std::span<StandIn> copies, std::span<Index> strides, KernelDescriptor& repacking) {
  std::ranges::fill(strides, 1);
  if (std::ranges::find(shape, 0) != shape.end()) return;
  for (std::size_t k = 0; k < sources.size(); ++k) {
    Space space(sources.subspan(k, 1), shape);
    space.merge();
    if (space.rank() == 1) {
      strides[k] = space.stride(0, 0);
    } else if (sources[k].buffer == nullptr) {
      refuse(submission.operation(), "indices cannot be broadcast here; evaluate them with kiln::copy");
    } else {
      const Operand dense = copies[k].allocate(submission.queue().device(), sources[k], shape);
      repack(submission.operation(), submission.queue(), repacking, dense, sources[k]);
      sources[k] = dense;
    }
  }
}

}  // namespace kiln::detail
