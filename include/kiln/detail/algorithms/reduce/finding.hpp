// Finds the least or the greatest element, in the forms that the options ask for.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kiln/detail/algorithms/reduce/locate.hpp"
#include "kiln/detail/algorithms/reduce/reduce_with.hpp"

namespace kiln::detail {

inline namespace KILN_DETAIL_MODE {

template <bool greater, class E>
auto find_extreme(Submission&& submission, const E& source) {
  using Result = Found<typename E::value_type>;
  detail::use(submission, source);
  std::byte result[sizeof(Result)];
  detail::run_find<greater>(submission, source, Removal<0>{}, {.on_host = result});
  return from_bytes<Result>(result);
}

template <bool greater, class E>
auto find_extreme(Submission&& submission, const E& source, Axis axis) {
  const auto removal = detail::removal_of(submission.operation(), source.shape(), axis);
  detail::use(submission, source);
  const Device device = submission.queue().device();
  const Array<typename E::value_type, E::rank - 1> values(removal.kept, device);
  const Array<Index, E::rank - 1> indices(removal.kept, device);
  detail::run_find<greater>(submission, source, removal, {{values.data(), indices.data()}, values.strides()});
  return Found<std::remove_const_t<decltype(values)>, std::remove_const_t<decltype(indices)>>{values,
                                                                                              indices};
}

template <bool greater, class E, int KeptRank>
void find_indices(Submission& submission, const E& source, const Removal<KeptRank>& removal,
                  const Array<Index, KeptRank>& indices) {
  check_shape(submission.operation(), indices.shape(), removal.kept);
  const Output output(submission, indices, detail::operands_of(source), Writing::strided,
                      repacking_kernel<Index>());
  detail::run_find<greater>(submission, source, removal,
                            {{nullptr, output.operand().data}, output.operand().strides});
  output.commit();
}

template <bool greater, class E>
Index index_of_extreme(Submission&& submission, const E& source) {
  return detail::find_extreme<greater>(std::move(submission), source).index;
}
template <bool greater, class E>
auto index_of_extreme(Submission&& submission, const E& source, Axis axis) {
  return detail::find_extreme<greater>(std::move(submission), source, axis).index;
}
template <bool greater, class E, int Rank>
void index_of_extreme(Submission&& submission, const E& source, const Into<Index, Rank>& into) {
  detail::find_indices<greater>(submission, source, Removal<0>{}, detail::only_element(submission, into));
}
template <bool greater, class E>
void index_of_extreme(Submission&& submission, const E& source, Axis axis,
                      const Into<Index, E::rank - 1>& into) {
  detail::find_indices<greater>(submission, source,
                                detail::removal_of(submission.operation(), source.shape(), axis), into.array);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
