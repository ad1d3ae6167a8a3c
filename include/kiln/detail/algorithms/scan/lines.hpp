// What scans, searches and sorts share: their view of an axis, their trailing options, and CPU tasks.
#pragma once

#include <concepts>
#include <span>
#include <type_traits>

#include "kiln/arrays/options.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/loops/loop_space.hpp"

namespace kiln::detail {

/// A row-major array seen as `outer` by `length` by `inner`. A line runs along the middle axis.
struct Lines {
  Index outer = 1;
  Index length = 0;
  Index inner = 1;

  Index count() const { return outer * inner; }
};

/// Throws unless the shape has that axis.
[[gnu::visibility("default")]] Lines lines_along(const char* operation, std::span<const Index> shape,
                                                 Index axis);

template <class O>
inline constexpr bool is_into = false;
template <class T, int Rank>
inline constexpr bool is_into<Into<T, Rank>> = true;

template <class O>
concept LineOption = std::same_as<O, Axis> || is_into<O>;

template <class... O>
inline constexpr bool has_axis = (std::same_as<O, Axis> || ...);

template <class... O>
Index axis_among(Index fallback, const O&... options) {
  static_assert((0 + ... + std::same_as<O, Axis>) <= 1, "kiln: give one Axis");
  [[maybe_unused]] const auto note = [&]<class Option>(const Option& option) {
    if constexpr (std::same_as<Option, Axis>) fallback = option.index;
  };
  (note(options), ...);
  return fallback;
}

/// The array of the `which`th `into` among the options, or else a new one.
template <class T, int which = 0, int Rank>
Array<T, Rank> result_among(const Submission& submission, const Shape<Rank>& shape) {
  return Array<T, Rank>(shape, submission.queue().device());
}
template <class T, int which = 0, int Rank, class First, class... Rest>
auto result_among(const Submission& submission, const Shape<Rank>& shape, const First& first,
                  const Rest&... rest) {
  if constexpr (is_into<First> && which == 0) {
    static_assert(decltype(first.array)::rank == Rank, "kiln: the array in into(..) has the wrong rank");
    return first.array;
  } else {
    return detail::result_among<T, which - is_into<First>>(submission, shape, rest...);
  }
}

/// Queues flat groups of a GPU body.
inline void start_groups(const PendingLaunch& launch, Index groups, Index items, std::size_t local_bytes) {
  Geometry geometry = flat_geometry(groups, items);
  geometry.dynamic_local_bytes = local_bytes;
  detail::launch(launch.submission.queue(), launch.kernel, launch.closure, geometry, launch.label);
}

inline namespace KILN_DETAIL_MODE {

template <class Task>
struct CpuTasks {
  Task task;

  void operator()() const {
    Hoisted<Task> own = task;
    own(kiln_group_id(0));
  }
};

/// Queues `task(k)` on the CPU for each `k` below `count`. Each should be worth some microseconds.
template <class Task>
void run_tasks(const Submission& submission, Index count, const Task& task) {
  const CpuTasks<Task> tasks{task};
  const PendingLaunch launch{submission, descriptor<CpuTasks<Task>, cpu_body>, &tasks,
                             submission.operation()};
  launch.start(flat_geometry(count, 1));
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
