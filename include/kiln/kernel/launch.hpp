// Running a kernel over a range, in groups of items.
#pragma once

#include <string>
#include <type_traits>

#include "kiln/detail/abi/descriptor.hpp"
#include "kiln/kernel/arguments.hpp"
#include "kiln/kernel/callable.hpp"
#include "kiln/kernel/item.hpp"
#include "kiln/kernel/layout.hpp"
#include "kiln/kernel/library.hpp"
#include "kiln/kernel/range.hpp"

namespace kiln {
namespace detail {

template <int Rank, class F, class... A>
constexpr auto check_kernel() {
  if constexpr (!check_callable<F>()) {
    return false;
  } else if constexpr (Accepts<F, Item<Rank>&, Arrived<A>...>) {
    constexpr bool compiles = call_compiles<F, Item<Rank>&, Arrived<A>...>();
    if constexpr (compiles) {
      static_assert(std::is_void_v<std::invoke_result_t<const F&, Item<Rank>&, Arrived<A>...>>,
                    "kiln: a kernel returns nothing. Write its results through a view");
    }
    return compiles;
  } else {
    static_assert(sizeof(F) == 0,
                  "kiln: a kernel must not be mutable, and takes an Item of the range's rank and then each "
                  "argument, by value or const reference. An Array<T, Rank> arrives as a View<T, Rank>");
    return false;
  }
}

inline namespace KILN_DETAIL_MODE {

template <int Rank, Fixed fixed, class F, class Pack>
struct KernelClosure {
  Layout<Rank, fixed> layout;
  F kernel;
  Pack arguments;

  void operator()() const {
    const std::array<ItemAxis, Rank> places = layout.locate();
    if (layout.is_spare(places)) return;
    Item<Rank> item(places);
    unroll<Rank>([&](int axis) { kiln_set_position(axis, item.global(axis)); });
    arguments.deliver(local_id_of(item), [&](const auto&... arrived) {
      detail::own_copy(kernel)(item, detail::own_copy(arrived)...);
    });
  }

  static KernelDescriptor& identity() { return descriptor<KernelClosure, Layout<Rank, fixed>::traits>; }
};

template <int Rank, Fixed fixed, class F, class... A>
KernelClosure<Rank, fixed, F, Arguments<A...>> close_kernel(Submission& submission,
                                                            const Range<Rank, fixed>& range, const F& kernel,
                                                            const A&... arguments) {
  return {{range.axes()}, kernel, detail::adapt_all(submission, arguments...)};
}

template <int Rank, Fixed fixed, class F, class... A>
void run_kernel(Submission&& submission, const Range<Rank, fixed>& range, const F& kernel,
                const A&... arguments) {
  if constexpr (check_kernel<Rank, F, A...>()) {
    auto closure = detail::close_kernel(submission, range, kernel, arguments...);
    submission.use_captures(closure.identity(), [&]() -> auto& { return closure; });
    launch_over({submission, closure.identity(), &closure, label_or_default<F>(range.label())},
                closure.layout.axes, closure.layout.shared, fixed.whole_groups);
  }
}

/// A `Grid` has its rank only at run time, so the kernel's `Item` says which it is. One that takes `auto`
/// gets 1.
template <int Rank, class F, class... A>
constexpr int rank_of_kernel() {
  if constexpr (Rank > max_rank) {
    return 1;
  } else if constexpr (Accepts<F, Item<Rank>&, Arrived<A>...>) {
    return Rank;
  } else {
    return rank_of_kernel<Rank + 1, F, A...>();
  }
}

/// On a CPU a group is one item, so that the loops which it shares are plain loops.
template <class F, class... A>
void run_grid(Submission&& submission, const Grid& grid, const F& kernel, const A&... arguments) {
  constexpr int rank = rank_of_kernel<1, F, A...>();
  if constexpr (check_kernel<rank, F, A...>()) {
    const auto groups = Grid::covering(grid.groups<rank>()).group(1);
    const auto adapted = detail::adapt_all(submission, arguments...);
    const char* label = label_or_default<F>(grid.label());
    constexpr Fixed single = with_group(whole_groups_only, rank, Shape(1));
    using CpuClosure = KernelClosure<rank, single, F, Arguments<A...>>;
    submission.use_captures(descriptor<CpuClosure, cpu_body>,
                            [&] { return CpuClosure{{}, kernel, adapted}; });
    if (wants_cpu_body(submission.queue())) {
      CpuClosure closure{{groups.axes()}, kernel, adapted};
      launch_over({submission, descriptor<CpuClosure, cpu_body>, &closure, label}, closure.layout.axes,
                  closure.layout.shared, /*whole_groups=*/true);
    } else {
      KernelClosure<rank, whole_groups_only, F, Arguments<A...>> closure{{groups.axes()}, kernel, adapted};
      launch_groups({submission, descriptor<decltype(closure), gpu_body>, &closure, label},
                    closure.layout.axes, closure.layout.shared);
    }
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// Queues `kernel(item, arguments...)` for each item of a `Range` or a `Grid`, on the device of its arrays.
template <detail::RangeLike R, class F, class... A>
void launch(const R& range, const F& kernel, const A&... arguments) {
  detail::run_kernel({"launch", nullptr}, detail::as_range(range), kernel, arguments...);
}

template <detail::RangeLike R, class F, class... A>
void launch(const Queue& queue, const R& range, const F& kernel, const A&... arguments) {
  detail::run_kernel({"launch", &queue}, detail::as_range(range), kernel, arguments...);
}

/// The same for a `Grid` with no group size, which Kiln then chooses to suit the device: as little as one
/// item.
template <class F, class... A>
void launch(const Grid& grid, const F& kernel, const A&... arguments) {
  detail::run_grid({"launch", nullptr}, grid, kernel, arguments...);
}

template <class F, class... A>
void launch(const Queue& queue, const Grid& grid, const F& kernel, const A&... arguments) {
  detail::run_grid({"launch", &queue}, grid, kernel, arguments...);
}

/// A kernel that is loaded on one device, for one type of range and of arguments. `compile` makes it.
template <class Closure>
class Kernel {
 public:
  /// For Kiln's own use.
  Kernel(const Queue& queue, const Closure& closure)
      : queue_(queue),
        closure_(closure),
        info_(&detail::kernel_info(device(), closure.identity(), &closure)) {}

  /// The device that it is loaded on.
  Device device() const { return queue_.device(); }
  /// Its largest and its suggested group, its registers and its local memory.
  const KernelInfo& info() const { return *info_; }
  /// Its target code, or a line that says why that has no text.
  std::string code() const { return detail::kernel_code(device(), closure_.identity(), &closure_); }

  /// Launches it, on the queue that it was compiled for.
  template <detail::RangeLike R, class... A>
  void operator()(const R& range, const A&... arguments) const {
    (*this)(queue_, range, arguments...);
  }

  template <detail::RangeLike R, class... A>
  void operator()(const Queue& queue, const R& range, const A&... arguments) const {
    using Given = decltype(detail::close_kernel(std::declval<detail::Submission&>(), detail::as_range(range),
                                                closure_.kernel, arguments...));
    static_assert(
        std::is_same_v<Given, Closure>,
        "kiln: a compiled kernel takes a range and arguments of the types that it was compiled with");
    kiln::launch(queue, range, closure_.kernel, arguments...);
  }

 private:
  Queue queue_;
  Closure closure_;
  const KernelInfo* info_;
};

/// Loads the kernel that `launch` would run with the same arguments, without running it.
template <detail::RangeLike R, class F, class... A>
auto compile(const Queue& queue, const R& range, const F& kernel, const A&... arguments) {
  if constexpr (detail::check_kernel<detail::RangeOf<R>::rank, F, A...>()) {
    detail::Submission submission("compile", &queue);
    return Kernel(queue, detail::close_kernel(submission, detail::as_range(range), kernel, arguments...));
  } else {
    return [](const auto&...) {};  // after an error, so that calls of the result give no more
  }
}

template <detail::RangeLike R, class F, class... A>
auto compile(const R& range, const F& kernel, const A&... arguments) {
  detail::Submission submission("compile", nullptr);
  if constexpr (detail::check_kernel<detail::RangeOf<R>::rank, F, A...>()) {
    const auto closure = detail::close_kernel(submission, detail::as_range(range), kernel, arguments...);
    submission.use_captures(closure.identity(), [&]() -> auto& { return closure; });
  }
  return kiln::compile(submission.queue(), range, kernel, arguments...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
