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

/// A list with room for one more axis than an array has.
class Extended {
 public:
  /// `values`, with two in the place of one.
  Extended(std::span<const Index> values, Index axis, Index outer, Index inner) : size_(values.size() + 1) {
    std::copy_n(values.begin(), axis, values_);
    std::ranges::copy(values.subspan(axis), values_ + axis + 1);
    values_[axis] = outer;
    values_[axis + 1] = inner;
  }

  std::span<const Index> values() const { return {values_, size_}; }

 private:
  std::size_t size_;
  Index values_[max_rank + 1] = {};
};

}  // namespace

void repeat_shape(const char* operation, std::span<Index> shape, Index axis, Index times) {
  check_axis(operation, axis, static_cast<int>(shape.size()));
  if (times < 0) refuse(operation, "the count " + std::to_string(times) + " is negative");
  shape[axis] = static_cast<Index>(count_bytes(operation, Shape(shape[axis], times), 1));
}

void repeat_elements(const Submission& submission, CopyFunction copy, const Operand& to, const Operand& from,
                     Index axis, Repeating repeating) {
  if (count_of(to) == 0) return;
  const bool inner = repeating == Repeating::elements;
  const Index extent = from.shape[axis];
  const Index times = to.shape[axis] / extent;
  const Index inner_extent = inner ? times : extent;
  const Extended shape(from.shape, axis, inner ? extent : times, inner_extent);
  const Extended to_strides(to.strides, axis, to.strides[axis] * inner_extent, to.strides[axis]);
  const Extended from_strides(from.strides, axis, inner ? from.strides[axis] : 0,
                              inner ? 0 : from.strides[axis]);
  copy(submission, with_layout(to, shape.values(), to_strides.values()),
       with_layout(from, shape.values(), from_strides.values()));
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

void copy_common_part(const Submission& submission, CopyFunction copy, const Operand& to,
                      const Operand& from) {
  Index extents[max_rank];
  std::ranges::transform(to.shape, from.shape, extents, lesser);
  const std::span<const Index> common(extents, to.shape.size());
  const Operand part = with_layout(from, common, from.strides);
  if (count_of(part) > 0) copy(submission, with_layout(to, common, to.strides), part);
}

void refuse_no_arrays(const char* operation) { refuse(operation, "the list has no arrays, and needs one"); }

}  // namespace kiln::detail
