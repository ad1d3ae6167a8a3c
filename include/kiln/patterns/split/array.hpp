// An array whose cells lie in the parts of a split, and the exchange of its ghost cells.
#pragma once

#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "kiln/arrays/detail/rules.hpp"
#include "kiln/loops/accumulator.hpp"
#include "kiln/loops/parallel_for.hpp"
#include "kiln/patterns/split/split.hpp"

namespace kiln {

/// How a loop's body sees a `SplitArray`: the cells and ghost cells of one part, by their global indices.
template <class T, int Rank = 1>
class SplitView {
 public:
  /// The type of the cells, with any `const`.
  using element_type = T;
  /// The same without `const`.
  using value_type = std::remove_cv_t<T>;
  static constexpr int rank = Rank;

  /// `origin` is the global index of the first element of `stored`.
  SplitView(const View<T, Rank>& stored, const Position<Rank>& origin) : stored_(stored), origin_(origin) {}

  /// Converts to a view that cannot write.
  operator SplitView<const T, Rank>() const { return {stored_, origin_}; }

  /// One cell or ghost cell, by its global index.
  template <class Mode = detail::Mode>
  T& operator()(Position<Rank> position) const {
    unroll<Rank>([&](int axis) { position[axis] -= origin_[axis]; });
    return stored_.template operator()<Mode>(position);
  }

  template <class Mode = detail::Mode, std::integral... I>
  T& operator()(I... indices) const {
    static_assert(sizeof...(I) == Rank, "kiln: give a view one index for each of its axes");
    return operator()<Mode>(Position<Rank>(indices...));
  }

 private:
  View<T, Rank> stored_;
  Position<Rank> origin_;
};

/// A shared handle, as an `Array` is. In a loop over its split, it arrives as a `SplitView<T, Rank>`.
template <class T, int Rank = 1>
class SplitArray {
 public:
  /// The type of the cells.
  using value_type = T;
  static constexpr int rank = Rank;

  /// Cells and ghost cells whose bytes are all zero.
  explicit SplitArray(const Split<Rank>& split)
      : split_(split), storage_(detail::make_split_storage(split.state(), detail::element_type_of<T>())) {}

  /// The split that it was made on.
  const Split<Rank>& split() const { return split_; }
  /// The shape of all parts together, without ghost cells.
  Shape<Rank> shape() const { return split_.shape(); }

  /// The cells of one of this process's parts, indexed from 0. It shares them.
  Array<T, Rank> local(int part = 0) const {
    const detail::HeldPart& held = detail::held_part(*split_.state(), part);
    const Array<T, Rank> stored = local_with_ghosts(part);
    Index offset = 0;
    for (int axis = 0; axis < Rank; ++axis) {
      offset += (held.cells.begin[axis] - held.stored.begin[axis]) * stored.stride(axis);
    }
    return {stored.buffer(),
            {static_cast<T*>(stored.buffer().data()) + offset, detail::extents_of<Rank>(held.cells),
             stored.strides()}};
  }

  /// The same with its ghost cells, as a dense array. A part with no cells has none.
  Array<T, Rank> local_with_ghosts(int part = 0) const {
    const Shape<Rank> extents = detail::extents_of<Rank>(detail::held_part(*split_.state(), part).stored);
    const detail::Buffer& buffer = detail::buffer_of(*storage_, part);
    return {buffer, {static_cast<T*>(buffer.data()), extents}};
  }

  /// Sets every cell and ghost cell.
  template <class Mode = detail::Mode>
  void fill(const T& value) const {
    for (int part = 0; part < split_.local_count(); ++part)
      local_with_ghosts(part).template fill<Mode>(value);
  }

  /// Waits, and gives the process `root` all cells in row-major order. The others get none.
  [[nodiscard]] std::vector<T> gather(int root = 0) const {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;  // vector<bool> holds bits
    const Index count = detail::is_process(*split_.state(), root) ? shape().count() : 0;
    std::vector<Stored> all(static_cast<std::size_t>(count), detail::zero<Stored>());
    detail::gather_cells(*storage_, all.data(), root);
    if constexpr (std::is_same_v<T, bool>) {
      return {all.begin(), all.end()};
    } else {
      return all;
    }
  }

  /// Sets all cells from the row-major values of the process `root`. Ghost cells stay as they are.
  void scatter(std::span<const T> all, int root = 0) const {
    detail::scatter_cells(*storage_, all.data(), all.size(), root);
  }

  /// For Kiln's own use.
  SplitArray(const Split<Rank>& split, std::shared_ptr<detail::SplitStorage> storage)
      : split_(split), storage_(std::move(storage)) {}
  const std::shared_ptr<detail::SplitStorage>& storage() const { return storage_; }

 private:
  friend SplitView<T, Rank> kiln_adapt(const SplitArray& array, Adapter& adapt) {
    const detail::SplitState& split = *array.split_.state();
    const int part = detail::PartScope::part_of(detail::Submission::of(adapt).operation(), split);
    return {array.local_with_ghosts(part).view(),
            detail::leading<Rank>(detail::held_part(split, part).stored.begin)};
  }

  Split<Rank> split_;
  std::shared_ptr<detail::SplitStorage> storage_;
};

namespace detail {

template <class T, int Rank>
struct Exchanged {
  SplitArray<T, Rank> array;
};

inline namespace KILN_DETAIL_MODE {

template <class T>
void pack_cells(const Array<Index>& offsets, void* cells, void* packed, bool unpack) {
  const auto move = [cells = static_cast<T*>(cells), packed = static_cast<T*>(packed),
                     offsets = offsets.data(), unpack](Index k) {
    if (unpack) {
      cells[offsets[k]] = packed[k];
    } else {
      packed[k] = cells[offsets[k]];
    }
  };
  kiln::parallel_for(offsets.device().default_queue(), offsets.size(), move);
}

template <class T, int Rank>
void start_exchange(GhostExchange& exchange, const SplitArray<T, Rank>& array) {
  if (!by_rule<Operation::exchange>(array)) exchange.start(array.storage(), &pack_cells<T>);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

/// An argument of a loop whose ghost cells are exchanged first. A `parallel_for` runs the cells that need no
/// message meanwhile.
template <class T, int Rank>
detail::Exchanged<T, Rank> exchanged(const SplitArray<T, Rank>& array) {
  return {array};
}

inline namespace KILN_DETAIL_MODE {

/// Copies into each ghost cell the cell that it stands for, ahead of any work that is queued later.
template <class... T, int... Rank>
void exchange_ghosts(const SplitArray<T, Rank>&... arrays) {
  detail::GhostExchange exchange;
  (detail::start_exchange(exchange, arrays), ...);
  exchange.finish();
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
