// Functions that make arrays. A shape is an integer, a `Shape` or a braced list. The array is on the device
// of the leading queue, or else on the current device.
#pragma once

#include <cstddef>

#include "kiln/arrays/array.hpp"

namespace kiln {

/// Uninitialised elements.
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> empty(const Queue& queue, const S& shape, MemoryKind kind = MemoryKind::device) {
  return Array<T, detail::rank_of<S>>(detail::as_shape(shape), queue.device(), kind);
}
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> empty(const S& shape, MemoryKind kind = MemoryKind::device) {
  return Array<T, detail::rank_of<S>>(detail::as_shape(shape), current_device(), kind);
}
template <class T, int Rank>
Array<T, Rank> empty(const Queue& queue, const detail::Extent (&shape)[Rank],
                     MemoryKind kind = MemoryKind::device) {
  return kiln::empty<T>(queue, detail::as_shape(shape), kind);
}
template <class T, int Rank>
Array<T, Rank> empty(const detail::Extent (&shape)[Rank], MemoryKind kind = MemoryKind::device) {
  return kiln::empty<T>(detail::as_shape(shape), kind);
}

/// Elements whose bytes are all zero.
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> zeros(const Queue& queue, const S& shape, MemoryKind kind = MemoryKind::device) {
  auto array = kiln::empty<T>(queue, shape, kind);
  const unsigned char zero = 0;
  detail::fill_bytes(queue, array.buffer(), 0, &zero, 1, static_cast<std::size_t>(array.size()) * sizeof(T));
  return array;
}
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> zeros(const S& shape, MemoryKind kind = MemoryKind::device) {
  return kiln::zeros<T>(current_device().default_queue(), shape, kind);
}
template <class T, int Rank>
Array<T, Rank> zeros(const Queue& queue, const detail::Extent (&shape)[Rank],
                     MemoryKind kind = MemoryKind::device) {
  return kiln::zeros<T>(queue, detail::as_shape(shape), kind);
}
template <class T, int Rank>
Array<T, Rank> zeros(const detail::Extent (&shape)[Rank], MemoryKind kind = MemoryKind::device) {
  return kiln::zeros<T>(detail::as_shape(shape), kind);
}

/// Copies of `value`.
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> full(const Queue& queue, const S& shape, const T& value,
                                  MemoryKind kind = MemoryKind::device) {
  auto array = kiln::empty<T>(queue, shape, kind);
  detail::fill_bytes(queue, array.buffer(), 0, &value, sizeof(T), static_cast<std::size_t>(array.size()));
  return array;
}
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> full(const S& shape, const T& value, MemoryKind kind = MemoryKind::device) {
  return kiln::full(current_device().default_queue(), shape, value, kind);
}
template <class T, int Rank>
Array<T, Rank> full(const Queue& queue, const detail::Extent (&shape)[Rank], const T& value,
                    MemoryKind kind = MemoryKind::device) {
  return kiln::full(queue, detail::as_shape(shape), value, kind);
}
template <class T, int Rank>
Array<T, Rank> full(const detail::Extent (&shape)[Rank], const T& value,
                    MemoryKind kind = MemoryKind::device) {
  return kiln::full(detail::as_shape(shape), value, kind);
}

/// Copies of `T(1)`.
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> ones(const Queue& queue, const S& shape, MemoryKind kind = MemoryKind::device) {
  return kiln::full(queue, shape, T(1), kind);
}
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> ones(const S& shape, MemoryKind kind = MemoryKind::device) {
  return kiln::full(shape, T(1), kind);
}
template <class T, int Rank>
Array<T, Rank> ones(const Queue& queue, const detail::Extent (&shape)[Rank],
                    MemoryKind kind = MemoryKind::device) {
  return kiln::full(queue, shape, T(1), kind);
}
template <class T, int Rank>
Array<T, Rank> ones(const detail::Extent (&shape)[Rank], MemoryKind kind = MemoryKind::device) {
  return kiln::full(shape, T(1), kind);
}

/// A row-major array over memory of `device` that Kiln did not allocate, and will not free. Dropping the last
/// array that shares it waits for the work that uses it.
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> wrap(T* data, const S& shape, Device device = current_device()) {
  const auto extents = detail::as_shape(shape);
  auto buffer = detail::Buffer::wrap(device, data, detail::count_bytes("wrap", extents, sizeof(T)));
  T* const first = static_cast<T*>(buffer.data());
  return {std::move(buffer), {first, extents}};
}
template <class T, int Rank>
Array<T, Rank> wrap(T* data, const detail::Extent (&shape)[Rank], Device device = current_device()) {
  return kiln::wrap(data, detail::as_shape(shape), device);
}

namespace detail {

/// `owner` is called once the memory is no longer used, unless this throws.
template <class T, int Rank>
Array<T, Rank> wrap_view(const View<T, Rank>& view, Device device, ForeignOwner owner) {
  if (count_bytes("wrap", view.shape(), sizeof(T)) == 0) {
    return {Buffer::wrap(device, nullptr, 0, owner), {nullptr, view.shape()}};
  }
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

}  // namespace detail

/// The same for memory with any strides.
template <class T, int Rank>
Array<T, Rank> wrap(const View<T, Rank>& view, Device device = current_device()) {
  return detail::wrap_view(view, device, {});
}

}  // namespace kiln
