// A matrix in the registers of a subgroup or a group, whose products run on the device's matrix units.
#pragma once

#include <cstdint>
#include <type_traits>

// IWYU pragma: begin_exports
#include "kiln/group/tile/local_tile.hpp"
#include "kiln/group/tile/pipeline.hpp"
#include "kiln/group/tile/product.hpp"
#include "kiln/group/tile/window.hpp"
// IWYU pragma: end_exports
#include "kiln/group/tile/share.hpp"
#include "kiln/kernel/print.hpp"

namespace kiln {

template <class T, int M, int N, int items = 0, int across = 1>
class Tile;

namespace detail {

template <class X>
inline constexpr bool is_tile = false;
template <class T, int M, int N, int items, int across>
inline constexpr bool is_tile<Tile<T, M, N, items, across>> = true;

/// `f(values...)`, or `f(values..., row, column)` if it takes those too.
template <class F, class... T>
decltype(auto) call_at(const F& f, TilePlace place, const T&... values) {
  if constexpr (std::is_invocable_v<const F&, const T&...>) {
    return f(values...);
  } else if constexpr (std::is_invocable_v<const F&, const T&..., int, int>) {
    return f(values..., static_cast<int>(place.row), static_cast<int>(place.column));
  } else {
    static_assert(
        sizeof(F) == 0,
        "kiln: a function of tiles takes an element of each, and may then take the row and the column");
    return 0;
  }
}

struct Unchanged {
  template <class T>
  T operator()(const T& value) const {
    return value;
  }
};

}  // namespace detail

/// An `M` by `N` matrix whose elements are dealt out to the lanes of a subgroup or, if `items` is given, to a
/// group of so many. All of them make the same calls, with the same arguments. No call passes a barrier
/// unless it says so.
///
/// A group's subgroups lie above each other, `across` of them side by side. Parts that are nearly square need
/// the fewest loads, but only whole rows can be reduced, or be a left factor.
template <class T, int M, int N, int items, int across>
class Tile {
  static_assert(PlainData<T>, "kiln: a Tile holds plain data: trivially destructible and not polymorphic");
  static_assert(M > 0 && N > 0, "kiln: the extents of a Tile are positive");
  static_assert(items == 0 || (detail::is_power_of_two(items) && items <= detail::max_group_items),
                "kiln: the group that holds a Tile has a power of two of items, up to 1024");
  static_assert(
      across == 1 ||
          (items > 0 && detail::is_power_of_two(across) && detail::is_power_of_two(N) && N / across >= 16),
      "kiln: only a group's subgroups lie side by side, each with a power of two of columns, at least 16");

  static constexpr detail::TileShape shape{M, N, items, across};
  using Share = detail::TileShare<shape>;

 public:
  /// The type of the elements.
  using value_type = T;
  /// The extents.
  static constexpr int rows = M, columns = N;
  /// A tile of the same holder and rows, with other elements or columns.
  template <class U, int other_columns = N>
  using Like = Tile<U, M, other_columns, items, across>;
  /// One value for each row, as `reduce_rows` gives. Element-wise functions repeat it along the rows.
  using Column = Like<T, 1>;

  /// A subgroup's tile, with `value` in every element. The subgroup must be whole.
  explicit Tile(const Subgroup& subgroup, const T& value = detail::zero<T>())
      : Tile(Holder{static_cast<unsigned>(subgroup.lane())}, value) {
    static_assert(items == 0,
                  "kiln: a Tile with a number of items is held by a group: make it from the item");
    require(subgroup.size() == subgroup.width(),
            "Tile: the size of the group must be a multiple of the width of a subgroup");
  }

  /// The same for a group, which must have exactly `items`.
  template <int Rank>
  explicit Tile(const Item<Rank>& item, const T& value = detail::zero<T>())
      : Tile(Holder{static_cast<unsigned>(item.local_linear())}, value) {
    static_assert(
        items != 0,
        "kiln: make this Tile from item.subgroup(), or give it the size of its group: Tile<T, M, N, items>");
    require(item.group_size() == items,
            "Tile: the group does not have the number of items that the tile's type names");
  }

  // There is room for as many slots as any device needs, so a copy takes only those in use.
  Tile(const Tile& other) : index_(other.index_) { *this = other; }
  Tile& operator=(
      const Tile& other) {  // NOLINT(bugprone-unhandled-self-assignment): slots are copied singly.
    each_own_slot([&](unsigned n) { slots_.values[n] = other.slots_.values[n]; });
    return *this;
  }
  ~Tile() = default;

  /// Reads and converts a `Window` or a `LocalTile` of the same shape. Elements outside a matrix become
  /// `fill`.
  template <class Source>
  void load(const Source& source, const T& fill = detail::zero<T>()) {
    if constexpr (detail::is_window<Source> || detail::InLocalTile<Source>) {
      static_assert(Source::rows == M && Source::columns == N,
                    "kiln: a Tile is loaded from a window or a LocalTile of its own shape");
      read(source, fill);
    } else {
      load(source, 0, 0, fill);
    }
  }
  /// The same for `window<M, N>(matrix, row, column)`.
  template <class Matrix>
  void load(const Matrix& matrix, Index row, Index column, const T& fill = detail::zero<T>()) {
    read(kiln::window<M, N>(matrix, row, column), fill);
  }

  /// Converts and writes the elements to a `Window` or a `LocalTile` of the same shape. With `f`, it writes
  /// `f(x)` or `f(x, row, column)`, which is called once for each element that is written, and for no other.
  template <class Destination, class F = detail::Unchanged>
  void store(const Destination& destination, const F& f = {}) const {
    if constexpr (detail::is_window<Destination> || detail::InLocalTile<Destination>) {
      static_assert(Destination::rows == M && Destination::columns == N,
                    "kiln: a Tile is stored to a window or a LocalTile of its own shape");
      write(destination, f);
    } else {
      store(destination, 0, 0, f);
    }
  }
  /// The same for `window<M, N>(matrix, row, column)`.
  template <class Matrix, class F = detail::Unchanged>
  void store(const Matrix& matrix, Index row, Index column, const F& f = {}) const {
    write(kiln::window<M, N>(matrix, row, column), f);
  }

  /// Adds the product of two matrices of one type. Each is a `LocalTile`, a `Window`, a `Local` or a `Tile`.
  template <Precision precision = Precision::full, class Left, class Right>
  void multiply_add(const Left& left, const Right& right) {
    if constexpr (check_factors<Left, Right, precision>()) {
      if constexpr (std::is_same_v<Left, Tile> || std::is_same_v<Right, Tile>) {
        // A factor may be this very tile.
        Tile sums = *this;
        sums.template product<Left, Right, precision>().add(as_factor(left), as_factor(right));
        *this = sums;
      } else {
        product<Left, Right, precision>().add(as_factor(left), as_factor(right));
      }
    }
  }

  /// Adds `steps` products, as a `pipeline` would in which `fetch(step, left[stage], right[stage])` fills the
  /// factors. But where the matrix units can, they start on each product before they have ended the last.
  template <Precision precision = Precision::full, int Rank, class Left, class Right, class Fetch>
  void multiply_add(const Item<Rank>& item, const Left& left, const Right& right, Index steps,
                    const Fetch& fetch) {
    constexpr int stages = Left::stage_count;
    using A = decltype(left[0]);
    using B = decltype(right[0]);
    static_assert(Right::stage_count == stages,
                  "kiln: both factors of a pipelined product have the same number of stages");
    if constexpr (check_factors<A, B, precision>()) {
      const auto sums = product<A, B, precision>();
      const bool lingers = stages > 2 && sums.is_joint();
      detail::run_pipeline<stages>(
          item, steps, lingers, [&](Index step, int stage) { fetch(step, left[stage], right[stage]); },
          [&](Index, int stage, auto lingering) {
            if constexpr (lingering) {
              sums.start_jointly(left[stage], right[stage]);
            } else {
              sums.template add<(stages <= 2)>(left[stage], right[stage]);
            }
          },
          [&] { sums.await(1); });
      if (lingers) sums.await(0);
      item.barrier();
    }
  }

  /// The tile of `f(x, y...)`, or of `f(x, y..., row, column)`, for each element `x` and those of `others` in
  /// the same place. All have one holder and one shape, but any may be a `Column`.
  template <class F, class... Others>
  auto map(const F& f, const Others&... others) const {
    static_assert((detail::is_tile<Others> && ...),
                  "kiln: map takes tiles; a function captures what else it needs");
    constexpr int widest = [] {
      int most = N;
      ((most = Others::columns > most ? Others::columns : most), ...);
      return most;
    }();
    static_assert(
        (N == 1 || N == widest) && ((std::is_same_v<Others, Like<typename Others::value_type, widest>> ||
                                     std::is_same_v<Others, Like<typename Others::value_type, 1>>) &&
                                    ...),
        "kiln: tiles that are combined have one holder and one shape, but any may have one column");
    using U =
        std::remove_cvref_t<decltype(detail::call_at(f, {}, slots_.values[0], others.slots_.values[0]...))>;
    using Result = Like<U, widest>;
    Result result(typename Result::Holder{index_}, detail::zero<U>());
    const typename Result::Share share(index_);
    share.each_element([&](unsigned i, unsigned j, detail::TilePlace place) {
      const auto element = [&]<class X>(const X& tile) -> const auto& {
        return tile.slots_.values[X::columns == 1 ? i : share.slot(i, j)];
      };
      result.slots_.values[share.slot(i, j)] = detail::call_at(f, place, element(*this), element(others)...);
    });
    return result;
  }

  /// `map` in place, converting the results.
  template <class F, class... Others>
  void apply(const F& f, const Others&... others) {
    static_assert(((std::is_same_v<Others, Like<typename Others::value_type>> ||
                    std::is_same_v<Others, Like<typename Others::value_type, 1>>) &&
                   ...),
                  "kiln: tiles that are applied to another have its holder, and its shape or one column");
    const Share share(index_);
    share.each_element([&](unsigned i, unsigned j, detail::TilePlace place) {
      T& own = slots_.values[share.slot(i, j)];
      own = static_cast<T>(detail::call_at(
          f, place, own, others.slots_.values[Others::columns == 1 ? i : share.slot(i, j)]...));
    });
  }

  /// Calls `f(x)` or `f(x, row, column)` once for each element, in the item that holds it.
  template <class F>
  void for_each(const F& f) const {
    const Share share(index_);
    if (!share.is_first_copy) return;
    share.each_element([&](unsigned i, unsigned j, detail::TilePlace place) {
      detail::call_at(f, place, slots_.values[share.slot(i, j)]);
    });
  }

  /// The elements converted, as by `static_cast`.
  template <class U>
  Like<U> as() const {
    return map([](const T& value) { return static_cast<U>(value); });
  }

  /// The elements of each row combined by `op`, which is associative and commutative.
  template <class Op = detail::Plus>
  auto reduce_rows(const Op& op = {}) const {
    static_assert(across == 1,
                  "kiln: reduce_rows needs whole rows in each subgroup, so the tile's `across` must be 1");
    using U = detail::Collected<T, Op>;
    using Result = Like<U, 1>;
    Result result(typename Result::Holder{index_}, detail::zero<U>());
    const Share share(index_);
    if (share.is_idle()) return result;
    detail::each_slot(share.rows, [&](unsigned i) { result.slots_.values[i] = reduce_row<U>(share, i, op); });
    return result;
  }

  /// Adds a number, or a tile element by element.
  Tile& operator+=(const auto& other) { return update(other, detail::Plus{}); }
  /// Subtracts one.
  Tile& operator-=(const auto& other) {
    return update(other, [](const auto& a, const auto& b) { return a - b; });
  }
  /// Multiplies by one. This is no product of matrices.
  Tile& operator*=(const auto& other) { return update(other, detail::Multiplies{}); }
  /// Divides by one.
  Tile& operator/=(const auto& other) {
    return update(other, [](const auto& a, const auto& b) { return a / b; });
  }
  /// Each element negated.
  auto operator-() const {
    return map([](const T& value) { return -value; });
  }

  /// For Kiln's own use.
  // A number does not widen a tile of floating-point elements.
  template <class Number>
  static auto as_operand(const Number& number) {
    return static_cast<std::conditional_t<detail::Floating<T> && std::is_arithmetic_v<Number>, T, Number>>(
        number);
  }

 private:
  template <class, int, int, int, int>
  friend class Tile;

  struct Holder {
    unsigned index;
  };

  Tile(Holder holder, const T& value) : index_(holder.index) {
    each_own_slot([&](unsigned n) { slots_.values[n] = value; });
  }

  template <class F>
  void each_own_slot(const F& f) const {
    const Share share(index_);
    if (share.lanes > 1 || !share.is_idle()) detail::each_slot(share.rows * share.columns, f);
  }

  template <class Other, class Op>
  Tile& update(const Other& other, const Op& op) {
    if constexpr (detail::is_tile<Other>) {
      apply(op, other);
    } else {
      apply([&](const T& value) { return op(value, as_operand(other)); });
    }
    return *this;
  }

  /// Sixteen totals, and then halves of them, which are vector operations.
  template <class U, class Op>
  static U reduce_whole_row(const T* row, const Op& op) {
    detail::Slots<U, 16> totals;
    const auto add = [&](unsigned count, const auto* values) {
      detail::each_slot(
          count, [&](unsigned j) { totals.values[j] = detail::combine<U>(op, totals.values[j], values[j]); });
    };
    detail::each_slot(16, [&](unsigned j) { totals.values[j] = row[j]; });
    detail::each_slot(N / 16 - 1, [&](unsigned n) { add(16, row + 16 * (n + 1)); });
    add(N % 16, row + N / 16 * 16);
    unroll<4>([&](int level) { add(8U >> level, totals.values + (8 >> level)); });
    return totals.values[0];
  }

  template <class U, class Op>
  U reduce_row(const Share& share, unsigned i, const Op& op) const {
    if constexpr (N >= 16) {
      if (detail::kiln_subgroup_width() == 1)
        return reduce_whole_row<U>(slots_.values + share.slot(i, 0), op);
    }
    U total = slots_.values[share.slot(i, 0)];
    if constexpr (N > 1) {
      detail::each_slot(share.columns - 1, [&](unsigned j) {
        if (share.pads_columns() && share.own.column + share.column_offset(j + 1) >= N) return;
        total = detail::combine<U>(op, total, slots_.values[share.slot(i, j + 1)]);
      });
      const auto is_empty = [&](unsigned lane_column) {
        return N < share.block_columns() && lane_column * share.run >= N;
      };
      detail::each_slot(__builtin_ctz(share.lane_columns), [&](unsigned level) {
        const unsigned distance = 1U << level, own = share.lane_column & ~(distance - 1);
        const U other = share.from_lane(total, share.lane ^ share.column_field.lane_bits(distance));
        total = is_empty(own)              ? other
                : is_empty(own ^ distance) ? total
                                           : detail::combine<U>(op, total, other);
      });
    }
    return total;
  }

  /// Whether every run of a window can be moved at once.
  template <class U>
  static bool is_dense(const Share& share, const Window<U, M, N>& window) {
    return N > 1 && !share.pads_columns() && window.is_whole() &&
           window.has_aligned_rows(detail::least_of(share.run, detail::chunk_elements<U>));
  }

  template <class U, class F>
  static void each_dense_run(const Share& share, const Window<U, M, N>& window, const F& f) {
    U* const own = window.data + ((window.down.start + share.own.row) * window.down.stride +
                                  window.across.start + share.own.column);
    share.each_run([&](unsigned slot, detail::TilePlace fixed) {
      if (share.pads_rows() && share.own.row + fixed.row >= M) return;
      f(slot, fixed,
        [&](unsigned j) { return own + Index{fixed.row} * window.down.stride + (fixed.column + j); });
    });
  }

  template <class U>
  void read(const Window<U, M, N>& source, const T& fill) {
    const Share share(index_);
    if (share.is_idle()) return;
    if (is_dense(share, source)) {
      return each_dense_run(share, source, [&](unsigned slot, detail::TilePlace, const auto& address) {
        detail::read_run<std::remove_cv_t<U>>(share.run, address, [&](unsigned j, const U& value) {
          slots_.values[slot + j] = static_cast<T>(value);
        });
      });
    }
    share.each_place([&](unsigned slot, detail::TilePlace fixed) {
      T value = fill;
      source.visit(share.own, fixed, [&](const U& element) { value = static_cast<T>(element); });
      slots_.values[slot] = value;
    });
  }

  template <class U, Major major, class Storage>
  void read(const LocalTileView<U, M, N, major, Storage>& source, const T& /*fill*/) {
    const Share share(index_);
    if (share.is_idle()) return;
    share.each_run([&](unsigned slot, detail::TilePlace fixed) {
      source.read(
          share.own, fixed, {1, share.run}, share.is_padded(),
          [&](unsigned, unsigned j, const U& value) { slots_.values[slot + j] = static_cast<T>(value); });
    });
  }

  template <class F>
  auto stored(const F& f, const Share& share, unsigned slot, detail::TilePlace fixed, unsigned j) const {
    return detail::call_at(f, {share.own.row + fixed.row, share.own.column + fixed.column + j},
                           slots_.values[slot + j]);
  }

  /// A run of one word fills too little of a line of memory. So four lanes trade their runs of four blocks,
  /// and each writes one block's row.
  template <class U>
  static bool writes_in_fours(const Share& share) {
    return N > 1 && sizeof(U) == 2 && share.run == 2 && share.lane_columns == 4 && !share.is_padded() &&
           share.column_blocks % 4 == 0;
  }

  template <class U, class F>
  void write_in_fours(const Share& share, const Window<U, M, N>& destination, const F& f) const {
    if constexpr (sizeof(U) == 2) {
      const Index left =
          destination.across.start + share.corner.column + share.lane_column * share.block_columns();
      U* const own =
          destination.data + ((destination.down.start + share.own.row) * destination.down.stride + left);
      detail::each_slot(share.rows, [&](unsigned i) {
        detail::each_slot(share.column_blocks / 4, [&](unsigned four) {
          alignas(16) std::uint32_t words[4];
          detail::each_slot(4, [&](unsigned n) {
            const unsigned j = (4 * four + n) * 2;
            const auto bits = [&](unsigned e) -> std::uint32_t {
              return detail::bits_of(static_cast<U>(
                  stored(f, share, share.slot(i, j), {share.row_offset(i), share.column_offset(j)}, e)));
            };
            words[n] = bits(0) | bits(1) << 16;
          });
          share.transpose_in_row(words);
          detail::copy_aligned<16>(
              own + share.row_offset(i) * destination.down.stride + 4 * four * share.block_columns(), words);
        });
      });
    }
  }

  template <class U, class F>
  void write(const Window<U, M, N>& destination, const F& f) const {
    static_assert(!std::is_const_v<U>, "kiln: a Tile cannot be stored to a view of const elements");
    if constexpr (!std::is_const_v<U>) {
      const Share share(index_);
      if (share.is_idle() || !share.is_first_copy) return;
      if (writes_in_fours<U>(share)) {
        if (destination.is_whole() && destination.has_aligned_rows(4 * share.run))
          return write_in_fours(share, destination, f);
      } else if (is_dense(share, destination)) {
        return each_dense_run(
            share, destination, [&](unsigned slot, detail::TilePlace fixed, const auto& address) {
              detail::write_run<U>(share.run, address,
                                   [&](unsigned j) { return stored(f, share, slot, fixed, j); });
            });
      }
      share.each_place([&](unsigned slot, detail::TilePlace fixed) {
        destination.visit(share.own, fixed,
                          [&](U& element) { element = static_cast<U>(stored(f, share, slot, fixed, 0)); });
      });
    }
  }

  template <class U, Major major, class Storage, class F>
  void write(const LocalTileView<U, M, N, major, Storage>& destination, const F& f) const {
    const Share share(index_);
    if (share.is_idle()) return;
    const unsigned together = major == Major::row ? share.run : 1;
    share.each_run([&](unsigned slot, detail::TilePlace fixed) {
      if (share.is_padded() && (share.own.row + fixed.row >= M || share.own.column + fixed.column >= N))
        return;
      detail::each_slot(share.run / together, [&](unsigned n) {
        detail::write_run<U>(
            together,
            [&](unsigned j) { return destination.address(share.own, {fixed.row, fixed.column + n + j}); },
            [&](unsigned j) { return stored(f, share, slot, fixed, n + j); });
      });
    });
  }

  template <class U, int m, int n, int other_items, int other_across>
  static auto as_factor(const Tile<U, m, n, other_items, other_across>& tile) {
    using Other = Tile<U, m, n, other_items, other_across>;
    return detail::HeldFactor<U, Other::shape>{tile.slots_.values, typename Other::Share(tile.index_)};
  }
  template <class U, int m, int n, Major major, class Storage>
  static LocalTileView<U, m, n, major, Storage> as_factor(
      const LocalTileView<U, m, n, major, Storage>& local) {
    return local;
  }
  template <class U, int m, int n>
  static Window<U, m, n> as_factor(const Window<U, m, n>& window) {
    return window;
  }
  template <class U, Index m, Index n>
  static Window<U, m, n> as_factor(const Local<U, m, n>& local) {
    return kiln::window<m, n>(local);
  }

  template <class X>
  using Factor = decltype(Tile::as_factor(std::declval<const X&>()));

  template <class Left, class Right, Precision precision>
  auto product() {
    return detail::TileProduct<T, shape, Factor<Left>, Factor<Right>, precision>(slots_.values, index_);
  }

  template <class Left, class Right, Precision precision>
  static constexpr bool check_factors() {
    constexpr bool are_matrices = requires {
      typename Factor<Left>;
      typename Factor<Right>;
    };
    static_assert(are_matrices,
                  "kiln: a factor is a LocalTile, a Tile, a Local, or kiln::window<M, N>(view, row, column)");
    if constexpr (are_matrices) {
      using A = Factor<Left>;
      using B = Factor<Right>;
      using U = typename A::value_type;
      constexpr bool fit = A::rows == M && B::columns == N && A::columns == B::rows;
      constexpr bool are_alike = std::is_same_v<U, typename B::value_type>;
      constexpr bool is_wide =
          sizeof(T) >= 4 && sizeof(T) >= sizeof(U) && (!std::is_integral_v<T> || std::is_integral_v<U>);
      constexpr bool is_column = N == 1 || (detail::is_tile<Left> && A::columns == 1);
      constexpr bool holds_left =
          !detail::is_tile<Left> || (across == 1 && std::is_same_v<Left, Like<U, A::columns>>);
      constexpr bool holds_right =
          !detail::is_tile<Right> || (items == 0 && std::is_same_v<Right, Tile<U, B::rows, N>>);
      static_assert(fit, "kiln: an M x N Tile takes the product of an M x K and a K x N matrix");
      static_assert(are_alike,
                    "kiln: both factors have one type. Convert one, with as<T>() or while loading it");
      static_assert(is_wide,
                    "kiln: the Tile that takes a product has at least 32 bits and holds its factors: float "
                    "for half and bfloat16, std::int32_t for 8-bit integers");
      static_assert(!is_column, "kiln: a Tile with one column takes no part in a product. Give it two");
      static_assert(!fit || holds_left,
                    "kiln: a Tile that is the left factor has the holder of the result, and whole rows in "
                    "each subgroup");
      static_assert(!fit || !are_alike || holds_right,
                    "kiln: only a subgroup's Tile can be a right factor. Store it to a LocalTile");
      static_assert(precision == Precision::full || std::is_same_v<U, float>,
                    "kiln: Precision::tf32 is for factors of float");
      return fit && are_alike && is_wide && !is_column && holds_left && holds_right;
    }
    return false;
  }

  detail::Slots<T, detail::most_slots(shape)> slots_;
  /// The item's place among those that hold the tile.
  unsigned index_;
};

namespace detail {

template <class X>
concept TileOrNumber = is_tile<X> || std::is_arithmetic_v<X> || is_float16<X>;

template <class A, class B>
concept TileOperands = (is_tile<A> || is_tile<B>) && TileOrNumber<A> && TileOrNumber<B>;

template <class A, class B, class Op>
auto combine_tiles(const A& a, const B& b, const Op& op) {
  if constexpr (!is_tile<A>) {
    return b.map([&](const typename B::value_type& value) { return op(B::as_operand(a), value); });
  } else if constexpr (!is_tile<B>) {
    return a.map([&](const typename A::value_type& value) { return op(value, A::as_operand(b)); });
  } else {
    return a.map(op, b);
  }
}

}  // namespace detail

/// Element-wise arithmetic of tiles, or of a tile and a number. `*` is no product of matrices.
template <class A, class B>
  requires detail::TileOperands<A, B>
auto operator+(const A& a, const B& b) {
  return detail::combine_tiles(a, b, detail::Plus{});
}
template <class A, class B>
  requires detail::TileOperands<A, B>
auto operator-(const A& a, const B& b) {
  return detail::combine_tiles(a, b, [](const auto& x, const auto& y) { return x - y; });
}
template <class A, class B>
  requires detail::TileOperands<A, B>
auto operator*(const A& a, const B& b) {
  return detail::combine_tiles(a, b, detail::Multiplies{});
}
template <class A, class B>
  requires detail::TileOperands<A, B>
auto operator/(const A& a, const B& b) {
  return detail::combine_tiles(a, b, [](const auto& x, const auto& y) { return x / y; });
}

}  // namespace kiln
