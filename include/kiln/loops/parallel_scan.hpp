// A loop in which each iteration learns the total of the values of those before it.
#pragma once

#include <type_traits>

#include "kiln/loops/accumulator.hpp"
#include "kiln/loops/loop_space.hpp"
#include "kiln/loops/rules.hpp"
#include "kiln/loops/scan/cpu.hpp"
#include "kiln/loops/scan/gpu.hpp"

namespace kiln {
namespace detail::inline KILN_DETAIL_MODE {

/// Returns whether a scan's second function can run, after one error if it cannot.
template <class T, class Use, class... A>
constexpr auto check_scan_use() {
  if constexpr (Accepts<Use, Index, const T&, Arrived<A>...>) {
    return check_loop_body<1, Use, T, A...>();
  } else {
    static_assert(
        sizeof(Use) == 0,
        "kiln: a scan's second function takes an Index, the total before it, and then each argument");
    return false;
  }
}

/// `run(init, op, value, use, arguments...)` does the work. After an error this still returns a value, or
/// each use of the result would be another.
template <class Run, class Init, class Op, class Value, class Use, class... A>
auto scan_from(const Run& run, const Init& init, const Op& op, const Value& value, const Use& use,
               const A&... arguments) {
  if constexpr (!check_loop_body<1, Value, A...>()) {
    return init;
  } else {
    using T = Accumulator<Init, LoopResult<1, Value, A...>>;
    static_assert(PlainData<T> && alignof(T) <= dynamic_local_alignment,
                  "kiln: a scan's values are plain data that is aligned to at most 64 bytes");
    static_assert(check_callable<Op>() && Accepts<Op, const T&, const T&>,
                  "kiln: a scan's operator takes two values of the total's type");
    if constexpr (check_scan_use<T, Use, A...>()) {
      return run(static_cast<T>(init), op, value, use, arguments...);
    } else {
      return init;
    }
  }
}

/// Both forms of `parallel_scan`. `second` gives values that are summed, or else is a start value.
template <class Run, class Second, class Third, class... Rest>
auto scan_either_form(const Run& run, const Second& second, const Third& third, const Rest&... rest) {
  if constexpr (sizeof...(Rest) >= 2 && !HasCallOperator<Unwrapped<Second>> &&
                !LoopBody<Second, 1, Rest...>) {
    return detail::scan_from(run, second, third, rest...);
  } else if constexpr (sizeof...(Rest) >= 2 && !LoopBody<Second, 1, Rest...> &&
                       Accepts<Third, const Second&, const Second&>) {
    // A start value that can be called, such as a matrix.
    return detail::scan_from(run, second, third, rest...);
  } else if constexpr (!check_loop_body<1, Second, Rest...>()) {
    return 0;
  } else {
    using T = Widened<std::remove_cvref_t<LoopResult<1, Second, Rest...>>>;
    return detail::scan_from(run, zero<T>(), plus, second, third, rest...);
  }
}

template <class R, class T, class Op, class Value, class Use, class... A>
T run_scan_loop(Submission&& submission, const R& given, const T& init, const Op& op, const Value& value,
                const Use& use, const A&... arguments) {
  static_assert(RangeOf<R>::rank == 1, "kiln: a scan runs along one axis");
  const auto& range = detail::as_range(given);
  detail::check_index_types<Value, A...>(submission.operation(), range.axes());
  detail::check_index_types<Use, T, A...>(submission.operation(), range.axes());
  ScanLoop<T, may_step<R>, Op, Value, Use, Arguments<A...>> loop{
      range.axes()[0], init, op, value, use, detail::adapt_all(submission, arguments...)};
  if (count_items(submission.operation(), range.axes()) == 0) return init;
  using CpuScan = ChunkScan<decltype(loop)>;
  const auto close_for_cpu = [&] { return CpuScan{loop}; };
  submission.use_captures(descriptor<CpuScan, cpu_body>, close_for_cpu);
  unsigned char total[sizeof(T)];
  if (run_on_tape(LoopKind::Scan{}, submission, descriptor<CpuScan, cpu_body>, close_for_cpu, &total[0],
                  range, init, op, value, use, arguments...))
    return from_bytes<T>(total);

  ScratchLease scratch(submission.queue());
  loop.result = static_cast<T*>(scratch.result(sizeof(T)));
  const char* label = label_or_default<Value>(range.label());
  if (wants_cpu_body(submission.queue())) {
    detail::scan_loop_on_cpu(submission, scratch, loop, label);
  } else {
    detail::scan_loop_on_gpu(submission, loop, label);
  }
  scratch.read_result(total, sizeof(T));
  return from_bytes<T>(total);
}

/// Inlined, so that a tape can tell whether the caller uses the total.
template <class R, class... Rest>
[[gnu::always_inline]] inline auto scan_loop(const Queue* queue, const R& range, const Rest&... rest) {
  const auto run = [&](const auto&... all) {
    return detail::run_scan_loop({"parallel_scan", queue}, range, all...);
  };
  const auto total = detail::scan_either_form(run, rest...);
  if constexpr (requires { total_for_host(Mode{}, total); }) {
    return total_for_host(Mode{}, total);
  } else {
    return total;
  }
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// Calls `use(i, before, arguments...)` for each index of a range of one axis, where `before` combines
/// `value(j, arguments...)` over the earlier indices. Waits, and returns the total.
///
///     parallel_scan(range, value, use, arguments...)            sums from 0, in 64 bits for integers
///     parallel_scan(range, init, op, value, use, arguments...)  in the common type of `init` and the values
///
/// `op` is associative. `value(i)` may run more than once, but never after `use(i)`.
template <detail::RangeLike R, class... Rest>
[[gnu::always_inline]] inline auto parallel_scan(const R& range, const Rest&... rest) {
  return detail::scan_loop(nullptr, range, rest...);
}

template <detail::RangeLike R, class... Rest>
[[gnu::always_inline]] inline auto parallel_scan(const Queue& queue, const R& range, const Rest&... rest) {
  return detail::scan_loop(&queue, range, rest...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
