// A matrix in local memory, laid out so that matrix units read it at full speed.
//
// Its *lines*, which are its rows or its columns, are cut into panels of at most 128 bytes. Within a panel
// the chunks of 16 bytes of each line are permuted, so that the same chunk of eight lines lies in eight
// banks.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kiln/group/team.hpp"
#include "kiln/group/tile/pipeline.hpp"
#include "kiln/group/tile/window.hpp"
#include "kiln/kernel/local.hpp"

namespace kiln {

/// Whether the rows of a `LocalTile` are dense, or its columns. Fetching is fastest if the source's are too.
enum class Major : std::uint8_t { row, column };

namespace detail {

/// The storage of one stage: `lines` of `length` elements.
template <class T, unsigned lines, unsigned length>
struct Panels {
  static constexpr unsigned length_bytes = length * sizeof(T);
  static constexpr unsigned line_bytes = least_of(length_bytes & -length_bytes, 128);
  static constexpr unsigned panel_bytes = lines * line_bytes;
  static constexpr unsigned pitch = length;

  /// With no subgroups there are no banks to mind, and loops want plain rows.
  static bool is_plain() { return kiln_subgroup_width() == 1; }

  /// `row` is the line, and `column` the place in it.
  static unsigned offset_of(TilePlace place) {
    const unsigned line = place.row, byte = place.column * sizeof(T);
    if (is_plain()) return line * length_bytes + byte;
    // Four lanes read two chunks of 8-byte values, so four lines must differ in their pairs of chunks.
    const unsigned twist = sizeof(T) == 8 && line_bytes == 128 ? (line & 3) << 1 | (line & 4) >> 2
                                                               : line * line_bytes / 128 % (line_bytes / 16);
    return byte / line_bytes * panel_bytes + line * line_bytes + (byte % line_bytes ^ twist << 4);
  }

  /// The permutation touches three bits of an offset. In all others, `fixed` is simply added.
  static T* address(T* stage, TilePlace own, TilePlace fixed) {
    const unsigned constant = offset_of(fixed), permuted = is_plain() ? 0 : constant & 0x70;
    auto* const base = reinterpret_cast<unsigned char*>(stage) + (offset_of(own) ^ permuted);
    return reinterpret_cast<T*>(base + (constant - permuted));
  }
};

}  // namespace detail

/// One stage of a `LocalTile`, or a part of one. It refers to the tile's storage, and owns nothing.
template <class T, int M, int N, Major major, class Storage>
class LocalTileView {
 public:
  /// The type of the elements.
  using value_type = T;
  /// The extents.
  static constexpr int rows = M, columns = N;

  /// One element. The indices are checked as those of a `View` are.
  template <class Mode = detail::Mode>
  T& operator()(Index row, Index column) const {
    check_index(Mode{}, row, M);
    check_index(Mode{}, column, N);
    return *address({static_cast<unsigned>(row), static_cast<unsigned>(column)}, {});
  }

  /// The same elements, with rows and columns exchanged.
  auto transposed() const {
    constexpr Major other = major == Major::row ? Major::column : Major::row;
    return LocalTileView<T, N, M, other, Storage>(data_, origin_.transposed());
  }

  /// The block (`i`, `j`) of those of `m` by `n` elements. Each extent is whole, or a power of two from 8 on.
  template <int m, int n, class Mode = detail::Mode>
  LocalTileView<T, m, n, major, Storage> part(Index i, Index j) const {
    constexpr auto divides = [](int part, int whole) {
      return part == whole || (part >= 8 && detail::is_power_of_two(part) && whole % part == 0);
    };
    static_assert(
        divides(m, M) && divides(n, N) && (major == Major::row ? n : m) * sizeof(T) >= 16,
        "kiln: each extent of a part is the LocalTile's, or a power of two that divides it: at least "
        "8, and 16 bytes along the dense axis");
    check_index(Mode{}, i, M / m);
    check_index(Mode{}, j, N / n);
    return {data_,
            {origin_.row + static_cast<unsigned>(i) * m, origin_.column + static_cast<unsigned>(j) * n}};
  }

  /// The team starts to copy a window of the same shape here, converting it. It has arrived after the next
  /// barrier, or in its step of a `pipeline`.
  template <class U, int m, int n>
  void fetch(const Team& team, const Window<U, m, n>& source) const {
    static_assert(m == M && n == N, "kiln: a LocalTile is fetched from a window of its own shape");
    if constexpr (major == Major::column) {
      transposed().fetch(team, source.transposed());
    } else if (Storage::is_plain()) {
      copy_rows(team, source);
    } else if constexpr (!std::is_same_v<std::remove_cv_t<U>, T>) {
      copy_elements(team, source);
    } else if (!source.has_aligned_rows(chunk)) {
      copy_words(team, source);
    } else if (source.is_whole()) {
      copy_chunks<true>(team, source);
    } else {
      copy_chunks<false>(team, source);
    }
  }
  /// The same for `window<M, N>(matrix, row, column)`.
  template <class Matrix>
  void fetch(const Team& team, const Matrix& matrix, Index row, Index column) const {
    fetch(team, kiln::window<M, N>(matrix, row, column));
  }

  /// `fetch`, and then the team's barrier. To refill storage that items still read, pass a barrier first.
  template <class... Source>
  void load(const Team& team, const Source&... source) const {
    fetch(team, source...);
    team.barrier();
  }

  /// The team sets each element to `f(row, column)`. This passes no barrier.
  template <class F>
  void fill(const Team& team, const F& f) const {
    for (unsigned n = team.index(); n < M * N; n += team.size()) {
      const detail::TilePlace place = nth_place(n, major == Major::row);
      *address(place, {}) = static_cast<T>(f(static_cast<int>(place.row), static_cast<int>(place.column)));
    }
  }

  /// For Kiln's own use.
  static constexpr bool has_dense_rows = major == Major::row;
  static constexpr std::uint32_t form =
      detail::staged_form(Storage::panel_bytes, Storage::line_bytes, !has_dense_rows);
  LocalTileView(T* data, detail::TilePlace origin) : data_(data), origin_(origin) {}
  T* address(detail::TilePlace own, detail::TilePlace fixed) const {
    own = {own.row + origin_.row, own.column + origin_.column};
    return has_dense_rows ? Storage::address(data_, own, fixed)
                          : Storage::address(data_, own.transposed(), fixed.transposed());
  }
  // As for a `Window`. The block's extents are powers of two up to 8, and divide its place.
  template <class Take>
  void read(detail::TilePlace own, detail::TilePlace fixed, detail::TilePlace size, bool is_padded,
            const Take& take) const {
    if constexpr (!has_dense_rows) {
      transposed().read(own.transposed(), fixed.transposed(), size.transposed(), is_padded,
                        [&](unsigned j, unsigned i, const T& value) { take(i, j, value); });
    } else {
      const bool is_inside = !is_padded || (own.row + fixed.row < M && own.column + fixed.column < N);
      detail::each_slot(size.row, [&](unsigned i) {
        if (!is_inside)
          return detail::each_slot(size.column, [&](unsigned j) { take(i, j, detail::zero<T>()); });
        detail::read_run<T>(
            size.column, [&](unsigned j) { return address(own, {fixed.row + i, fixed.column + j}); },
            [&](unsigned j, const T& value) { take(i, j, value); });
      });
    }
  }
  // Requires `Storage::is_plain()`.
  Window<T, M, N> unswizzled() const {
    return {address({}, {}),
            {0, M, has_dense_rows ? Storage::pitch : 1},
            {0, N, has_dense_rows ? 1 : Storage::pitch}};
  }

 protected:
  T* data_;

 private:
  static constexpr unsigned chunk = detail::chunk_elements<T>;
  static constexpr unsigned row_chunks = N / chunk;

  static detail::TilePlace nth_place(unsigned n, bool along_rows) {
    return along_rows ? detail::TilePlace{n / N, n % N} : detail::TilePlace{n % M, n / M};
  }

  /// A power of two of the items form a grid, and each copies the same chunk of every so many rows.
  template <bool is_whole, class U>
  void copy_chunks(const Team& team, const Window<U, M, N>& source) const {
    const unsigned index = team.index(), items = 1U << (31 - __builtin_clz(team.size()));
    if (items != static_cast<unsigned>(team.size()) && index >= items) return;
    const unsigned across = detail::least_of(row_chunks & -row_chunks, items), down = items / across;
    const detail::TilePlace own{index / across, index % across * chunk};
    const Index left = source.across.start + own.column;
    const Index first = (source.down.start + own.row) * source.down.stride + left;
    const detail::Stretch rows_inside(source.down, M, own.row);
    detail::each_slot(row_chunks / across, [&](unsigned pass) {
      // A chunk is aligned in its row of the matrix, so only the row's end can cut it.
      const unsigned column = pass * across * chunk;
      const auto inside =
          static_cast<unsigned>(source.across.holds(own.column + column)
                                    ? detail::lesser(source.across.extent - left - column, chunk)
                                    : 0);
      detail::each_slot(detail::steps_over(M, down), [&](unsigned n) {
        const unsigned row = n * down;
        if (M % down != 0 && own.row + row >= M) return;
        detail::start_copy<chunk, T>(address(own, {row, column}),
                                     source.data + (first + row * source.down.stride + column),
                                     is_whole                 ? chunk
                                     : rows_inside.holds(row) ? inside
                                                              : 0);
      });
    });
  }

  /// Whether neighbouring items should go along rows, so that they take neighbours in the source.
  template <class U>
  static bool goes_along_rows(const Window<U, M, N>& source) {
    return source.across.stride == 1 || source.down.stride != 1;
  }

  /// For rows that are not aligned to chunks. A word, or a larger element, can still travel by itself.
  template <class U>
  void copy_words(const Team& team, const Window<U, M, N>& source) const {
    constexpr unsigned count = detail::most_of(4 / sizeof(T), 1);
    if (count > 1 ? !source.has_aligned_rows(count) : !detail::can_travel<T>)
      return copy_elements(team, source);
    KILN_DETAIL_UNROLL(1)
    for (unsigned n = team.index() * count; n < M * N; n += team.size() * count) {
      const detail::TilePlace place = nth_place(n, goes_along_rows(source));
      const Index inside = source.holds(place.row, place.column)
                               ? detail::lesser(source.across.end() - place.column, count)
                               : 0;
      detail::start_copy<count, T>(address(place, {}), source.address(place.row, place.column),
                                   static_cast<unsigned>(inside));
    }
  }

  /// All loads of a batch start before the first store waits for one.
  template <class U>
  void copy_elements(const Team& team, const Window<U, M, N>& source) const {
    constexpr unsigned batch = 8;
    KILN_DETAIL_UNROLL(1)
    for (unsigned first = team.index(); first < M * N; first += batch * team.size()) {
      // Past the end, an item copies its first element again.
      const auto place = [&](unsigned n) {
        const unsigned number = first + n * team.size();
        return nth_place(M * N % (batch * team.size()) == 0 || number < M * N ? number : first,
                         goes_along_rows(source));
      };
      detail::Slots<T, batch> held;
      detail::each_slot(batch, [&](unsigned n) { held.values[n] = element_of(source, place(n)); });
      detail::each_slot(batch, [&](unsigned n) { *address(place(n), {}) = held.values[n]; });
    }
  }

  /// For items that run in turn, and so want long loops.
  template <class U>
  void copy_rows(const Team& team, const Window<U, M, N>& source) const {
    const bool is_dense = source.across.stride == 1 && source.across.holds_all(N);
    for (unsigned row = team.index(); row < M; row += team.size()) {
      T* const to = address({row, 0}, {});
      if (is_dense && source.down.holds(row)) {
        const U* const from = source.address(row, 0);
        for (Index column = 0; column < N; ++column) to[column] = static_cast<T>(from[column]);
      } else {
        KILN_DETAIL_UNROLL(1)
        for (unsigned column = 0; column < N; ++column) to[column] = element_of(source, {row, column});
      }
    }
  }

  template <class U>
  static T element_of(const Window<U, M, N>& source, detail::TilePlace place) {
    return source.holds(place.row, place.column) ? static_cast<T>(*source.address(place.row, place.column))
                                                 : detail::zero<T>();
  }

  detail::TilePlace origin_;
};

namespace detail {

template <class T, int M, int N, Major major>
using WholeStage =
    LocalTileView<T, M, N, major, Panels<T, major == Major::row ? M : N, major == Major::row ? N : M>>;

template <class T, int M, int N, Major major, class Storage>
void as_local_tile(const LocalTileView<T, M, N, major, Storage>&);

template <class X>
concept InLocalTile = requires(const X& x) { detail::as_local_tile(x); };

}  // namespace detail

/// `stages` uninitialised matrices in local memory, as a `Local` is, in the order that matrix units like.
/// Without an index it stands for the first. `M` and `N` are multiples of 8.
template <class T, int M, int N, int stages = 1, Major major = Major::row>
class LocalTile : public detail::WholeStage<T, M, N, major> {
  static_assert(PlainData<T> && 16 % sizeof(T) == 0,
                "kiln: the elements of a LocalTile take 1, 2, 4, 8 or 16 bytes");
  static_assert(M > 0 && N > 0 && M % 8 == 0 && N % 8 == 0 &&
                    (major == Major::row ? N : M) * sizeof(T) % 16 == 0,
                "kiln: the extents of a LocalTile are multiples of 8, and of 16 bytes along its dense axis");
  static_assert(stages > 0, "kiln: a LocalTile has at least one stage");

  using Stage = detail::WholeStage<T, M, N, major>;
  using Memory = Local<detail::AlignedBytes<16>, Index{stages} * M * N * Index{sizeof(T)} / 16>;

 public:
  /// `stages`.
  static constexpr int stage_count = stages;

  /// Declares the storage, for the group of the given item.
  template <int Rank>
  explicit LocalTile(const Item<Rank>& item, detail::Site site = detail::Site::here())
      : Stage(nullptr, {}), memory_(item, site) {
    this->data_ = reinterpret_cast<T*>(memory_.data());
  }

  /// The storage of `other`, to be filled anew in another order.
  template <Major any>
  explicit LocalTile(const LocalTile<T, M, N, stages, any>& other)
      : Stage(other.data_, {}), memory_(other.memory_) {}

  /// One stage.
  template <class Mode = detail::Mode>
  Stage operator[](int stage) const {
    check_index(Mode{}, stage, stages);
    return {this->data_ + static_cast<unsigned>(stage) * (M * N), {}};
  }

 private:
  template <class, int, int, int, Major>
  friend class LocalTile;

  Memory memory_;
};

}  // namespace kiln
