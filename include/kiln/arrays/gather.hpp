// Reading and writing elements at positions that an array of integers gives. Without an `Axis` a position is
// a row-major index. With one, `indices` is a vector that picks whole slices along that axis. An index that
// is out of range fails the kernel, and the next wait reports it with the extent.
// Each function takes an optional leading `Queue`.
#pragma once

#include "kiln/arrays/detail/gather.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The elements of `a` at `indices`.
template <ArrayLike E, LineOption... Options>
auto gather(const E& a, const ArrayLike auto& indices, const Options&... options) {
  auto submission = detail::submit<detail::option::axis | detail::option::into>("gather", options...);
  const auto picked = detail::picking("gather", a.shape(), indices, options...);
  detail::use_operands(submission, detail::operands_of(a, indices));
  auto result = detail::result_among<typename E::value_type>(submission, picked.first, options...);
  if (detail::by_rule<detail::Operation::gather>(submission, a, indices, picked.second, result))
    return result;
  [[maybe_unused]] const detail::PauseFor<typename E::value_type, E, std::remove_cvref_t<decltype(indices)>>
      pause;
  const detail::DenseOutput output(submission, result, picked.first, a, indices);
  if (result.empty()) return result;
  detail::gather_elements<detail::has_axis<Options...>>(submission, picked.second, a, indices, output.data());
  output.commit();
  return result;
}
auto gather(const Queue& queue, const ArrayLike auto& a, const ArrayLike auto& indices,
            const LineOption auto&... options) {
  return kiln::gather(a, indices, options..., queue);
}

/// Writes `values`, or one value, at `indices`, which must all differ unless their values are equal.
template <class T, int Rank>
void scatter(const Array<T, Rank>& a, const ArrayLike auto& indices, const auto& values,
             const AxisOption auto&... axis) {
  detail::scatter<false>("scatter", a, indices, values, axis...);
}
template <class T, int Rank>
void scatter(const Queue& queue, const Array<T, Rank>& a, const ArrayLike auto& indices, const auto& values,
             const AxisOption auto&... axis) {
  kiln::scatter(a, indices, values, axis..., queue);
}

/// Adds `values`, or one value, at `indices`, which may repeat. The additions are atomic, in no fixed order.
template <class T, int Rank>
void scatter_add(const Array<T, Rank>& a, const ArrayLike auto& indices, const auto& values,
                 const AxisOption auto&... axis) {
  detail::scatter<true>("scatter_add", a, indices, values, axis...);
}
template <class T, int Rank>
void scatter_add(const Queue& queue, const Array<T, Rank>& a, const ArrayLike auto& indices,
                 const auto& values, const AxisOption auto&... axis) {
  kiln::scatter_add(a, indices, values, axis..., queue);
}

}  // namespace kiln::inline KILN_DETAIL_MODE
