// Wrappers that say how a kernel or a loop body is compiled.
#pragma once

#include <utility>

#include "kiln/detail/abi/primitives.hpp"

namespace kiln {
namespace detail {

template <class F, KernelOption option>
struct WithOption {
  F body;

  template <class... A>
  auto operator()(A&&... arguments) const -> decltype(body(std::forward<A>(arguments)...)) {
    kiln_request(bit(option));
    return body(std::forward<A>(arguments)...);
  }
};

template <auto f>
struct Function {
  template <class... A>
  auto operator()(A&&... arguments) const -> decltype(f(std::forward<A>(arguments)...)) {
    return f(std::forward<A>(arguments)...);
  }
};

}  // namespace detail

/// `body`, with every index of a view or a `Local` checked. It needs the plugin.
template <class F>
detail::WithOption<F, detail::KernelOption::bounds_checks> checked(F body) {
  return {body};
}

/// `body`, free to reassociate, to approximate, and to ignore the sign of zero. NaN and infinity still hold.
template <class F>
detail::WithOption<F, detail::KernelOption::fast_math> fast_math(F body) {
  return {body};
}

/// `body`, with no multiplication and addition fused, so that devices agree bit for bit.
template <class F>
detail::WithOption<F, detail::KernelOption::strict_math> strict_math(F body) {
  return {body};
}

/// A plain function as a kernel, a loop body or an operator. A pointer to it would be a host address.
template <auto f>
inline constexpr detail::Function<f> function;

}  // namespace kiln
