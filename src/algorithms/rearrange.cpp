// Repeating, joining and resizing, each as a copy between two views.
#include "kiln/detail/algorithms/rearrange.hpp"

#include <algorithm>
#include <string>

#include "algorithms/layout.hpp"
#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

Operand with_layout(Operand operand, std::span<const Index> shape, std::span<const Index> strides) {
  operand.shape = shape;
  operand.strides = strides;
  return operand;
}

}  // namespace

void repeat_shape(const char* operation, std::span<Index> shape, Index axis, Index times) {
  check_axis(operation, axis, static_cast<int>(shape.size()));
  if (times < 0) refuse(operation, "the count " + std::to_string(times) + " is negative");
  shape[axis] = static_cast<Index>(count_bytes(operation, Shape(shape[axis], times), 1));
}

void repeat_elements(const Submission& submission, CopyFunction copy, const Operand& to, const Operand& from,
                     Repeating repeating) {
  if (count_of(to) == 0) return;
  // An axis that is repeated becomes two, along one of which the source stands still.
  Index shape[max_rank + 1], to_strides[max_rank + 1], from_strides[max_rank + 1];
  std::size_t rank = 0;
  const auto add_axis = [&](Index extent, Index to_stride, Index from_stride) {
    shape[rank] = extent;
    to_strides[rank] = to_stride;
    from_strides[rank++] = from_stride;
  };
  for (std::size_t axis = 0; axis < to.shape.size(); ++axis) {
    const Index extent = from.shape[axis], times = to.shape[axis] / extent, step = to.strides[axis];
    const bool inner = repeating == Repeating::elements;
    if (times > 1 && !inner) add_axis(times, step * extent, 0);
    add_axis(extent, inner ? step * times : step, from.strides[axis]);
    if (times > 1 && inner) add_axis(times, step, 0);
  }
  copy(submission, with_layout(to, {shape, rank}, {to_strides, rank}),
       with_layout(from, {shape, rank}, {from_strides, rank}));
}

void extend_shape(const char* operation, std::span<Index> shape, std::span<const Index> first,
                  std::span<const Index> next, Index axis) {
  for (Index other = 0; other < std::ssize(shape); ++other) {
    if (other != axis && next[other] != first[other]) {
      refuse(operation, "the shapes " + describe(first) + " and " + describe(next) +
                            " may differ only along axis " + std::to_string(axis));
    }
  }
  if (__builtin_add_overflow(shape[axis], next[axis], &shape[axis])) {
    refuse(operation, "the result's extent overflows the limit of 2^63 - 1");
  }
}

void resize_elements(const Submission& submission, CopyFunction copy, const Operand& to,
                     const Operand& from) {
  Index extents[max_rank];
  std::ranges::transform(to.shape, from.shape, extents, lesser);
  const std::span<const Index> common(extents, to.shape.size());
  const Operand part = with_layout(from, common, from.strides);
  const std::byte zero{};
  // It is quicker to clear everything, unless that writes much twice.
  if (constexpr std::size_t few_bytes = 1 << 24; bytes_of(part) <= few_bytes) {
    if (count_of(to) > 0) fill_bytes(submission.queue(), *to.buffer, 0, &zero, 1, bytes_of(to));
  } else {
    StandIn zeros;
    const Operand element = zeros.allocate(submission.queue().device(), to, {});
    fill_bytes(submission.queue(), *element.buffer, 0, &zero, 1, to.element_bytes);
    Index margin[max_rank];
    std::ranges::copy(to.shape, margin);
    for (std::size_t axis = 0; axis < common.size(); ++axis) {
      margin[axis] -= common[axis];
      Operand beyond = with_layout(to, {margin, common.size()}, to.strides);
      beyond.data = static_cast<std::byte*>(to.data) + common[axis] * to.strides[axis] * to.element_bytes;
      if (margin[axis] > 0) copy(submission, beyond, element);
      margin[axis] = common[axis];
    }
  }
  if (count_of(part) > 0) copy(submission, with_layout(to, common, to.strides), part);
}

void refuse_no_arrays(const char* operation) { refuse(operation, "the list has no arrays, and needs one"); }

}  // namespace kiln::detail
