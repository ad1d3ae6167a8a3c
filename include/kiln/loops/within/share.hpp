// Which iterations an item runs of a loop inside a kernel, and how the items then combine their values.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/group/reduce.hpp"
#include "kiln/group/scan.hpp"
#include "kiln/kernel/library.hpp"
#include "kiln/kernel/print.hpp"

namespace kiln {

/// The subgroups of a group, as the members of a loop: all lanes of one subgroup run the same iteration, and
/// can share a loop inside it.
template <int Rank>
struct Subgroups {
  /// For Kiln's own use.
  Item<Rank> item;
};

/// The members for `parallel_for(kiln::subgroups(item), ...)` and the other loops.
template <int Rank>
Subgroups<Rank> subgroups(const Item<Rank>& item) {
  return {item};
}

namespace detail {

/// The indices of a loop inside a kernel, numbered in row-major order.
template <int Rank>
struct Box {
  static constexpr int rank = Rank;

  Shape<Rank> shape;
  /// Of the first axis.
  Index begin = 0;
  Index step = 1;

  Index count() const {
    Index product = 1;
    unroll<Rank>([&](int axis) { product *= shape[axis] > 0 ? shape[axis] : 0; });
    return product;
  }

  Position<Rank> operator[](Index number) const {
    Position<Rank> position;
    unroll<Rank - 1>([&](int back) {
      position[Rank - 1 - back] = number % shape[Rank - 1 - back];
      number /= shape[Rank - 1 - back];
    });
    position[0] = begin + number * step;
    return position;
  }
};

template <ShapeLike S>
Box<rank_of<S>> as_box(const S& shape) {
  return {detail::as_shape(shape)};
}

template <std::same_as<Slice> S>
Box<1> as_box(const S& slice) {
  require(slice.begin != Slice::open && slice.end != Slice::open && slice.step != 0,
          "a loop's Slice needs both of its bounds, and a step that is not 0");
  return {static_cast<Index>(length_of(slice)), slice.begin, slice.step};
}

/// A count, a shape or a `Slice`.
template <class R>
concept BoxLike = ShapeLike<R> || std::same_as<R, Slice>;

template <BoxLike R>
inline constexpr int box_rank = decltype(detail::as_box(std::declval<const R&>()))::rank;

template <int Rank>
const Item<Rank>& item_of(const Item<Rank>& item) {
  return item;
}
template <int Rank>
const Item<Rank>& item_of(const Subgroups<Rank>& subgroups) {
  return subgroups.item;
}

/// An `Item`, for its group; a `Subgroup`; or `Subgroups`.
template <class M>
concept Members = std::same_as<M, Subgroup> || requires(const M& members) { detail::item_of(members); };

/// The caller's part in one loop. Only items that are still together can share a loop: inside an iteration
/// that an item has to itself, it runs the whole of any further loop.
template <Members M>
class Share {
  static constexpr bool spans_group = !std::same_as<M, Subgroup>;

 public:
  /// Whether whole subgroups take the iterations.
  static constexpr bool by_subgroup = spans_group && requires(M members) { members.item; };

  explicit Share(const M& members) : members_(members), subgroup_(subgroup_of(members)) {
    if (by_subgroup && outside_ != Together::group) among_ = Together::item;
    if (!spans_group && outside_ == Together::group) among_ = Together::subgroup;
  }

  /// The caller's place among those that share the loop, and how many they are.
  Index index() const {
    if constexpr (spans_group) {
      if (among_ == Together::group) return by_subgroup ? subgroup_.index() : item().local_linear();
    }
    return among_ == Together::subgroup ? subgroup_.lane() : 0;
  }
  Index size() const {
    if constexpr (spans_group) {
      if (among_ == Together::group) return by_subgroup ? subgroup_.count() : item().group_size();
    }
    return among_ == Together::subgroup ? subgroup_.size() : 1;
  }

  /// The items of a group run one after another on a CPU, where vectors come from loops instead. So the first
  /// takes every iteration.
  bool is_left_to_first() const { return !by_subgroup && runs_items_in_turn(subgroup_); }

  /// Calls `iterations()`, and tells any loop inside them who is together there.
  template <class F>
  void run(const F& iterations) const {
    const bool lanes_stay_together = by_subgroup && outside_ != Together::item;
    together() = lanes_stay_together ? Together::subgroup : Together::item;
    iterations();
    together() = outside_;
  }

  /// After it, each member sees what the others have written.
  void barrier() const {
    if constexpr (spans_group) {
      if (among_ == Together::group) item().barrier();
    }
    if (among_ == Together::subgroup) subgroup_.barrier();
  }

  /// The members' values combined, for all of them. `none` is the identity of `op`.
  template <class T, class Op>
  T reduce(const T& own, const T& none, const Op& op) const {
    if constexpr (spans_group) {
      if (among_ == Together::group) return kiln::group_reduce(item(), counted_once(own, none), op);
    }
    if (among_ != Together::subgroup) return own;
    // Unlike those of a group, a subgroup's collectives order no memory.
    subgroup_.barrier();
    return subgroup_.reduce(own, op);
  }

  /// Where the loop `is_left_to_first`: the result of its call of `f`, for all members.
  template <class F>
  auto found_by_first(const F& f) const {
    if constexpr (spans_group) {
      if (among_ == Together::group) {
        const Local<decltype(f())> slot(item());
        if (index() == 0) *slot.data() = f();
        item().barrier();
        const auto result = *slot.data();
        item().barrier();
        return result;
      }
    }
    return f();
  }

  /// `start` and the values of the members before the caller, combined in order.
  template <class T, class Op>
  T exclusive_scan(const T& own, const T& none, const T& start, const Op& op) const {
    if constexpr (spans_group) {
      if (among_ == Together::group) {
        const T before = kiln::group_exclusive_scan(item(), counted_once(own, none), start, op);
        return by_subgroup ? subgroup_.broadcast(before) : before;
      }
    }
    return among_ == Together::subgroup ? subgroup_.exclusive_scan(own, start, op) : start;
  }

  /// The value of the last member.
  template <class T>
  T last(const T& own) const {
    if constexpr (spans_group) {
      if (among_ == Together::group) return kiln::group_broadcast(item(), own, item().group_size() - 1);
    }
    return among_ == Together::subgroup ? subgroup_.broadcast(own, subgroup_.size() - 1) : own;
  }

 private:
  static Subgroup subgroup_of(const M& members) {
    if constexpr (spans_group) {
      return detail::item_of(members).subgroup();
    } else {
      return members;
    }
  }

  const auto& item() const { return detail::item_of(members_); }

  /// Where a whole subgroup runs an iteration, each of its lanes has the value.
  template <class T>
  T counted_once(const T& own, const T& none) const {
    return by_subgroup && subgroup_.lane() != 0 ? T(none) : T(own);
  }

  const M& members_;
  Subgroup subgroup_;
  Together outside_ = together();
  Together among_ = outside_;
};

/// How totals are held while some members have none yet. For a sum of numbers that is just zero.
template <class T, class Op>
struct Totalling {
  using Total = Partial<T>;
  static SkippingAbsent<Op> joining(const Op& op) { return SkippingAbsent(op); }
  static T value_of(const Total& total) { return total.value(); }
};

template <class T>
  requires(std::is_arithmetic_v<T> && !std::same_as<T, bool>)
struct Totalling<T, Plus> {
  using Total = T;
  static Plus joining(Plus op) { return op; }
  static T value_of(T total) { return total; }
};

}  // namespace detail
}  // namespace kiln
