// How a CPU body evaluates a formula over a block.
//
// A costly function of some of the operands, such as `tanh(row)` in `x * tanh(row)`, is a *part*. It has a
// loop of its own, which the walk runs only as often as those operands change. Its result then takes the
// place of its first operand.
#pragma once

#include <utility>

#include "kiln/detail/expression/formula.hpp"
#include "kiln/detail/expression/math.hpp"
#include "kiln/loops/blocks.hpp"

namespace kiln::detail {

template <class Sequence>
class RowOfBlock;

/// One row of each operand.
template <std::size_t... j>
class RowOfBlock<std::index_sequence<j...>> {
 public:
  RowOfBlock(const BlockOperand* operands, Index row)
      : data_{operands[j].data + row * operands[j].row_bytes...},
        first_{operands[j].first + row * operands[j].row_step...},
        step_{operands[j].step...} {}

  /// Element `k` of a formula whose first operand has the number `at`.
  template <int at, class Formula>
  auto read(const Formula& formula, Index k) const {
    const Index offsets[] = {((Formula::coordinates << at >> j & 1) != 0 ? first_[j] + k * step_[j] : k)...};
    Slots<typename Formula::Fetched, 1> fetched;
    Formula::template fetch<at>(fetched.values[0], data_, offsets);
    return formula.compute(fetched.values[0]);
  }

 private:
  const void* data_[sizeof...(j)];
  Index first_[sizeof...(j)], step_[sizeof...(j)];
};

template <int count>
using BlockRow = RowOfBlock<std::make_index_sequence<count>>;

/// Stores the block's elements of a formula at `to`, whose rows are `row_bytes` apart.
template <class T, int at, class Formula, int count>
void write_block(const Formula& formula, const Blocks<count>& blocks, void* to, Index row_bytes) {
  const Block& block = blocks.header.block;
  KILN_DETAIL_UNROLL(1)
  for (Index number = 0; number < block.rows; ++number) {
    const BlockRow<count> row(blocks.operands, number);
    T* const out = reinterpret_cast<T*>(static_cast<std::byte*>(to) + number * row_bytes);
    for_each_independent(block.count,
                         [&](Index k) { out[k] = detail::convert<T>(row.template read<at>(formula, k)); });
  }
}

/// Marks a function object for `is_costly`.
template <class F>
struct Costly : F {};

template <class F, class... Listed>
inline constexpr bool is_among = (__is_same(F, Listed) || ...);

/// Whether a function takes far longer than a store and a load do.
template <class F>
inline constexpr bool is_costly =
    is_among<F, Sqrt, Cbrt, Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Sin, Cos, Tan, Asin, Acos, Atan, Sinh,
             Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc, Tgamma, Lgamma, Atan2, Hypot, Fmod, Power>;
template <class F>
inline constexpr bool is_costly<Costly<F>> = true;
template <class T, class Op>
inline constexpr bool is_costly<InType<T, Op>> = is_costly<Op>;

/// The fewest operands that a costly function within a formula depends on, other than none.
template <class Formula>
inline constexpr int fewest_costly = max_operands;
template <class F, class Sequence, class... Inner>
inline constexpr int fewest_costly<Call<F, Sequence, Inner...>> = [] {
  constexpr int own = Call<F, Sequence, Inner...>::operands;
  int fewest = is_costly<F> && own != 0 ? own : max_operands;
  ((fewest = fewest_costly<Inner> < fewest ? fewest_costly<Inner> : fewest), ...);
  return fewest;
}();

/// Reads what a part of `count` operands has computed.
template <class T, int count>
struct PartResult : Load<T> {
  static constexpr int operands = count;
};

/// The parts of a formula whose first operand has the number `at`. This is the case with none.
template <class Formula, int at = 0, bool = (fewest_costly<Formula> <= Formula::operands),
          bool whole = fewest_costly<Formula> == Formula::operands>
struct PartsOf {
  /// Tells the walk of them.
  static void list(BlockOperand* /*operands*/) {}
  /// Runs the block's step if that is one of theirs, and says whether it was.
  static bool compute(const Formula& /*formula*/, const auto& /*blocks*/) { return false; }
  /// The formula that reads their results.
  static const Formula& rest(const Formula& formula) { return formula; }
};

/// The formula is a part.
template <class Formula, int at>
struct PartsOf<Formula, at, true, true> {
  using T = std::remove_cvref_t<decltype(std::declval<const Formula&>().compute(
      std::declval<const typename Formula::Fetched&>()))>;

  static void list(BlockOperand* operands) {
    operands[at].part_operands = Formula::operands;
    operands[at].part_bytes = sizeof(T);
  }
  static bool compute(const Formula& formula, const auto& blocks) {
    const Block& block = blocks.header.block;
    if (static_cast<int>(block.step) != static_cast<int>(BlockStep::part) + at) return false;
    detail::write_block<T, at>(formula, blocks, block.to, block.to_row_step * Index{sizeof(T)});
    return true;
  }
  static PartResult<T, Formula::operands> rest(const Formula& /*formula*/) { return {}; }
};

/// They lie further down.
template <class F, std::size_t... k, class... Inner, int at>
struct PartsOf<Call<F, std::index_sequence<k...>, Inner...>, at, true, false> {
  using Formula = Call<F, std::index_sequence<k...>, Inner...>;
  template <std::size_t place, class Argument>
  using Below = PartsOf<Argument, at + Formula::template operands_before<place>>;

  static void list(BlockOperand* operands) { (Below<k, Inner>::list(operands), ...); }
  static bool compute(const Formula& formula, const auto& blocks) {
    return (Below<k, Inner>::compute(detail::stored<k>(formula.parts), blocks) || ...);
  }
  static auto rest(const Formula& formula) {
    return Call<F, std::index_sequence<k...>,
                std::remove_cvref_t<decltype(Below<k, Inner>::rest(std::declval<const Inner&>()))>...>{
        formula.function, {{Below<k, Inner>::rest(detail::stored<k>(formula.parts))}...}};
  }
};

}  // namespace kiln::detail
