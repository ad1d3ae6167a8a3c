// Makes an array over memory with any strides that Kiln did not allocate.
#pragma once

#include <utility>

#include "kiln/arrays/array.hpp"

namespace kiln::detail {

/// `owner` is called once the memory is no longer used, unless this throws.
template <class T, int Rank>
Array<T, Rank> wrap_view(const View<T, Rank>& view, Device device, ForeignOwner owner) {
  if (count_bytes("wrap", view.shape(), sizeof(T)) == 0) {
    return {Buffer::wrap(device, nullptr, 0, owner), {nullptr, view.shape()}};
  }
  require_alive("wrap", view.data(), view.origin());
  Index before = 0;
  Index span = 1;
  for (int axis = 0; axis < Rank; ++axis) {
    const Index stride = view.strides()[axis];
    Index reach = 0;
    if (__builtin_mul_overflow(view.extent(axis) - 1, stride, &reach) ||
        (stride < 0 ? __builtin_sub_overflow(span, reach, &span)
                    : __builtin_add_overflow(span, reach, &span))) {
      throw Error("wrap: the strides overflow the limit of 2^63 - 1 bytes");
    }
    if (stride < 0) before -= reach;
  }
  T* const lowest = view.data() == nullptr ? nullptr : view.data() - before;
  Buffer buffer = Buffer::wrap(device, lowest, count_bytes("wrap", Shape(span), sizeof(T)), owner);
  T* const first = static_cast<T*>(buffer.data()) + before;
  return {std::move(buffer), {first, view.shape(), view.strides()}};
}

}  // namespace kiln::detail
