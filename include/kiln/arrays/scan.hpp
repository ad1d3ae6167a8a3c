// Running totals. With an `Axis`, each line along it is scanned and the result has the input's shape. Without
// one, all elements are scanned in row-major order, into a vector. With `into`, results are converted to its
// type.
#pragma once

#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/scan.hpp"
#include "kiln/detail/expression/flat.hpp"

namespace kiln {
namespace detail {

enum class Scan : bool { inclusive, exclusive };

inline namespace KILN_DETAIL_MODE {

template <class T, ArrayLike E, class Op, class... O>
auto scan(Submission&& submission, Scan kind, const E& source, const Partial<T>& init, const Op& op,
          const O&... options) {
  static_assert(check_callable<Op>() && std::is_invocable_v<const Op&, const T&, const T&>,
                "kiln: a scan's operator takes two values of the accumulator's type");
  detail::use(submission, source);
  Shape<has_axis<O...> ? E::rank : 1> shape;
  if constexpr (has_axis<O...>) {
    shape = source.shape();
  } else {
    shape[0] = source.size();
  }
  const Lines lines = lines_along(submission.operation(), shape, detail::axis_among(0, options...));
  auto result = detail::result_among<T>(submission, shape, options...);
  using Out = typename decltype(result)::value_type;
  const DenseOutput<Out> output(submission, result, shape, source);
  if (result.empty()) return result;

  const Flat flat(submission, source);
  const ScanTerms<T, Out, FlatReader<E>, Op> terms{flat.reader(), output.data(), init,
                                                   kind == Scan::exclusive, op};
  detail::scan_lines(submission, lines, terms);
  output.commit();
  return result;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// Running sums. Narrow integers are widened to 64 bits, and 16-bit floats to `float`.
template <ArrayLike E, detail::LineOption... O>
auto cumsum(const E& source, const O&... options) {
  return detail::scan<detail::Widened<typename E::value_type>>({"cumsum", nullptr}, detail::Scan::inclusive,
                                                               source, {}, plus, options...);
}
template <ArrayLike E, detail::LineOption... O>
auto cumsum(const Queue& queue, const E& source, const O&... options) {
  return detail::scan<detail::Widened<typename E::value_type>>({"cumsum", &queue}, detail::Scan::inclusive,
                                                               source, {}, plus, options...);
}

/// Running products, widened in the same way.
template <ArrayLike E, detail::LineOption... O>
auto cumprod(const E& source, const O&... options) {
  return detail::scan<detail::Widened<typename E::value_type>>({"cumprod", nullptr}, detail::Scan::inclusive,
                                                               source, {}, multiplies, options...);
}
template <ArrayLike E, detail::LineOption... O>
auto cumprod(const Queue& queue, const E& source, const O&... options) {
  return detail::scan<detail::Widened<typename E::value_type>>({"cumprod", &queue}, detail::Scan::inclusive,
                                                               source, {}, multiplies, options...);
}

/// Each element combined with those before it. `op` is associative, and needs no identity.
template <ArrayLike E, class Op, detail::LineOption... O>
auto inclusive_scan(const E& source, const Op& op, const O&... options) {
  return detail::scan<typename E::value_type>({"inclusive_scan", nullptr}, detail::Scan::inclusive, source,
                                              {}, op, options...);
}
template <ArrayLike E, class Op, detail::LineOption... O>
auto inclusive_scan(const Queue& queue, const E& source, const Op& op, const O&... options) {
  return detail::scan<typename E::value_type>({"inclusive_scan", &queue}, detail::Scan::inclusive, source, {},
                                              op, options...);
}

/// The same, with `init` in front of each line.
template <ArrayLike E, class Op, class Init, detail::LineOption... O>
  requires(!detail::LineOption<Init>)
auto inclusive_scan(const E& source, const Op& op, const Init& init, const O&... options) {
  using T = detail::Accumulator<Init, typename E::value_type>;
  return detail::scan({"inclusive_scan", nullptr}, detail::Scan::inclusive, source,
                      detail::Partial<T>(static_cast<T>(init)), op, options...);
}
template <ArrayLike E, class Op, class Init, detail::LineOption... O>
  requires(!detail::LineOption<Init>)
auto inclusive_scan(const Queue& queue, const E& source, const Op& op, const Init& init,
                    const O&... options) {
  using T = detail::Accumulator<Init, typename E::value_type>;
  return detail::scan({"inclusive_scan", &queue}, detail::Scan::inclusive, source,
                      detail::Partial<T>(static_cast<T>(init)), op, options...);
}

/// `init` combined with the elements before each one.
template <ArrayLike E, class Init, class Op, detail::LineOption... O>
auto exclusive_scan(const E& source, const Init& init, const Op& op, const O&... options) {
  using T = detail::Accumulator<Init, typename E::value_type>;
  return detail::scan({"exclusive_scan", nullptr}, detail::Scan::exclusive, source,
                      detail::Partial<T>(static_cast<T>(init)), op, options...);
}
template <ArrayLike E, class Init, class Op, detail::LineOption... O>
auto exclusive_scan(const Queue& queue, const E& source, const Init& init, const Op& op,
                    const O&... options) {
  using T = detail::Accumulator<Init, typename E::value_type>;
  return detail::scan({"exclusive_scan", &queue}, detail::Scan::exclusive, source,
                      detail::Partial<T>(static_cast<T>(init)), op, options...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
