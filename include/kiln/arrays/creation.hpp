// Functions that make arrays. A shape is an integer, a `Shape` or a braced list. The array is on the device
// of the leading queue, or else on the current device.
#pragma once

#include <cstddef>

#include "kiln/arrays/detail/assign.hpp"
#include "kiln/arrays/detail/wrap.hpp"
#include "kiln/detail/expression/promotion.hpp"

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

inline namespace KILN_DETAIL_MODE {

/// Copies of `value`.
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> full(const Queue& queue, const S& shape, const T& value,
                                  MemoryKind kind = MemoryKind::device) {
  auto array = kiln::empty<T>(queue, shape, kind);
  if constexpr (sizeof(T) > 4 && detail::has_plugin) {
    // A GPU's driver writes a long pattern one word at a time, in a pass for each.
    constexpr Index fewest_for_kernel = 1 << 18;
    const bool has_kernel = (detail::build_targets & detail::bit(detail::target_of(queue.device()))) != 0;
    if (has_kernel && queue.device().is_gpu() && array.size() >= fewest_for_kernel) {
      array.fill(queue, value);
      return array;
    }
  }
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

/// The same with a number of another type than `T`. Throws if it would wrap or become infinite.
template <class T, detail::ShapeLike S, detail::OtherNumber<T> Number>
Array<T, detail::rank_of<S>> full(const Queue& queue, const S& shape, Number value,
                                  MemoryKind kind = MemoryKind::device) {
  return kiln::full(queue, shape, detail::scalar_to_store<T>("full", value), kind);
}
template <class T, detail::ShapeLike S, detail::OtherNumber<T> Number>
Array<T, detail::rank_of<S>> full(const S& shape, Number value, MemoryKind kind = MemoryKind::device) {
  return kiln::full<T>(current_device().default_queue(), shape, value, kind);
}
template <class T, int Rank, detail::OtherNumber<T> Number>
Array<T, Rank> full(const Queue& queue, const detail::Extent (&shape)[Rank], Number value,
                    MemoryKind kind = MemoryKind::device) {
  return kiln::full<T>(queue, detail::as_shape(shape), value, kind);
}
template <class T, int Rank, detail::OtherNumber<T> Number>
Array<T, Rank> full(const detail::Extent (&shape)[Rank], Number value, MemoryKind kind = MemoryKind::device) {
  return kiln::full<T>(detail::as_shape(shape), value, kind);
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

}  // namespace KILN_DETAIL_MODE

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

/// The same for memory with any strides.
template <class T, int Rank>
Array<T, Rank> wrap(const View<T, Rank>& view, Device device = current_device()) {
  return detail::wrap_view(view, device, {});
}

}  // namespace kiln
