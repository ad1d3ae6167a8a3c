// Moves a tile between memory and a team's registers, where each item holds `depth` of its elements.
//
// Blocked, an item holds neighbours, which suits a scan. Striped, it holds every `team.size()`th element, so
// that neighbouring items touch neighbouring addresses, which suits global memory. Nothing here passes a
// barrier, or touches memory past the end of a view.
#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include "kiln/group/partial.hpp"
#include "kiln/group/team.hpp"

namespace kiln {
namespace detail {

template <class Source>
using ElementOf = std::remove_cvref_t<decltype(std::declval<const Source&>()[Index{}])>;

/// How many of the `most` elements from `first` on exist.
inline int count_in_tile(Index size, Index first, int most) {
  return first < size ? static_cast<int>(lesser(size - first, most)) : 0;
}

/// The caller gets the tile's elements `own`, `own + step` and so on.
template <int depth, class Source, class... Fill>
auto load_tile(const Team& team, const Source& source, Index first, int own, int step, const Fill&... fill) {
  using T = ElementOf<Source>;
  static_assert(sizeof...(Fill) <= 1, "kiln: a load takes at most one value to fill up its tile with");
  const auto each = []<int... k>(std::integer_sequence<int, k...>, const auto& element) {
    return std::array<T, depth>{element(k)...};
  };
  constexpr std::make_integer_sequence<int, depth> steps;
  const int count = count_in_tile(source.size(), first, depth * team.size());
  if (count == depth * team.size())
    return each(steps, [&](Index k) -> T { return source[first + own + k * step]; });
  if (count == 0) return each(steps, [&](int) { return Partial<T>(static_cast<T>(fill)...).value(); });
  // Reading the last element again, instead of skipping a load, lets all loads start before any has arrived.
  int place = lesser32(own, count - 1);
  return each(steps, [&]([[maybe_unused]] int k) {
    T value = source[first + static_cast<unsigned>(std::exchange(place, lesser32(place + step, count - 1)))];
    ((value = k * step < count - own ? value : static_cast<T>(fill)), ...);
    return value;
  });
}

template <class T, std::size_t depth, class Destination>
void store_tile(const Team& team, const std::array<T, depth>& values, const Destination& destination,
                Index first, int own, int step) {
  const int count = count_in_tile(destination.size(), first, static_cast<int>(depth) * team.size());
  unroll<depth>([&](int k) {
    if (k * step < count - own) destination[first + own + Index{k} * step] = values[k];
  });
}

}  // namespace detail

/// The caller's elements of the tile that starts at `source[first]`, as a `std::array`. The source is a view,
/// a `Local`, or anything else with `size()` and `[i]`. Those past its end are `fill`, or else unspecified.
template <int depth, class Source, class... Fill>
auto load_blocked(const Team& team, const Source& source, Index first, const Fill&... fill) {
  return detail::load_tile<depth>(team, source, first, team.index() * depth, 1, fill...);
}
/// Like `load_blocked`, for a striped tile.
template <int depth, class Source, class... Fill>
auto load_striped(const Team& team, const Source& source, Index first, const Fill&... fill) {
  return detail::load_tile<depth>(team, source, first, team.index(), team.size(), fill...);
}

/// Writes the caller's elements of the tile that starts at `destination[first]`, but for those past its end.
template <class T, std::size_t depth, class Destination>
void store_blocked(const Team& team, const std::array<T, depth>& values, const Destination& destination,
                   Index first) {
  detail::store_tile(team, values, destination, first, team.index() * static_cast<int>(depth), 1);
}
/// Like `store_blocked`, for a striped tile.
template <class T, std::size_t depth, class Destination>
void store_striped(const Team& team, const std::array<T, depth>& values, const Destination& destination,
                   Index first) {
  detail::store_tile(team, values, destination, first, team.index(), team.size());
}

}  // namespace kiln
