// Wrappers that say how a kernel or a loop body is compiled.
#pragma once

#include <utility>

#include "kiln/detail/abi/mode.hpp"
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

/// A body of Kiln's own, which is to get derivatives as a user's does.
template <class F>
WithOption<F, KernelOption::differentiable> differentiable(F body) {
  return {body};
}

/// A body that calls a user's function but needs no derivatives, because its operation has a rule.
template <class F>
WithOption<F, KernelOption::underived> underived(F body) {
  return {body};
}

template <auto f>
struct Function {
  template <class... A>
  auto operator()(A&&... arguments) const -> decltype(f(std::forward<A>(arguments)...)) {
    return f(std::forward<A>(arguments)...);
  }
};

inline namespace KILN_DETAIL_MODE {

/// Whether the host's own compiler might fuse or reorder floating-point operations.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__FMA__) || defined(__FMA4__) || \
    defined(__AVX512F__) || !defined(__x86_64__)
inline constexpr bool host_may_contract = true;
#else
inline constexpr bool host_may_contract = false;
#endif

/// Whether a body of type `F` gets an option: only the plugin can give one to a single kernel.
template <class F, KernelOption option>
inline constexpr bool is_honored = has_plugin || (build_options & bit(option)) != 0 ||
                                   (option == KernelOption::strict_math && !host_may_contract);

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

/// `body`, with every index of a view or a `Local` checked.
template <class F>
detail::WithOption<F, detail::KernelOption::bounds_checks> checked(F body) {
  static_assert(
      detail::is_honored<F, detail::KernelOption::bounds_checks>,
      "kiln: checked needs the plugin. Without it, check all kernels with KILN_OPTIONS bounds-checks");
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
  static_assert(
      detail::is_honored<F, detail::KernelOption::strict_math>,
      "kiln: strict_math needs the plugin where the compiler may fuse. Without it, make all kernels "
      "strict with KILN_OPTIONS strict-math");
  return {body};
}

/// `body`, with a stack of at least this many bytes for each recursion. Without it a GPU gives 8 KiB.
template <std::uint32_t bytes, class F>
auto stack_bytes(F body) {
  static_assert(bytes >= 64 && bytes <= detail::max_stack_bytes, "kiln: a stack has from 64 bytes to 16 MiB");
  constexpr std::uint32_t option = detail::stack_option(32 - __builtin_clz(bytes - 1));
  return detail::WithOption<F, detail::KernelOption{option}>{body};
}

/// `body`, with each item held to so many registers on NVIDIA GPUs, as launch bounds do. More groups then run
/// at once, and larger ones, but the values that do not fit are kept in memory. Other devices ignore it.
template <int registers, class F>
auto max_registers(F body) {
  static_assert(registers >= 24 && registers <= 255, "kiln: max_registers takes a number from 24 to 255");
  return detail::WithOption<F, static_cast<detail::KernelOption>(detail::register_budget(registers))>{body};
}

/// A plain function as a kernel, a loop body or an operator. A pointer to it would be a host address.
template <auto f>
inline constexpr detail::Function<f> function;

}  // namespace kiln
