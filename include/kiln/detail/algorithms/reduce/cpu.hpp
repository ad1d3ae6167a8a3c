// How a CPU reads the terms of an array's reduction, and stores its results.
#pragma once

#include <cstdint>
#include <limits>

#include "kiln/detail/algorithms/block_formula.hpp"
#include "kiln/detail/algorithms/reduce/plan.hpp"
#include "kiln/loops/reduction/cpu.hpp"

namespace kiln::detail {

/// The most elements in a row of the step `pick`.
inline constexpr Index longest_pick = 2048;

/// Plans the walk over `sources`, which broadcast to `shape`, and queues it. `axes` has a bit for each
/// reduced axis. A result takes `result_bytes`, and its index, if there is one, is the last operand of
/// `blocks`.
[[gnu::visibility("default")]] void start_cpu_reduction(const PendingLaunch& launch, BlocksToFill blocks,
                                                        std::span<const Operand> sources,
                                                        std::span<const Index> shape, std::uint32_t axes,
                                                        const Outputs& outputs, TotalLayout layout,
                                                        Index result_bytes);

/// Where `key` first is among `keys`.
template <class Key>
Index place_of(Key key, const Key* keys, Index count) {
  std::uint32_t first = longest_pick;
  for (std::uint32_t k = 0; k < static_cast<std::uint32_t>(count); ++k) {
    const std::uint32_t candidate = k | (keys[k] == key ? 0 : longest_pick);
    first = candidate < first ? candidate : first;
  }
  return first;
}

inline namespace KILN_DETAIL_MODE {

/// The `Terms` of a `CpuReduction`.
template <class Formula, class R, class Out>
struct BlockTerms {
  using T = typename R::Total;
  /// Two loops read the terms, so a costly formula is a part even as a whole, and is compiled once.
  using Parts = PartsOf<Formula>;
  static constexpr bool locates = std::is_same_v<Out, ValuesAndIndices>;
  static constexpr int target = Formula::operands;
  static constexpr int count = target + (locates ? 2 : 1);

  Blocks<count> blocks;
  Formula formula;
  R rule;

  static constexpr bool picks = requires(const R& rule, const T& term) { rule.op.kiln_key(term); };
  static constexpr TotalLayout layout = {Lanes<T>::layout.word_bytes, Lanes<T>::layout.words, picks};

  static constexpr Index result_bytes() {
    if constexpr (locates) {
      return sizeof(T::value);
    } else {
      return sizeof(Out);
    }
  }

  void take_terms() const {
    Hoisted<Formula> own = formula;
    if (Parts::compute(own, blocks)) return;
    const auto& rest = Parts::rest(own);
    const Block& block = blocks.header.block;
    KILN_DETAIL_UNROLL(1)
    for (Index number = 0; number < block.rows; ++number) {
      const BlockRow<count> row(blocks.operands, number);
      const Lanes<T> lanes(block, number * block.to_row_step);
      if constexpr (picks) {
        if (block.step == BlockStep::pick) {
          pick(row, rest, lanes, number < block.empty_rows);
          continue;
        }
      }
      if (number < block.empty_rows) {
        for_each_independent(
            block.count, [&](Index k) { lanes.set(k, detail::convert<T>(row.template read<0>(rest, k))); });
      } else {
        for_each_independent(
            block.count, [&](Index k) { lanes.set(k, add(lanes.get(k), row.template read<0>(rest, k))); });
      }
    }
  }

  void finish() const {
    const Block& block = blocks.header.block;
    const Lanes<T> lanes(block, 0);
    void* const results = blocks.operands[target].data;
    [[maybe_unused]] void* const indices = blocks.operands[count - 1].data;
    for_each_independent(block.count, [&](Index k) {
      const T total = lanes.get(k);
      if constexpr (locates) {
        static_cast<decltype(total.value)*>(results)[k] = total.value;
        static_cast<Index*>(indices)[k] = total.index;
      } else {
        static_cast<Out*>(results)[k] = detail::convert<Out>(rule.result(total, block.terms));
      }
    });
  }

 private:
  /// An operator may have a quicker way to take in one element.
  template <class Element>
  T add(const T& total, const Element& element) const {
    if constexpr (requires { rule.op.kiln_add(total, element); }) {
      return rule.op.kiln_add(total, element);
    } else if constexpr (picks) {
      // Rows are picked from, so this element is further along the same axis than the total's.
      return rule.op.kiln_in_order(total, element);
    } else {
      return detail::combine(rule.op, total, detail::convert<T>(element));
    }
  }

  /// For an operator that picks the first term with the least integer key. Finding that key and then its
  /// place vectorizes far better than comparing pairs does, and most rows need only the first step.
  void pick(const BlockRow<count>& row, const auto& rest, const Lanes<T>& lane, bool is_empty) const {
    using Key = decltype(rule.op.kiln_key(std::declval<T>()));
    const Index length = blocks.header.block.count;
    Key keys[longest_pick];
    Key least = std::numeric_limits<Key>::max();
    for (Index k = 0; k < length; ++k) {
      const Key key = keys[k] = rule.op.kiln_key(row.template read<0>(rest, k));
      least = key < least ? key : least;
    }
    if (!is_empty && least > rule.op.kiln_key(lane.get(0))) return;
    // The place comes from the stored keys, so it is in the row even if a term differs when computed again.
    const T best = row.template read<0>(rest, detail::place_of(least, keys, length));
    lane.set(0, is_empty ? best : detail::combine(rule.op, lane.get(0), best));
  }
};

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
