// Checking a gradient against differences.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kiln/arrays/transfer.hpp"
#include "kiln/gradient/differences.hpp"
#include "kiln/gradient/transforms.hpp"

namespace kiln {
namespace detail {
inline namespace KILN_DETAIL_MODE {

template <class X>
HostValues numbers_of(X x, bool& is_double) {
  HostValues numbers;
  detail::for_each_array(x, [&]<class T, int Rank>(const Array<T, Rank>& array) {
    static_assert(Floating<Real<T>>, "kiln: check_gradient takes arrays of real or complex numbers");
    is_double &= sizeof(Real<T>) == sizeof(double);
    const std::vector<T> elements = kiln::to_host(array);
    const auto* first = reinterpret_cast<const Real<T>*>(elements.data());
    numbers.emplace_back(first, first + elements.size() * (sizeof(T) / sizeof(Real<T>)));
  });
  return numbers;
}

/// With `is_new`, the arrays are replaced rather than written.
template <class X>
void set_numbers(X& x, const HostValues& numbers, bool is_new) {
  auto next = numbers.begin();
  detail::for_each_array(x, [&]<class T, int Rank>(Array<T, Rank>& array) {
    const std::vector<Real<T>> parts(next->begin(), next->end());
    if (is_new) array = Array<T, Rank>(array.shape(), array.device());
    kiln::transfer(
        array, std::span(reinterpret_cast<const T*>(parts.data()), static_cast<std::size_t>(array.size())));
    ++next;
  });
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// Compares `vjp(f, arguments...)` with central differences, along one random direction for each array. It
/// calls `f` several times, with the arguments changed in place, and then puts their elements back. So `f`
/// must give the same result for the same arguments: let it call `seed` if it draws random numbers.
template <class F, class... X>
[[nodiscard]] GradientCheck check_gradient(F&& f, const X&... arguments) {
  const auto given = std::make_tuple(detail::computed(arguments)...);
  detail::CheckedFunction function{{}, true, {}, {}};
  function.arguments = detail::numbers_of(given, function.is_double);
  // The function may rebind what it is given.
  const auto call_with = [&](const detail::HostValues& numbers, const auto& call) {
    auto own = detail::rebindable(given);
    detail::set_numbers(own, numbers, false);
    return std::apply(call, own);
  };
  auto recorded = call_with(function.arguments, [&](auto&... each) { return kiln::vjp(f, each...); });
  static_cast<void>(detail::numbers_of(recorded.first, function.is_double));
  function.evaluate = [&](const detail::HostValues& numbers) {
    return detail::numbers_of(call_with(numbers, [&](auto&... each) { return detail::computed(f(each...)); }),
                              function.is_double);
  };
  function.pull_back = [&](const detail::HostValues& numbers) {
    auto weights = detail::rebindable(recorded.first);
    detail::set_numbers(weights, numbers, true);
    return detail::numbers_of(recorded.second(weights), function.is_double);
  };
  const GradientCheck check = detail::compare_with_differences(function);
  call_with(function.arguments, [](auto&...) {});
  return check;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
