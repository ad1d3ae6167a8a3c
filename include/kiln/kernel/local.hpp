// Memory that the items of one group share, with a size known at compile time.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/abi/primitives.hpp"
#include "kiln/kernel/item.hpp"
#include "kiln/kernel/plain_data.hpp"
#include "kiln/kernel/view.hpp"

namespace kiln {
namespace detail {

/// The caller's file and line. `std::source_location` would cost every kernel a constant record.
struct Site {
  static constexpr Site here(const char* file = __builtin_FILE(), std::uint32_t line = __builtin_LINE()) {
    return {file, line};
  }

  const char* file;
  std::uint32_t line;
};

/// The start of the local memory that was sized at launch, for one of Kiln's own kernels.
template <class T>
T* dynamic_local(const Item<1>& /*item*/) {
  return static_cast<T*>(kiln_dynamic_local());
}

/// Copies `source` into the corner of `destination`, with each item of the group taking a share.
template <class Destination, class Source>
void copy_as_group(LocalId id, const Destination& destination, const Source& source) {
  constexpr int rank = Source::rank;
  // What fits in local memory fits in 32 bits, where division is cheap.
  const auto count = static_cast<std::uint32_t>(source.size());
  for (std::uint32_t linear = id.index; linear < count; linear += id.count) {
    Position<rank> position;
    std::uint32_t rest = linear;
    unroll<rank>([&](int back) {
      const int axis = rank - 1 - back;
      const auto extent = static_cast<std::uint32_t>(source.extent(axis));
      position[axis] = axis == 0 ? rest : rest % extent;
      rest /= extent;
    });
    destination(position) = source(position);
  }
}

}  // namespace detail

/// An uninitialised row-major array that a group shares. Each declaration has storage of its own, until the
/// end of its scope. With no extents it holds one value. Copies refer to the same storage.
template <class T, Index... extents>
class Local {
  static_assert(PlainData<T>,
                "kiln: local memory holds plain data: trivially destructible and not polymorphic");
  static_assert(((extents > 0) && ...), "kiln: the extents of a Local are positive");

 public:
  /// The type of the elements.
  using element_type = T;
  /// The same, as a `View` has both names.
  using value_type = T;
  static constexpr int rank = sizeof...(extents);

  /// Declares the array, for the group of the given item.
  template <int Rank>
  explicit Local(const Item<Rank>& /*item*/, detail::Site site = detail::Site::here())
      : data_(static_cast<T*>(detail::kiln_local_acquire(bytes, alignof(T), key(site)))), owner_(true) {}
  Local(const Local& other) : data_(other.data_), owner_(false) {}
  Local& operator=(const Local&) = delete;
  ~Local() {
    if (owner_) detail::kiln_local_release(data_);
  }

  /// The extents.
  static constexpr Shape<rank> shape() { return Shape<rank>(std::array<Index, rank>{extents...}); }
  /// The extent of one axis.
  static constexpr Index extent(int axis) { return shape()[axis]; }
  /// The number of elements.
  static constexpr Index size() { return (Index{1} * ... * extents); }
  /// The first element.
  T* data() const { return data_; }

  /// One element. The indices are checked as those of a `View` are.
  template <class Mode = detail::Mode, std::convertible_to<Index>... I>
  T& operator()(I... indices) const {
    static_assert(sizeof...(I) == rank, "kiln: give a Local one index for each of its axes");
    static_assert((!std::is_floating_point_v<I> && ...), "kiln: an index is an integer");
    (check_index(Mode{}, static_cast<Index>(indices), extents), ...);
    Index offset = 0;
    ((offset = offset * extents + static_cast<Index>(indices)), ...);
    return data_[offset];
  }
  template <class Mode = detail::Mode>
  T& operator()(const Position<rank>& position) const {
    return view().template operator()<Mode>(position);
  }
  /// One element of an array with one axis.
  template <class Mode = detail::Mode>
    requires(rank == 1)
  T& operator[](Index index) const {
    return operator()<Mode>(index);
  }

  /// A view of all the elements.
  View<T, rank> view() const {
    constexpr Shape<rank> strides = detail::row_major_strides(shape());
    return {data_, shape(), strides};
  }
  /// Converts to `view()`.
  operator View<T, rank>() const { return view(); }
  /// Converts to a view that cannot write.
  operator View<const T, rank>() const { return view(); }

 private:
  static constexpr std::size_t bytes = (sizeof(T) * ... * static_cast<std::size_t>(extents));

  // One line of a template declares arrays of many types.
  static std::uint64_t key(detail::Site site) {
    constexpr std::uint64_t mix = 0x9e3779b9'7f4a7c15;
    return ((reinterpret_cast<std::uintptr_t>(site.file) * mix + site.line) * mix + bytes) * mix + alignof(T);
  }

  T* data_;
  bool owner_;
};

/// The group copies `source` into the corner of `local`, a `Local` or a view of local memory, and passes a
/// barrier. Returns a view of the copy. To refill storage that items still read, pass a barrier first.
template <int ItemRank, class Storage, class T, int Rank, detail::Promise promise>
View<typename Storage::element_type, Rank> stage(const Item<ItemRank>& item, const Storage& local,
                                                 const View<T, Rank, promise>& source) {
  static_assert(Storage::rank == Rank, "kiln: stage copies between arrays of one rank");
  const View<typename Storage::element_type, Rank> room = local;
  unroll<Rank>([&](int axis) {
    if (source.extent(axis) > room.extent(axis)) {
      detail::kiln_fail("stage: the source is larger than the local array", nullptr, 0);
    }
  });
  detail::copy_as_group(local_id_of(item), room, source);
  item.barrier();
  return {room.data(), source.shape(), room.strides()};
}

}  // namespace kiln
