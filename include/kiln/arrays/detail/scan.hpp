// Prepares the input and the result of a scan.
#pragma once

#include <type_traits>

#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/scan.hpp"
#include "kiln/detail/expression/flat.hpp"

namespace kiln::detail {

enum class Scan : bool { inclusive, exclusive };

/// A scan's start value, in the type that it accumulates in.
template <class E, class Init>
auto start_of(const Init& init) {
  Require<!std::is_invocable_v<const Init&, ValueOf<E>, ValueOf<E>>,
          "kiln: write inclusive_scan(a, op, init) or exclusive_scan(a, init, op)">
      a_value;
  using T = Accumulator<Init, ValueOf<E>>;
  return Partial<T>(static_cast<T>(init));
}

inline namespace KILN_DETAIL_MODE {

/// The caller has dealt with the options of kind `own`.
template <unsigned own = 0, class T, class E, class Op, class... O>
auto scan(const char* operation, Scan kind, const E& source, const Partial<T>& init, const Op& op,
          const O&... options) {
  auto submission = detail::submit<option::axis | option::into | own>(operation, options...);
  Require<std::is_invocable_v<const Op&, const T&, const T&>,
          "kiln: a scan's operator takes two values of the accumulator's type">
      callable;
  auto combine = detail::device_function(op);
  detail::use(submission, source);
  Shape<option::count<option::axis, O...> != 0 ? E::rank : 1> shape;
  if constexpr (option::count<option::axis, O...> != 0) {
    shape = source.shape();
  } else {
    shape[0] = source.size();
  }
  const Lines lines = lines_along(operation, shape, detail::axis_among(operation, shape.rank, 0, options...));
  auto result = detail::result_among<T>(submission, shape, options...);
  using Out = typename decltype(result)::value_type;
  if (by_rule<Operation::scan>(submission, source, lines, kind, init, combine, result)) return result;
  [[maybe_unused]] const PauseFor<Out, E> pause;
  const DenseOutput<Out> output(submission, result, shape, source);
  if (result.empty()) return result;
  const Flat flat(submission, source);
  const ScanTerms<T, Out, FlatReader<E>, decltype(combine)> terms{flat.reader(), output.data(), init,
                                                                  kind == Scan::exclusive, combine};
  detail::scan_lines(submission, lines, terms);
  output.commit();
  note_overwritten(result.buffer(), result.elements());
  return result;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
