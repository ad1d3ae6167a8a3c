// The derivatives of a function that runs Kiln's work on arrays.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "kiln/gradient/arguments.hpp"
#include "kiln/gradient/box_kernels.hpp"

namespace kiln {

/// What `vjp` returns: the map from a change in the weights of a function's result to those of its arguments.
/// It keeps what it needs of the run, whatever becomes of the arrays, until its last copy is dropped.
template <class Result, class... X>
class Pullback {
 public:
  /// The gradient of the sum of `weights` times the result, for each argument. It may be called many times.
  std::tuple<X...> operator()(const Result& weights) const {
    return detail::with_arrays(arguments_, tape_.adjoints(detail::list_arrays(weights)));
  }

  /// For Kiln's own use.
  Pullback(detail::Tape tape, std::tuple<X...> arguments)
      : tape_(std::move(tape)), arguments_(std::move(arguments)) {}

 private:
  mutable detail::Tape tape_;
  std::tuple<X...> arguments_;
};

namespace detail::inline KILN_DETAIL_MODE {

/// An argument as the function gets it: the caller's own, unless that is an expression or repeats elements.
template <class X>
class Passed {
 public:
  using Value = Evaluated<std::remove_cv_t<X>>;

  Passed(Tape& tape, X& given, const TapeArray*& tangents)
      : given_(given), value_(detail::rebindable(detail::computed(given))) {
    detail::for_each_array(value_, [&](auto& array) {
      const BufferPart copy = tape.add_argument(array, tangents != nullptr ? tangents++ : nullptr);
      if (!copy.buffer) return;
      detail::rebind(array, copy);
      is_replaced_ = true;
    });
  }

  const Value& value() const { return value_; }

  auto& get() {
    if constexpr (std::is_same_v<Value, std::remove_cv_t<X>>) {
      return is_replaced_ ? value_ : given_;
    } else {
      return value_;
    }
  }

 private:
  X& given_;
  Value value_;
  bool is_replaced_ = false;
};

/// Runs `f` on the tape. Returns its result, and the arguments as they were bound before it ran.
template <class F, class... X>
auto record_call(Tape& tape, const TapeArray* tangents, F& f, X&... given) {
  static_assert(sizeof...(X) > 0, "kiln: give at least one argument to differentiate with respect to");
  // Braces, since they fix the order.
  std::tuple<Passed<X>...> passed{Passed<X>(tape, given, tangents)...};
  return std::apply(
      [&](auto&... each) {
        auto arguments = std::make_tuple(detail::rebindable(each.value())...);
        using Returned = std::remove_cvref_t<decltype(f(each.get()...))>;
        static_assert(!std::is_void_v<Returned>, "kiln: a differentiated function returns its result");
        std::vector<Evaluated<Returned>> result;
        tape.record([&] {
          result.push_back(detail::computed(f(each.get()...)));
          for (const TapeArray& array : detail::list_arrays(result.front())) tape.add_result(array);
        });
        return std::pair(std::move(result.front()), std::move(arguments));
      },
      passed);
}

template <class F, class... X>
auto value_and_gradient(const char* name, F& f, X&... given) {
  Tape tape(name, Tape::Direction::reverse, box_kernels<F>());
  auto [result, arguments] = detail::record_call(tape, nullptr, f, given...);
  detail::for_each_array(result, []<class A>(const A& /*array*/) {
    static_assert(Floating<typename A::value_type>,
                  "kiln: a gradient is that of a sum of real numbers. For other results, use kiln::vjp");
  });
  return std::pair(std::move(result), detail::with_arrays(arguments, tape.gradients()));
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// Calls `f(arguments...)` once, and returns a tuple with the gradient of the sum of its result, for each
/// argument as it was at the call. Waits for the work. Throws if any of it cannot be differentiated.
template <class F, class... X>
[[nodiscard]] auto grad(F&& f, X&&... arguments) {
  return detail::value_and_gradient("grad", f, arguments...).second;
}

/// A pair of the result of `f` and what `grad` returns.
template <class F, class... X>
[[nodiscard]] auto value_and_grad(F&& f, X&&... arguments) {
  return detail::value_and_gradient("value_and_grad", f, arguments...);
}

/// Calls `f(arguments...)` once, and returns a pair of its result and its `Pullback`.
template <class F, class... X>
[[nodiscard]] auto vjp(F&& f, X&&... arguments) {
  detail::Tape tape("vjp", detail::Tape::Direction::reverse, detail::box_kernels<F>());
  auto [result, bound] = detail::record_call(tape, nullptr, f, arguments...);
  tape.outlive_call();
  using Result = decltype(result);
  return std::pair(std::move(result),
                   Pullback<Result, typename detail::Passed<std::remove_reference_t<X>>::Value...>(
                       std::move(tape), std::move(bound)));
}

/// Calls `f` once on a tuple of arguments, and returns a pair of its result and the result's derivative along
/// a tuple of tangents, one for each argument. It stores nothing of the run. Waits for the work.
template <class F, class Arguments, class Tangents>
[[nodiscard]] auto jvp(F&& f, Arguments&& arguments, const Tangents& tangents) {
  static_assert(detail::TupleLike<std::remove_cvref_t<Arguments>> && detail::TupleLike<Tangents>,
                "kiln: jvp takes two tuples, as in jvp(f, std::tuple{u}, std::tuple{du})");
  const auto directions = detail::computed(tangents);
  static_assert(std::is_same_v<const detail::Evaluated<std::remove_cvref_t<Arguments>>, decltype(directions)>,
                "kiln: give jvp one tangent for each argument, of the argument's type");
  const auto listed = detail::list_arrays(directions);
  detail::Tape tape("jvp", detail::Tape::Direction::forward, detail::box_kernels<F>());
  auto result = std::apply(
      [&](auto&... each) {
        const auto count = []<class X>(const X& x) {
          if constexpr (std::is_same_v<detail::Evaluated<X>, X>) return detail::list_arrays(x).size();
          return std::size_t{1};
        };
        detail::check_array_count("jvp", "the tuple of tangents", listed.size(), (count(each) + ... + 0));
        return detail::record_call(tape, listed.data(), f, each...).first;
      },
      arguments);
  auto derivative = detail::with_arrays(result, tape.tangents());
  return std::pair(std::move(result), std::move(derivative));
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
