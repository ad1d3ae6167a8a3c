// Asks whether a user's function can be called, without mistaking an error inside it for a wrong signature.
//
// `std::is_invocable` compiles the body of a generic lambda to find its return type, so it also says no to
// one with a typo. The user would then be told to mend a signature that is right.
#pragma once

#include <type_traits>
#include <utility>

#include "kiln/kernel/wrappers.hpp"

namespace kiln::detail {

template <class F>
struct Unwrap : std::type_identity<F> {};
template <class F, KernelOption option>
struct Unwrap<WithOption<F, option>> : Unwrap<F> {};
template <auto f>
struct Unwrap<Function<f>> : std::type_identity<decltype(f)> {};

/// The user's own function, inside any `checked`, `fast_math`, `strict_math` or `function`.
template <class F>
using Unwrapped = typename Unwrap<F>::type;

struct TakesAnything {
  void operator()(...);
};

template <class F>
struct BesideRival : F, TakesAnything {};

/// The name is ambiguous in a derived class just if `F` has it too.
template <class F>
concept HasCallOperator =
    std::is_class_v<F> && !std::is_final_v<F> && !requires { &BesideRival<F>::operator(); };

/// The rival, which is not const, is the better match for the object, and a const operator of `F` that takes
/// the arguments is the better match for those. So the call is ambiguous just if there is one, and no body is
/// compiled.
template <class F>
struct WithRival : F, TakesAnything {
  using F::operator();
  using TakesAnything::operator();
};

template <class F, class... A>
concept HasMatchingOperator =
    HasCallOperator<F> && !requires(WithRival<F>& both) { both(std::declval<A>()...); };

/// Whether a const `F` has a signature that takes `A...`, whatever its body holds.
template <class F, class... A>
concept Accepts = HasMatchingOperator<Unwrapped<F>, A...> || std::is_invocable_v<const F&, A...>;

template <class F, class... A>
constexpr void make_call(const F& f, A... arguments) {
  static_cast<void>(f(static_cast<A>(arguments)...));
}

/// Compiles a call that `F` accepts, so that the compiler reports any error in it, once. Returns whether
/// there was none. The return type is deduced so that this happens at once, before the caller goes on.
template <class F, class... A>
constexpr auto call_compiles() {
  using Result [[maybe_unused]] = decltype(std::declval<const Unwrapped<F>&>()(std::declval<A>()...));
  // A body that declares its return type is compiled only when something calls it.
  if constexpr (std::is_invocable_v<const F&, A...>) static_cast<void>(&make_call<Unwrapped<F>, A&&...>);
  return requires(const Unwrapped<F>& f) { f(std::declval<A>()...); };
}

/// Whether `F` accepts `A...`, and the compiler has then reported an error in it.
template <class F, class... A>
constexpr auto has_error() {
  if constexpr (Accepts<F, A...>) {
    return !call_compiles<F, A...>();
  } else {
    return false;
  }
}

}  // namespace kiln::detail
