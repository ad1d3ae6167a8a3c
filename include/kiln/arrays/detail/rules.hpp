// Where an operation hands over to its rule while a gradient is taken. The rules are in gradient/rules.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/expression/parts.hpp"
#include "kiln/runtime/differentiation.hpp"

namespace kiln::detail {

enum class Operation : std::uint8_t {
  write,
  copy,
  overlapping_write,
  pad,
  reduce,
  find_extreme,
  softmax,
  normalize,
  covariance,
  correlation,
  scan,
  segmented_scan,
  segmented_reduce,
  reduce_by_key,
  gather,
  take_along_axis,
  filter,
  scatter,
  scatter_reduce,
  sort,
  sort_by_key,
  partition,
  top_k,
  quantiles,
  convolve,
  product,
  fused_product,
  sparse_product,
  solve_triangular,
  solve,
  inverse,
  determinant,
  cholesky,
  transform,
  exchange,
  sum_over_ranks,
};

/// Whether all the arrays of a formula hold integers.
template <class Formula>
inline constexpr bool reads_integers = true;
template <class T>
inline constexpr bool reads_integers<Load<T>> = std::integral<T>;
template <class F, class Sequence, class... Parts>
inline constexpr bool reads_integers<Call<F, Sequence, Parts...>> = (reads_integers<Parts> && ...);

struct NoPause {};

/// A variable of this type lets work read differentiated arrays if its results are integers, which are
/// constant between their jumps. Integers that are themselves differentiated are the bits of floats, so work
/// that reads nothing else stays refused.
template <class Result, class... E>
using PauseFor =
    std::conditional_t<std::integral<Result> && !(reads_integers<FormulaOf<E>> && ...), Pause, NoPause>;

inline namespace KILN_DETAIL_MODE {

template <Operation operation>
struct RuleOf {};

/// Whether a rule has done the operation's work. It is looked for at the end of the file, so the order of the
/// includes does not matter, and a file without <kiln/gradient.hpp> compiles none. Work that no rule takes is
/// refused if it reads a differentiated array.
template <Operation operation, class... A>
bool by_rule([[maybe_unused]] const A&... arguments) {
  if constexpr (requires { apply_rule(RuleOf<operation>{}, arguments...); }) {
    return is_differentiating() && apply_rule(RuleOf<operation>{}, arguments...);
  } else {
    return false;
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
