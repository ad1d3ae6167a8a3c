// Running totals. With an `Axis`, each line along it is scanned and the result has the input's shape. Without
// one, all elements are scanned in row-major order, into a vector. With `into`, results are converted to its
// type. Each function takes an optional leading `Queue`.
#pragma once

#include "kiln/arrays/detail/scan.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// Running sums. Narrow integers are widened to 64 bits, and 16-bit floats to `float`.
template <ArrayLike E>
auto cumsum(const E& a, const LineOption auto&... options) {
  const detail::Partial<detail::Widened<typename E::value_type>> none;
  return detail::scan("cumsum", detail::Scan::inclusive, a, none, plus, options...);
}
auto cumsum(const Queue& queue, const ArrayLike auto& a, const LineOption auto&... options) {
  return kiln::cumsum(a, options..., queue);
}

/// Running products, widened in the same way.
template <ArrayLike E>
auto cumprod(const E& a, const LineOption auto&... options) {
  const detail::Partial<detail::Widened<typename E::value_type>> none;
  return detail::scan("cumprod", detail::Scan::inclusive, a, none, multiplies, options...);
}
auto cumprod(const Queue& queue, const ArrayLike auto& a, const LineOption auto&... options) {
  return kiln::cumprod(a, options..., queue);
}

/// Each element combined with those before it. `op` is associative, and needs no identity. A start value
/// among the options goes in front of each line.
template <ArrayLike E, ScanOption... Options>
auto inclusive_scan(const E& a, const auto& op, const Options&... options) {
  constexpr unsigned value = detail::option::number | detail::option::other;
  if constexpr (detail::option::count<value, Options...> == 0) {
    const detail::Partial<typename E::value_type> none;
    return detail::scan("inclusive_scan", detail::Scan::inclusive, a, none, op, options...);
  } else {
    const auto init = detail::start_of<E>(detail::option::find<value>(options...));
    return detail::scan<value>("inclusive_scan", detail::Scan::inclusive, a, init, op, options...);
  }
}
auto inclusive_scan(const Queue& queue, const ArrayLike auto& a, const auto& op,
                    const ScanOption auto&... options) {
  return kiln::inclusive_scan(a, op, options..., queue);
}

/// `init` combined with the elements before each one.
template <ArrayLike E>
auto exclusive_scan(const E& a, const auto& init, const auto& op, const LineOption auto&... options) {
  return detail::scan("exclusive_scan", detail::Scan::exclusive, a, detail::start_of<E>(init), op,
                      options...);
}
auto exclusive_scan(const Queue& queue, const ArrayLike auto& a, const auto& init, const auto& op,
                    const LineOption auto&... options) {
  return kiln::exclusive_scan(a, init, op, options..., queue);
}

}  // namespace kiln::inline KILN_DETAIL_MODE
