// Launches in which each group works on a tile, and learns the total of the tiles before its own.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "kiln/group/tile_states.hpp"
#include "kiln/kernel/launch.hpp"
#include "kiln/kernel/print.hpp"

namespace kiln {

/// Whether a tile has one total, which its last item gives, or a separate one for each item.
enum class Totals : bool { per_group, per_item };

/// A kernel's way to the earlier tiles. `launch_with_look_back` makes it.
template <class T, Totals totals = Totals::per_group>
class LookBack {
  static constexpr bool per_item = totals == Totals::per_item;
  /// Entries that an item awaits together.
  static constexpr int at_once = per_item && sizeof(T) <= 4 ? 8 : 1;

 public:
  LookBack(const LookBack&) = delete;

  /// The number of this group's tile.
  Index tile() const { return states_.tile; }
  /// Whether no tile follows it.
  bool is_last_tile() const { return states_.is_last_tile(); }
  /// False if the tile has already run as far as `exclusive_prefix`, as it may without forward progress.
  bool is_first_run() const { return states_.is_first_run(); }

  /// `init` and the totals of all earlier tiles, combined in order. Every item calls it, once. If there is no
  /// result, this run was only to find the total, and the kernel must return. `meanwhile()` is work that does
  /// not need the result. It is done only if there is one, and shortens the wait.
  template <class Op = detail::Plus, class Work = std::nullptr_t>
  [[nodiscard]] std::optional<T> exclusive_prefix(const T& total, const T& init, const Op& op = {},
                                                  const Work& meanwhile = {}) {
    require(!std::exchange(was_called_, true), "LookBack: a tile calls exclusive_prefix only once");
    states_.publish(total);
    if constexpr (std::is_null_pointer_v<Work>) {
      return look_back(total, init, op);
    } else {
      // A tile that others wait for looks back first.
      const bool hurries = states_.is_awaited() || !states_.is_last_pass();
      std::optional<T> prefix = hurries ? look_back(total, init, op) : std::nullopt;
      if (states_.is_last_pass()) meanwhile();
      return hurries ? prefix : look_back(total, init, op);
    }
  }

  /// For Kiln's own use, like the rest. `room` is local memory for `room_for` values.
  LookBack(const Item<1>& item, const detail::LookBackPlan& plan, T* room)
      : item_(item), states_(item, plan), room_(room) {}
  static Index room_for(Index items, Index subgroup_width) {
    return per_item ? 0 : items + detail::divide_up(items, subgroup_width);
  }
  static detail::TileGrid grid(Index tiles, Index items, Index tile_bytes) {
    return {.tiles = tiles,
            .columns = per_item ? items : 1,
            .column_items = per_item ? 1 : items,
            .entry_words = detail::TileEntry<T>::size,
            .at_once = at_once,
            .tile_bytes = tile_bytes};
  }
  bool was_called() const { return was_called_; }

 private:
  template <class Op>
  std::optional<T> look_back(const T& total, const T& init, const Op& op) const {
    const auto after_init = [&](const detail::Partial<T>& earlier) {
      return earlier.present() ? detail::combine(op, init, earlier.value()) : init;
    };
    if constexpr (per_item) {
      const T prefix = after_init(states_.template look_back_alone<at_once>(total, op));
      return states_.is_last_pass() ? std::optional(prefix) : std::nullopt;
    } else {
      const T prefix = after_init(states_.template look_back<at_once>(item_, total, 1, room_, op));
      if (states_.holds_total()) *room_ = prefix;
      item_.barrier();
      return states_.is_last_pass() ? std::optional(*room_) : std::nullopt;
    }
  }

  Item<1> item_;
  detail::TileStates<T> states_;
  T* room_;
  bool was_called_ = false;
};

namespace detail {

/// Runs a user's kernel with an item whose group is numbered as its tile is.
template <class T, Totals totals, class F>
struct LookingBack {
  F kernel;
  LookBackPlan plan;
  Index extent;

  void operator()(const Item<1>& started, const View<T>& room, const auto&... arguments) const {
    LookBack<T, totals> look_back(started, plan, room.data());
    const Index tile = look_back.tile(), size = started.group_size();
    Item<1> item(std::array{ItemAxis{started.local(0), tile, size, plan.tiles, tile * size, extent, 0, 1}});
    kiln_set_position(0, item.global(0));
    kernel(item, look_back, arguments...);
    require(look_back.was_called(),
            "LookBack: every item must call exclusive_prefix, or later tiles would hang");
  }
};

}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// Queues `kernel(item, look_back, arguments...)` over a `Grid` of one axis with a given group size. Each
/// group is a tile, and `look_back` is a `LookBack<T, totals>&`.
template <class T, Totals totals = Totals::per_group, detail::Fixed fixed, class F, class... A>
void launch_with_look_back(const Queue& queue, const Range<1, fixed>& grid, const F& kernel,
                           const A&... arguments) {
  using Handle = LookBack<T, totals>;
  static_assert(fixed.whole_groups, "kiln: a look-back needs whole groups: Grid{tiles}.group(256)");
  static_assert(
      detail::check_callable<F>() && std::is_invocable_v<const F&, Item<1>&, Handle&, detail::Arrived<A>...>,
      "kiln: this kernel takes an Item<1>, a reference to a LookBack, and then each argument");
  const Index items = grid.axes()[0].group_size;
  if (items == 0) throw Error("launch_with_look_back: the grid needs a group size: Grid{tiles}.group(256)");
  const Index room = Handle::room_for(items, queue.device().capabilities().subgroup_width);
  constexpr Index usual_item_bytes = 64;
  detail::LookBackLaunches launches(
      queue, Handle::grid(detail::divide_up(grid.extent(0), items), items, items * usual_item_bytes));
  for (detail::LookingBack<T, totals, F> pass{kernel, {}, grid.extent(0)}; launches.next(pass.plan);) {
    const Range<1, fixed> groups({{{.extent = pass.plan.groups * items, .group_size = items}}}, grid.label());
    kiln::launch(queue, groups, pass, kiln::local_memory<T>(room), arguments...);
  }
}

template <class T, Totals totals = Totals::per_group, detail::Fixed fixed, class F, class... A>
void launch_with_look_back(const Range<1, fixed>& grid, const F& kernel, const A&... arguments) {
  detail::Submission submission("launch_with_look_back", nullptr);
  detail::adapt_all(submission, arguments...);
  kiln::launch_with_look_back<T, totals>(submission.queue(), grid, kernel, arguments...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
