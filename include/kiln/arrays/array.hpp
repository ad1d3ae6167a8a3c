// The shared handle on a strided array in a device's memory.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "kiln/kernel/arguments.hpp"
#include "kiln/kernel/view.hpp"
#include "kiln/patterns/parallel_for.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln {
namespace detail {

#pragma GCC visibility push(default)

/// The bytes that a dense array takes. Throws if an extent is negative or the size overflows.
std::size_t count_bytes(const char* operation, std::span<const Index> shape, std::size_t element_bytes);

/// Throw unless the selector lies within its axis.
void check_selector(int axis, Index extent, Index index);
void check_selector(int axis, Index extent, const Slice& slice);

/// Replaces an extent of -1 in `to`, and finds strides that give the same elements in the same order.
void reshape_strides(std::span<const Index> from, std::span<const Index> from_strides, std::span<Index> to,
                     std::span<Index> to_strides);

/// Where the host sees the byte at `offset`. Throws if it cannot.
void* host_address(const Buffer& buffer, std::size_t offset);

#pragma GCC visibility pop

}  // namespace detail

/// Elements in the memory of one device. Copying an array shares them, and assigning to one rebinds it.
/// As an argument of a launch or a loop, it arrives as a `View<T, Rank>`.
template <class T, int Rank = 1>
class Array {
  static_assert(PlainData<T> && std::is_object_v<T> && !std::is_const_v<T>,
                "kiln: elements are copied as bytes, so they must be trivially destructible, not polymorphic "
                "and not const");
  static_assert(alignof(T) <= detail::buffer_alignment, "kiln: elements are aligned to at most 256 bytes");

 public:
  using value_type = T;
  static constexpr int rank = Rank;

  /// No elements, on no device in particular.
  Array()
    requires(Rank > 0)
  = default;

  /// Uninitialised and row-major.
  explicit Array(const Shape<Rank>& shape, Device device = current_device(),
                 MemoryKind kind = MemoryKind::device)
      : buffer_(detail::Buffer::allocate(device, detail::count_bytes("Array", shape, sizeof(T)), kind)),
        view_(static_cast<T*>(buffer_.data()), shape) {}

  Array(const Array&) = default;
  Array(Array&& other) noexcept : buffer_(std::move(other.buffer_)), view_(std::exchange(other.view_, {})) {}
  ~Array() = default;

  Array& operator=(const Array&) & = default;
  Array& operator=(Array&& other) & noexcept {
    buffer_ = std::move(other.buffer_);
    view_ = std::exchange(other.view_, {});
    return *this;
  }

  template <class Source>
  void operator=(Source&& /*source*/) && {
    static_assert(sizeof(Source) == 0,
                  "kiln: = rebinds an Array, which does nothing to a temporary. To write its elements, use "
                  "assign: y.slice(..).assign(x)");
  }

  const Shape<Rank>& shape() const { return view_.shape(); }
  /// In elements.
  const Shape<Rank>& strides() const { return view_.strides(); }
  Index extent(int axis) const { return view_.extent(axis); }
  Index stride(int axis) const { return view_.strides()[axis]; }
  Index size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  /// Whether the elements lie in row-major order with no gaps.
  bool is_contiguous() const { return view_.is_contiguous(); }
  Device device() const { return buffer_.device(); }
  MemoryKind memory_kind() const { return buffer_.kind(); }

  /// The device's address of the first element.
  T* data() const { return view_.data(); }
  /// What a kernel may capture. It does not keep the elements alive once the launch has been queued.
  View<T, Rank> view() const { return view_; }
  /// The elements as the host sees them, once queued work is done. Throws unless the host can reach them.
  View<T, Rank> host_view() const {
    return {static_cast<T*>(detail::host_address(buffer_, byte_offset())), shape(), strides()};
  }

  /// Part of this array, which shares its elements. A `Slice` narrows its axis, an integer removes it, and
  /// later axes are kept whole.
  template <detail::Selector... S>
  [[nodiscard]] auto slice(S... selectors) const {
    static_assert(sizeof...(S) <= Rank, "kiln: a slice takes at most one selector for each axis");
    [[maybe_unused]] int axis = 0;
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
    return {buffer_, {data(), extents, steps}};
  }
  template <int NewRank>
  [[nodiscard]] Array<T, NewRank> reshape(const detail::Extent (&shape)[NewRank]) const {
    return reshape(detail::as_shape(shape));
  }

  /// Sets every element.
  template <class Mode = detail::Mode>
  void fill(const T& value) const {
    fill<Mode>(device().default_queue(), value);
  }

  template <class Mode = detail::Mode>
  void fill(const Queue& queue, const T& value) const {
    if (empty()) return;
    detail::Submission submission("fill", &queue);
    const View<T, Rank> target = submission(*this);
    if constexpr (Rank > 0) {
      // Drivers fill short patterns faster than a kernel starts.
      if (sizeof(T) > 4 || !is_contiguous()) {
        const auto set = [target, value](auto... indices) { target(indices...) = value; };
        return detail::run_loop({"fill", &queue}, Range(shape()).label("fill"), set);
      }
    }
    detail::fill_bytes(queue, buffer_, byte_offset(), &value, sizeof(T),
                       static_cast<std::size_t>(target.size()));
  }

  /// For Kiln's own use: `view` lies within `buffer`.
  Array(detail::Buffer buffer, const View<T, Rank>& view) : buffer_(std::move(buffer)), view_(view) {}
  const detail::Buffer& buffer() const { return buffer_; }
  std::size_t byte_offset() const {
    return empty() ? 0 : static_cast<std::size_t>(data() - static_cast<T*>(buffer_.data())) * sizeof(T);
  }

 private:
  friend View<T, Rank> kiln_adapt(const Array& array, Adapter& adapt) {
    if (array.buffer_) detail::Submission::of(adapt).use(array.device());
    return array.view_;
  }

  detail::Buffer buffer_;
  View<T, Rank> view_;
};

}  // namespace kiln
