// Derivatives of functions of numbers, in kernels and on the host, and ways to overrule them.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "kiln/detail/abi/derivative_marks.hpp"
#include "kiln/detail/abi/mode.hpp"
#include "kiln/kernel/print.hpp"
#include "kiln/kernel/unroll.hpp"

namespace kiln {
namespace detail {

template <class T>
concept FloatOrDouble = std::same_as<T, float> || std::same_as<T, double>;

template <class T>
inline constexpr bool is_real_array = false;
template <FloatOrDouble T, std::size_t N>
inline constexpr bool is_real_array<std::array<T, N>> = true;

/// What `derivative` takes a derivative along.
template <class T>
concept FloatsOrDoubles = FloatOrDouble<T> || is_real_array<T>;

template <class T>
inline constexpr bool has_tangent = FloatOrDouble<T>;
template <class T, std::size_t N>
inline constexpr bool has_tangent<std::array<T, N>> = has_tangent<T>;

inline namespace KILN_DETAIL_MODE {

/// `x` with no derivative, if it is made of floating-point numbers.
template <class T>
T detached(T x) {
  if constexpr (has_plugin && std::same_as<T, float>) {
    return kiln_constantf(x);
  } else if constexpr (has_plugin && std::same_as<T, double>) {
    return kiln_constant(x);
  } else if constexpr (is_real_array<T>) {
    unroll<std::tuple_size_v<T>>([&](int k) { x[k] = detail::detached(x[k]); });
  }
  return x;
}

/// `y`, whose derivative also has `slope` times that of `x`. For an array `y` that is a slope for each
/// element.
template <class Y, class X, class Slope>
Y attached(Y y, const X& x, const Slope& slope) {
  if constexpr (!FloatsOrDoubles<X>) {
    return y;
  } else if constexpr (!FloatOrDouble<Y>) {
    unroll<std::tuple_size_v<Y>>([&](int k) { y[k] = detail::attached(y[k], x, slope[k]); });
  } else if constexpr (is_real_array<X>) {
    unroll<std::tuple_size_v<X>>([&](int k) { y = detail::attached(y, x[k], slope[k]); });
  } else if constexpr (std::same_as<Y, float>) {
    y = kiln_attachf(y, static_cast<float>(x), static_cast<float>(slope));
  } else {
    y = kiln_attach(y, static_cast<double>(x), static_cast<double>(slope));
  }
  return y;
}

/// `x`, whose derivative is 1 in its element `along`, and 0 in the others.
template <class X>
X seeded(int scope, X x, int along) {
  if constexpr (std::same_as<X, float>) {
    x = kiln_seedf(scope, x, along == 0 ? 1 : 0);
  } else if constexpr (std::same_as<X, double>) {
    x = kiln_seed(scope, x, along == 0 ? 1 : 0);
  } else {
    unroll<std::tuple_size_v<X>>([&](int k) { x[k] = detail::seeded(scope, x[k], along - k); });
  }
  return x;
}

template <class Y>
Y tangent_of(int scope, Y y) {
  if constexpr (std::same_as<Y, float>) {
    y = kiln_tangentf(scope, y);
  } else if constexpr (std::same_as<Y, double>) {
    y = kiln_tangent(scope, y);
  } else {
    unroll<std::tuple_size_v<Y>>([&](int k) { y[k] = detail::tangent_of(scope, y[k]); });
  }
  return y;
}

/// The derivative of `f` at `x` along one of its elements.
template <class Y, class F, class X>
Y partial_derivative(const F& f, const X& x, int along) {
  const int scope = kiln_scope_begin();
  const Y slope = detail::tangent_of<Y>(scope, f(detail::seeded(scope, x, along)));
  kiln_scope_end(scope);
  if (const char* cause = kiln_scope_failure()) require(false, cause, Site{});
  return slope;
}

/// `Y` with `N` numbers in the place of each.
template <class Y, std::size_t N>
struct JacobianOf {
  using type = std::array<Y, N>;
};
template <class Y, std::size_t M, std::size_t N>
struct JacobianOf<std::array<Y, M>, N> {
  using type = std::array<typename JacobianOf<Y, N>::type, M>;
};

template <class Whole, class Y>
void set_column(Whole& whole, int column, const Y& y) {
  if constexpr (FloatOrDouble<Y>) {
    whole[column] = y;
  } else {
    unroll<std::tuple_size_v<Y>>([&](int k) { detail::set_column(whole[k], column, y[k]); });
  }
}

template <class F, class Slopes>
struct WithDerivative {
  F function;
  Slopes slopes;

  template <class... X>
  auto operator()(const X&... x) const {
    auto y = function(detail::detached(x)...);
    static_assert(has_tangent<decltype(y)>,
                  "kiln: a function with a rule returns a float, a double or a std::array of them");
    if constexpr (has_plugin && sizeof...(X) == 1) {
      y = detail::attached(y, x..., slopes(x...));
    } else if constexpr (has_plugin) {
      const auto all = slopes(x...);
      static_assert(std::tuple_size_v<decltype(all)> == sizeof...(X),
                    "kiln: a rule returns one slope for each argument, in a std::array or a std::tuple");
      [&]<std::size_t... k>(std::index_sequence<k...>) {
        using std::get;
        ((y = detail::attached(y, x, get<k>(all))), ...);
      }(std::index_sequence_for<X...>{});
    }
    return y;
  }
};

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// The derivative of `f` at `x`, in a kernel or on the host. `x` and the result of `f` are each a `float`, a
/// `double` or a `std::array` of them. For an array `x` each number of that result becomes an array, so this
/// is a gradient or a Jacobian, and calls `f` once for each element. It needs the plugin.
template <class F, detail::FloatsOrDoubles X>
auto derivative(const F& f, const X& x) {
  using Y = std::remove_cvref_t<std::invoke_result_t<const F&, X>>;
  static_assert(detail::has_tangent<Y>,
                "kiln: derivative takes a function that returns a float, a double or a std::array of them");
  require(detail::has_plugin, "derivative: it needs the Kiln plugin; build the file with kiln-c++");
  if constexpr (detail::FloatOrDouble<X>) {
    if constexpr (detail::has_plugin) return detail::partial_derivative<Y>(f, x, 0);
    return Y{};
  } else {
    typename detail::JacobianOf<Y, std::tuple_size_v<X>>::type whole{};
    if constexpr (detail::has_plugin) {
      kiln::unroll<std::tuple_size_v<X>>(
          [&](int k) { detail::set_column(whole, k, detail::partial_derivative<Y>(f, x, k)); });
    }
    return whole;
  }
}

/// The number `x`, or a `std::array` of them, through which no derivative passes.
template <detail::FloatsOrDoubles X>
X constant(const X& x) {
  return detail::detached(x);
}

/// The function `f`, whose derivative with respect to its arguments is what `slopes` returns for them. For
/// one argument that has the form which `derivative` returns. For several it is a `std::array` or a
/// `std::tuple` with one such slope for each; those of integers are ignored. Each of the two is a lambda or
/// `kiln::function<f>`.
template <class F, class Slopes>
constexpr detail::WithDerivative<F, Slopes> with_derivative(F f, Slopes slopes) {
  return {f, slopes};
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
