// The shared handle on a strided array in a device's memory.
#pragma once

#include <cstddef>
#include <utility>

#include "kiln/arrays/detail/joinable.hpp"
#include "kiln/arrays/detail/layout.hpp"
#include "kiln/detail/expression/operand.hpp"
#include "kiln/kernel/arguments.hpp"
#include "kiln/kernel/library.hpp"
#include "kiln/kernel/owners.hpp"
#include "kiln/kernel/view.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln {

template <class F, class... Parts>
class Expression;

/// Elements in the memory of one device. Copying an array shares them, and assigning to one rebinds it.
/// As an argument of a launch or a loop, it arrives as a `View<T, Rank>`. A kernel may also capture it.
template <class T, int Rank = 1>
class Array : public detail::Joinable<T, Rank> {
  static_assert(PlainData<T> && std::is_object_v<T> && !std::is_const_v<T>,
                "kiln: elements are copied as bytes, so they must be trivially destructible, not polymorphic "
                "and not const");
  static_assert(alignof(T) <= detail::buffer_alignment, "kiln: elements are aligned to at most 256 bytes");

 public:
  /// The type of the elements.
  using value_type = T;
  /// The number of axes.
  static constexpr int rank = Rank;

  /// No elements, on no device in particular.
  Array()
    requires(Rank > 0)
  = default;

  /// Uninitialised and row-major.
  explicit Array(const Shape<Rank>& shape, Device device = current_device(),
                 MemoryKind kind = MemoryKind::device)
      : buffer_(detail::Buffer::allocate(device, detail::count_bytes("Array", shape, sizeof(T)), kind)),
        view_(static_cast<T*>(buffer_.data()), shape, detail::row_major_strides(shape), buffer_.origin()) {}

  /// Computes an expression into a new row-major array, on the device of its arrays.
  template <class Mode = detail::Mode, class F, class... Parts>
    requires(Expression<F, Parts...>::rank == Rank)
  Array(const Expression<F, Parts...>& expression)
      : Array(evaluated(Mode{}, static_cast<T*>(nullptr), expression)) {}

  Array(const Array&) = default;
  Array(Array&& other) noexcept : buffer_(other.take_buffer()), view_(std::exchange(other.view_, {})) {}
  ~Array() = default;

  /// Rebinds this array. While a graph is captured, that throws if replays would go wrong.
  Array& operator=(const Array& other) & {  // NOLINT(*-unhandled-self-assignment)
    if (detail::is_any_thread_capturing()) detail::note_rebinding(buffer_, other.buffer_);
    buffer_ = other.buffer_;
    view_ = other.view_;
    return *this;
  }
  Array& operator=(Array&& other) & {  // NOLINT(performance-noexcept-move-constructor)
    if (detail::is_any_thread_capturing()) detail::note_rebinding(buffer_, other.buffer_);
    buffer_ = other.take_buffer();
    view_ = std::exchange(other.view_, {});
    return *this;
  }

  template <class Source>
  void operator=(Source&& /*source*/) && {
    static_assert(sizeof(Source) == 0,
                  "kiln: = rebinds an Array, which does nothing to a temporary. To write its elements, use "
                  "assign: y.slice(..).assign(x)");
  }

  template <class Value>
    requires std::is_arithmetic_v<Value>
  void operator=(Value /*value*/) & {
    static_assert(detail::never<Value>,
                  "kiln: = rebinds an Array. To set every element, write a.fill(value)");
  }

  /// The extent of each axis.
  const Shape<Rank>& shape() const { return view_.shape(); }
  /// The distance between neighbours along each axis, in elements.
  const Shape<Rank>& strides() const { return view_.strides(); }
  /// The number of indices along one axis. Here and below, a negative axis counts from the end.
  Index extent(int axis) const { return shape()[detail::from_first(axis, Rank)]; }
  /// One of the strides.
  Index stride(int axis) const { return strides()[detail::from_first(axis, Rank)]; }
  /// The number of elements.
  Index size() const { return view_.size(); }
  /// Whether there are none.
  bool empty() const { return view_.empty(); }
  /// Whether the elements lie in row-major order with no gaps.
  bool is_contiguous() const { return view_.is_contiguous(); }
  /// The device whose memory holds the elements.
  Device device() const { return buffer_.device(); }
  /// Which of its kinds of memory that is.
  MemoryKind memory_kind() const { return buffer_.kind(); }

  /// One element, for a kernel. On the host this goes through `host_view()` each time.
  template <class Mode = detail::Mode, std::convertible_to<Index>... I>
  T& operator()(I... indices) const {
    return view_to_index(Mode{}, *this, view_).template operator()<Mode>(indices...);
  }

  template <class Mode = detail::Mode>
  T& operator()(const Position<Rank>& position) const {
    return view_to_index(Mode{}, *this, view_).template operator()<Mode>(position);
  }

  /// The same for an array with one axis.
  template <class Mode = detail::Mode, class I>
  decltype(auto) operator[](const I& index) const {
    if constexpr (Rank == 1 && std::is_convertible_v<I, Index>) {
      return operator()<Mode>(index);
    } else {
      return detail::Joinable<T, Rank>::operator[](index);
    }
  }

  /// The same, with the indices always checked.
  template <class Mode = detail::Mode, std::integral... I>
  T& at(I... indices) const {
    return view_to_index(Mode{}, *this, view_).at(indices...);
  }

  /// The device's address of the first element.
  T* data() const { return view().data(); }
  /// The elements as plain data. A view does not keep the elements alive, and a launch is refused once they
  /// are gone.
  View<T, Rank> view() const {
    if (detail::is_on_host() && buffer_) buffer_.state()->expose();
    detail::note_use_of_owner();
    return view_;
  }
  /// Waits for the work on the elements, and gives them as the host sees them. Throws unless the host can
  /// reach them.
  View<T, Rank> host_view() const {
    T* const first = static_cast<T*>(detail::host_address(buffer_, elements()));
    return {first, shape(), strides(), first == view_.data() ? view_.origin() : detail::Origin{}};
  }

  /// Part of this array, which shares its elements. A `Slice` narrows its axis, an integer removes it, and
  /// later axes are kept whole.
  template <detail::Selector... S>
  [[nodiscard]] auto slice(S... selectors) const {
    detail::Require<(sizeof...(S) <= Rank), "kiln: a slice takes at most one selector for each axis">
        enough_axes;
    [[maybe_unused]] int axis = 0;
    // A kernel's view makes its own checks.
    if (!detail::kiln_is_kernel_copy())
      ((detail::check_selector(axis, extent(axis), selectors), ++axis), ...);
    const auto part = view_.slice(selectors...);
    return Array<T, decltype(part)::rank>(buffer_, part);
  }

  /// The same elements in the same row-major order, under another shape. One extent may be -1, for whatever
  /// fits. Throws if the strides do not allow it.
  template <detail::ShapeLike S>
  [[nodiscard]] Array<T, detail::rank_of<S>> reshape(const S& shape) const {
    Shape<detail::rank_of<S>> extents = detail::as_shape(shape);
    Shape<detail::rank_of<S>> steps;
    detail::reshape_strides(view_.shape(), strides(), extents, steps);
    return {buffer_, {view_.data(), extents, steps}};
  }
  template <int NewRank>
  [[nodiscard]] Array<T, NewRank> reshape(const detail::Extent (&shape)[NewRank]) const {
    return reshape(detail::as_shape(shape));
  }

  auto reshape(std::integral auto first, std::integral auto, std::integral auto...) const {
    detail::Require<detail::never<decltype(first)>, "kiln: a shape is one argument. Write a.reshape({2, 3})">
        braced;
  }

  /// The same elements with their axes reordered: axis `k` of the result is axis `order[k]` of this.
  [[nodiscard]] Array permuted(const Shape<Rank>& order) const {
    Shape<Rank> extents = shape();
    Shape<Rank> steps = strides();
    detail::permute_axes("permute", order, extents, steps);
    return {buffer_, {view_.data(), extents, steps}};
  }

  /// The same elements with their axes in reverse order.
  [[nodiscard]] Array transposed() const {
    Shape<Rank> order;
    for (int axis = 0; axis < Rank; ++axis) order[axis] = Rank - 1 - axis;
    return permuted(order);
  }

  /// The same elements, from the last to the first along one axis.
  [[nodiscard]] Array reversed(detail::AxisNumber along) const {
    const int axis = along.among("reverse", Rank);
    if (empty()) return *this;
    Shape<Rank> steps = strides();
    steps[axis] = -steps[axis];
    return {buffer_, {view_.data() + (extent(axis) - 1) * stride(axis), shape(), steps}};
  }

  /// The same elements, with a new axis of extent 1 at the given place.
  [[nodiscard]] auto unsqueezed(detail::AxisNumber place) const {
    const int axis = place.among("unsqueeze", Rank + 1);
    Shape<Rank + 1> extents;
    Shape<Rank + 1> steps;
    extents[axis] = steps[axis] = 1;
    for (int old = 0; old < Rank; ++old) {
      extents[old + (old >= axis)] = extent(old);
      steps[old + (old >= axis)] = stride(old);
    }
    return Array<T, Rank + 1>(buffer_, {view_.data(), extents, steps});
  }

  /// The same elements, repeated along new leading axes and along those of extent 1. It cannot be written to.
  template <detail::ShapeLike S>
  [[nodiscard]] Array<T, detail::rank_of<S>> broadcast_to(const S& shape) const {
    const auto extents = detail::as_shape(shape);
    Shape<detail::rank_of<S>> steps;
    detail::count_bytes("broadcast_to", extents, sizeof(T));
    detail::broadcast_strides("broadcast_to", view_.shape(), strides(), extents, steps);
    return {buffer_, {view_.data(), extents, steps}};
  }
  template <int NewRank>
  [[nodiscard]] Array<T, NewRank> broadcast_to(const detail::Extent (&shape)[NewRank]) const {
    return broadcast_to(detail::as_shape(shape));
  }

  /// The elements `(i, i + offset)` of a matrix, which may be none.
  [[nodiscard]] Array<T> diagonal(Index offset = 0) const
    requires(Rank == 2)
  {
    if (offset <= -extent(0) || offset >= extent(1)) return {buffer_, {view_.data(), 0}};
    const Index row = offset < 0 ? -offset : 0;
    const Index column = offset < 0 ? 0 : offset;
    return {buffer_,
            {view_.data() + row * stride(0) + column * stride(1),
             detail::lesser(extent(0) - row, extent(1) - column), stride(0) + stride(1)}};
  }

  /// The same bytes as elements of type `U`. If its size differs, so does the extent of the last axis, which
  /// must then have no gaps.
  template <class U>
  [[nodiscard]] Array<U, Rank> reinterpret() const {
    static_assert(Rank > 0 || sizeof(U) == sizeof(T), "kiln: an array with no axes keeps its element size");
    Shape<Rank> extents = shape();
    Shape<Rank> steps = strides();
    detail::reinterpret_layout(view_.data(), sizeof(T), sizeof(U), alignof(U), extents, steps);
    return {buffer_, {static_cast<U*>(static_cast<void*>(view_.data())), extents, steps}};
  }

  /// Waits for the queue, and reads one element.
  template <std::integral... I>
  [[nodiscard]] T get(I... indices) const {
    return get(device().default_queue(), indices...);
  }

  template <std::integral... I>
  [[nodiscard]] T get(const Queue& queue, I... indices) const {
    detail::Require<sizeof...(I) == Rank,
                    "kiln: give get one index for each axis. For a row, write a.slice(i)">
        complete;
    const Index offset = detail::checked_offset("get", Position<Rank>(indices...), shape(), strides());
    detail::Submission("get", &queue).use(device());
    unsigned char bytes[sizeof(T)];
    detail::copy_to_host(queue, bytes, buffer_, byte_offset() + static_cast<std::size_t>(offset) * sizeof(T),
                         sizeof(T));
    return detail::from_bytes<T>(bytes);
  }

  /// Sets every element.
  template <class Mode = detail::Mode>
  void fill(const T& value) const {
    fill_elements(Mode{}, detail::Submission("fill", nullptr), *this, value);
  }
  template <class Mode = detail::Mode>
  void fill(const Queue& queue, const T& value) const {
    fill_elements(Mode{}, detail::Submission("fill", &queue), *this, value);
  }

  /// The same with a number of another type. Throws if it would wrap or become infinite.
  template <class Mode = detail::Mode, detail::OtherNumber<T> Number>
  void fill(Number value) const {
    assign_elements(Mode{}, detail::Submission("fill", nullptr), *this, value);
  }
  template <class Mode = detail::Mode, detail::OtherNumber<T> Number>
  void fill(const Queue& queue, Number value) const {
    assign_elements(Mode{}, detail::Submission("fill", &queue), *this, value);
  }

  /// Writes an array, an expression or a scalar, broadcast to this shape and converted to `T`. If they
  /// overlap, the source is read first.
  template <class Mode = detail::Mode, class Source>
  void assign(const Source& source) const {
    assign_elements(Mode{}, detail::Submission("assign", nullptr), *this, source);
  }
  template <class Mode = detail::Mode, class Source>
  void assign(const Queue& queue, const Source& source) const {
    assign_elements(Mode{}, detail::Submission("assign", &queue), *this, source);
  }

  /// For Kiln's own use: `view` lies within `buffer`.
  Array(detail::Buffer buffer, const View<T, Rank>& view)
      : buffer_(std::move(buffer)),
        view_(view.data(), view.shape(), view.strides(),
              detail::kiln_is_kernel_copy() ? view.origin() : buffer_.origin()) {}
  const detail::Buffer& buffer() const { return buffer_; }
  detail::Elements elements() const { return {view_.data(), sizeof(T), shape(), strides()}; }
  std::size_t byte_offset() const {
    return empty() ? 0 : static_cast<std::size_t>(view_.data() - static_cast<T*>(buffer_.data())) * sizeof(T);
  }

 private:
  detail::Buffer take_buffer() noexcept {
    if (detail::is_any_thread_capturing()) detail::note_move(buffer_);
    return std::move(buffer_);
  }

  friend View<T, Rank> kiln_adapt(const Array& array, Adapter& adapt) {
    if (array.buffer_) detail::Submission::of(adapt).use(array.device());
    return array.view_;
  }

  detail::Buffer buffer_;
  View<T, Rank> view_;
};

template <class F, class... Parts>
Array(const Expression<F, Parts...>&)
    -> Array<typename Expression<F, Parts...>::value_type, Expression<F, Parts...>::rank>;

/// The same elements, for an operation that is not to wait for other queues' work on them, apart from the
/// first write of a new array. The program then orders that work with events.
template <class T, int Rank>
[[nodiscard]] Array<T, Rank> unordered(const Array<T, Rank>& array) {
  return {array.buffer().unordered(),
          {static_cast<T*>(const_cast<void*>(array.elements().data)), array.shape(), array.strides()}};
}

}  // namespace kiln
