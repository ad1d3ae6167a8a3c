// Finds the shapes of gathers and scatters, and prepares the destinations of scatters.
#pragma once

#include <concepts>

#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/gather.hpp"
#include "kiln/detail/expression/promotion.hpp"

namespace kiln::detail {

template <class... O>
inline constexpr bool has_axis = option::count<option::axis, O...> > 0;

/// The shape of what `indices` picks from an array of the given shape, and the lines that it picks along.
template <int Rank, class I, class... O>
auto picking(const char* operation, Shape<Rank> shape, const I& indices, const O&... options) {
  Require<Integer<ValueOf<I>>,
          "kiln: indices are integers. To pick elements by a condition, use filter or where">
      integers;
  if constexpr (has_axis<O...>) {
    Require<I::rank == 1, "kiln: along an Axis, the indices are a vector"> vector;
    const int axis = detail::axis_among(operation, Rank, 0, options...);
    const Lines lines = lines_along(operation, shape, axis);
    shape[axis] = indices.size();
    return std::pair{shape, lines};
  } else {
    return std::pair{indices.shape(), Lines{.length = shape.count()}};
  }
}

inline namespace KILN_DETAIL_MODE {

template <bool adds, class T, int Rank, class I, class E, class... O>
void scatter(const char* operation, const Array<T, Rank>& destination, const I& indices, const E& values,
             const O&... options) {
  Require<(!adds || kind_of<ValueOf<E>> <= kind_of<T>),
          "kiln: the array cannot hold the fractions that scatter_add would add. Give it "
          "floating-point elements, or convert the values with kiln::astype">
      fits;
  auto submission = detail::submit<option::axis>(operation, options...);
  const auto picked = detail::picking(operation, destination.shape(), indices, options...);
  if constexpr (!ArrayLike<E>) {
    const auto repeated = kiln::map([value = scalar_to_store<T>(operation, values)](Index) { return value; },
                                    Ramp(picked.first));
    detail::scatter<adds>(operation, destination, indices, repeated, options...);
  } else {
    check_shape(operation, values.shape(), picked.first);
    if (values.size() == 0 || by_rule<Operation::scatter>(submission, std::bool_constant<adds>{}, destination,
                                                          indices, values, picked.second))
      return;
    [[maybe_unused]] const PauseFor<T, I, E> pause;
    const Output output(submission, destination, detail::operands_of(indices, values), Writing::dense,
                        repacking_kernel<T>());
    output.preload();
    detail::scatter_elements<has_axis<O...>, adds>(submission, picked.second, values, indices,
                                                   static_cast<T*>(output.operand().data));
    output.commit();
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
