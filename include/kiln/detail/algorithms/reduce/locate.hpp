// The reduction that finds the least or the greatest element, with its index.
#pragma once

#include <concepts>
#include <limits>
#include <type_traits>

#include "kiln/detail/algorithms/reduce.hpp"

namespace kiln::detail {

struct Locate {
  template <class T>
  Found<T> operator()(const T& value, Index index) const {
    return {value, index};
  }
};

/// The elements of `source` with their indices, as `Found`s.
template <class E>
struct Located {
  const E& source;
  Ramp<E::rank> indices;

  const auto& shape() const { return indices.shape(); }
  Call<Locate, std::index_sequence<0, 1>, FormulaOf<E>, Coordinate> formula() const {
    return {{}, {{detail::formula_of(source)}, {}}};
  }
  void list_operands(Operand*& next) const {
    detail::list_operands(source, next);
    indices.list_operands(next);
  }
};

/// Picks a NaN before any number, and the lower index among equals.
template <bool greater>
struct Pick {
  template <class T>
  static bool beats(const T& a, const T& b) {
    if constexpr (Floating<T>) {
      return !(greater ? a <= b : a >= b) & !is_nan(b);
    } else {
      return greater ? b < a : a < b;
    }
  }

  template <class T>
  Found<T> operator()(const Found<T>& a, const Found<T>& b) const {
    return select(b.index < a.index ? !beats(a.value, b.value) : beats(b.value, a.value), a, b);
  }
  template <class T>
  Found<T> kiln_in_order(const Found<T>& earlier, const Found<T>& later) const {
    return select(beats(later.value, earlier.value), earlier, later);
  }

  /// An integer that is lower for a value that beats another, and the same for two that tie.
  template <class T>
    requires(std::integral<T> || Floating<T>)
  auto kiln_key(const Found<T>& found) const {
    if constexpr (std::integral<T>) {
      return greater ? ~+found.value : +found.value;
    } else {
      const std::common_type_t<T, float> value = found.value;
      using Key = std::make_signed_t<Word<sizeof value>>;
      const auto bits = static_cast<Key>(bits_of(value));
      const Key magnitude = bits & std::numeric_limits<Key>::max();
      return is_nan(value) ? std::numeric_limits<Key>::min() : (bits < 0) != greater ? -magnitude : magnitude;
    }
  }

 private:
  template <class T>
  static Found<T> select(bool second, const Found<T>& a, const Found<T>& b) {
    return {second ? T(b.value) : T(a.value), second ? Index{b.index} : Index{a.index}};
  }
};

inline namespace KILN_DETAIL_MODE {

/// The index is row-major, over the axes that are removed.
template <bool greater, class E, int KeptRank>
void run_find(const Submission& submission, const E& source, const Removal<KeptRank>& removal,
              const Outputs& outputs) {
  const Rule<Found<typename E::value_type>, Pick<greater>> rule{};
  if (detail::lacks_terms(submission.operation(), source, removal, rule) || source.size() == 0) return;
  Shape<E::rank> steps;
  Index step = 1;
  for (int axis = E::rank - 1; axis >= 0; --axis) {
    if ((removal.axes >> axis & 1) != 0) steps[axis] = std::exchange(step, step * source.shape()[axis]);
  }
  const Located<E> located{source, {source.shape(), steps}};
  detail::run_rule<ValuesAndIndices>(submission, located, removal, rule, outputs);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
