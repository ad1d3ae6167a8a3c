// Writing arrays, expressions and scalars to arrays, old and new.
#pragma once

#include <type_traits>

#include "kiln/arrays/detail/rules.hpp"
#include "kiln/arrays/expression.hpp"
#include "kiln/detail/algorithms/copy.hpp"
#include "kiln/detail/expression/promotion.hpp"
#include "kiln/detail/expression/repacking.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// The address of an array for one of Kiln's own kernels. `data()` would note that a user holds it.
template <class T, int Rank>
T* address_of(const Array<T, Rank>& array) {
  return static_cast<T*>(Operand(array).data);
}

/// Writes to memory that is not empty, and that kernels may write while they read the source.
template <class T, class E>
void write_values(const Submission& submission, const Operand& to, const E& source) {
  if constexpr (is_array<E> && std::is_same_v<typename E::value_type, T>) {
    detail::copy_elements<Bits<T>>(submission, to, source);
  } else {
    Require<std::is_constructible_v<T, const typename E::value_type&>,
            "kiln: the values do not convert to the type of the destination's elements">
        converts;
    // Met here rather than in the kernel, an expression that is too long gives a shorter error.
    static_assert(sizeof(Reader<FormulaOf<E>>) > 0);
    Operand operands[FormulaOf<E>::operands + 1];
    Operand* next = operands;
    detail::list_operands(source, next);
    *next = to;
    detail::write_elements<T>(submission, detail::formula_of(source), operands);
  }
}

/// The same, with any derivatives. `Rank` is that of the destination.
template <class T, int Rank, class E>
void write_source(const Submission& submission, const Operand& to, const E& source) {
  [[maybe_unused]] const PauseFor<T, E> pause;
  if (!by_rule<Operation::write>(submission, std::type_identity<Array<T, Rank>>{}, to, source))
    detail::write_values<T>(submission, to, source);
}

/// A new row-major array with the elements of `source`.
template <class T, ArrayLike E>
Array<T, E::rank> evaluate(Submission&& submission, const E& source) {
  detail::use(submission, source);
  Array<T, E::rank> result(source.shape(), submission.queue().device());
  if (!result.empty()) detail::write_source<T, E::rank>(submission, result, source);
  return result;
}

// The members of `Array` find these through their first argument.

template <class T, class E>
Array<T, E::rank> evaluated(Mode /*mode*/, T* /*type*/, const E& source) {
  return detail::evaluate<T>({source.operation(), nullptr}, source);
}

template <class T, int Rank>
void fill_elements(Mode /*mode*/, Submission&& submission, const Array<T, Rank>& array, const T& value) {
  const Operand target[] = {array};
  use_destination(submission, target[0]);
  if (array.empty()) return;
  // Drivers fill short patterns faster than a kernel starts.
  if (sizeof(T) <= 4 && array.is_contiguous()) {
    fill_contiguous(submission.queue(), array, &value);
  } else {
    detail::write_elements<Bits<T>>(submission, Constant<Bits<T>>{from_bytes<Bits<T>>(&value)}, target);
  }
}

template <class T, int Rank, class E>
void assign_elements(Mode mode, Submission&& submission, const Array<T, Rank>& array, const E& source) {
  if constexpr (!ArrayLike<E>) {
    const T value = detail::scalar_to_store<T>(submission.operation(), source);
    detail::fill_elements(mode, std::move(submission), array, value);
  } else {
    Require<(E::rank <= Rank), "kiln: the source has more axes than the destination"> ranks;
    Shape<Rank> unused;
    broadcast_strides(submission.operation(), source.shape(), source.shape(), array.shape(), unused);
    if (by_rule<Operation::overlapping_write>(submission, array, source)) return;
    const Output output(submission, array, detail::operands_of(source), Writing::elementwise,
                        repacking_kernel<T>());
    if (array.empty()) return;
    detail::write_source<T, Rank>(submission, output.operand(), source);
    output.commit();
  }
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
