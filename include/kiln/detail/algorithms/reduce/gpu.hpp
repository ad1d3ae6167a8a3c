// How a GPU reads the terms of an array's reduction, and its bodies for outputs with few terms.
//
// A load under a condition makes an item wait for it. So where a batch is short, its last element is read
// again in the place of each that is missing, and the extra results are dropped.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/algorithms/packs.hpp"
#include "kiln/detail/algorithms/reduce/plan.hpp"
#include "kiln/loops/reduction/gpu.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// The terms of a `GpuReduction`. The items of all splits of an output take its batches in turn.
template <class Base>
struct BatchTerms : Base {
  using T = typename Base::T;
  using At = typename Base::At;
  using Base::plan, Base::reduced, Base::rule;

  static constexpr std::size_t loaded_bytes = Base::term_bytes - (Base::locates ? Coordinate::bytes : 0);
  /// Finding a batch costs as much as adding dozens of bytes.
  static constexpr Index depth =
      loaded_bytes == 1 && std::integral<T> ? 32 : batch_depth((loaded_bytes + 1) / 2);
  /// Packs change the order of the terms, and the bits of a result must not depend on where an array starts.
  static constexpr Index pack = std::integral<T> ? pack_size<typename Base::Read>(depth, 0) : 1;

  /// Each batch is added in the round after the one that fetches it. Were it added at once, NVIDIA's
  /// assembler would save registers by putting half of the loads off.
  Partial<T> reduce_share(const Item<1>& /*item*/, Index output, Index split, int position) const {
    // The items start afresh after so many batches, which keeps rounding errors small.
    constexpr std::uint32_t batches_in_a_row = 32;
    const At origin = this->kept.batch(output).first;
    Partial<T> total, recent;
    Loaded loaded;
    // g++ cannot tell that they are fetched before they are read, and warns.
    if constexpr (!has_plugin) __builtin_memset(static_cast<void*>(&loaded.terms), 0, sizeof(loaded.terms));
    Index number = split * plan.segment_items + position;
    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t round = 1; loaded.size > 0 || number < reduced.batches();
         number += plan.splits * plan.segment_items, ++round) {
      const auto batch = reduced.batch(number);
      if (loaded.size > 0) recent.add(total_of(loaded), rule.op);
      if (number >= reduced.batches()) break;
      if (round % batches_in_a_row == 0) total.merge(std::exchange(recent, {}), rule.op);
      loaded.size = static_cast<int>(batch.size);
      if (loaded.size > 0) fetch(loaded, origin.advanced(1, batch.first));
    }
    total.merge(recent, rule.op);
    return total;
  }

 private:
  /// The operand that gives a `Found` its index.
  static constexpr int index = Base::target - 1;

  /// One batch. The indices of `Found`s count from 0 within it, since small constants take no registers.
  struct Loaded {
    Slots<typename Base::Fetched, depth> terms;
    int size = 0;
    Index first_index = 0;
  };

  void fetch(Loaded& loaded, const At& first) const {
    if constexpr (pack > 1) {
      if (reduced.batching.is_packed) {
        unroll<depth / pack>([&](int k) {
          const At at =
              first.advanced(static_cast<std::uint32_t>(lesser32(k, loaded.size - 1)), reduced.step);
          detail::fetch_pack<pack>(this->reader, loaded.terms.values + k * pack, at);
        });
        loaded.size *= pack;
        return;
      }
    }
    if constexpr (Base::locates) loaded.first_index = first.of[index];
    unroll<depth>([&](int k) {
      At at = first.advanced(static_cast<std::uint32_t>(lesser32(k, loaded.size - 1)), reduced.step);
      if constexpr (Base::locates) at.of[index] = k;
      this->reader.fetch(loaded.terms.values[k], at);
    });
  }

  T total_of(const Loaded& loaded) const
    requires Base::takes_batches
  {
    return this->total_of_batch(loaded.terms.values, loaded.size);
  }

  T total_of(const Loaded& loaded) const {
    const auto term = [&](int k) { return this->term(loaded.terms.values[k]); };
    const auto join = [&](const T& earlier, const T& later) { return this->in_order(earlier, later); };
    // A search need not drop the copies of the last term. Should one of them win, it gets that term's index.
    T total = detail::fold_tree<depth>(term, join, Base::locates ? depth : loaded.size);
    if constexpr (Base::locates) {
      const int k = lesser32(static_cast<int>(total.index), loaded.size - 1);
      total.index = loaded.first_index + static_cast<std::uint32_t>(k) * reduced.step.of[index];
    }
    return total;
  }
};

/// Each item has a batch of outputs to itself, which suits outputs of few terms.
template <class Base>
struct ItemReduction : Base {
  using T = typename Base::T;
  using Base::kept, Base::plan, Base::reduced;

  static constexpr Index depth = fitting<T>(64, lesser(batch_depth(Base::term_bytes), 4));
  /// The terms of each output that it loads at once.
  static constexpr Index together = Base::takes_batches ? 4 : 1;

  void operator()() const {
    const Index number = current_item().global(0);
    if (number >= kept.batches()) return;
    const auto batch = kept.batch(number);
    if (batch.size <= 0) return;
    const auto output = [&](Index k) { return batch.first.advanced(lesser(k, batch.size - 1), kept.step); };
    Slots<T, depth> totals;
    Slots<Slots<typename Base::Fetched, together>, depth> fetched;
    const auto fetch = [&](Index first) {
      unroll<together>([&](Index step) {
        const auto along = reduced.batch(step == 0 ? first : lesser(first + step, plan.terms - 1)).first;
        unroll<depth>([&](Index k) {
          this->reader.fetch(fetched.values[k].values[step], output(k).advanced(1, along));
        });
      });
    };
    const auto total_of = [&](Index k, Index first) {
      return this->total_of_batch(fetched.values[k].values,
                                  static_cast<int>(lesser(together, plan.terms - first)));
    };
    fetch(0);
    unroll<depth>([&](Index k) { totals.values[k] = total_of(k, 0); });
    KILN_DETAIL_UNROLL(1)
    for (Index first = together; first < plan.terms; first += together) {
      fetch(first);
      unroll<depth>(
          [&](Index k) { totals.values[k] = this->in_order(totals.values[k], total_of(k, first)); });
    }
    unroll<depth>([&](Index k) {
      if (k < batch.size) this->store(output(k), totals.values[k]);
    });
  }
};

template <class Term, class Base>
inline constexpr Index staged_depth = fitting<Term>(128, fitting<typename Base::Fetched>(128, 32));

/// What a `StagedReduction` keeps of each term in local memory: its total, or else its element. A total must
/// fit in the place of a part of a row.
template <class Base>
using StagedTerm =
    std::conditional_t<Base::takes_batches &&
                           sizeof(typename Base::Element) * staged_depth<typename Base::Element, Base> >=
                               sizeof(typename Base::T),
                       typename Base::Element, typename Base::T>;

/// For short outputs whose terms lie side by side. A group first copies the terms to local memory, with
/// neighbouring items reading neighbouring terms, so that loads coalesce. Then one item combines the terms of
/// each output.
///
/// A group has `width` batches of outputs, a power of two, and an item for each term of one output of each
/// batch. In local memory each output is a row. The rows of the batches' first outputs come first, then their
/// second, and so on.
template <class Base>
struct StagedReduction : Base {
  using T = typename Base::T;
  using Base::kept, Base::plan, Base::reduced;

  using Term = StagedTerm<Base>;
  static constexpr Index depth = staged_depth<Term, Base>;

  void operator()() const {
    const Item<1> item = current_item();
    const auto index = static_cast<std::uint32_t>(item.local(0));
    const auto width = static_cast<std::uint32_t>(plan.width);
    // Odd, so that the rows start in different banks.
    const std::uint32_t pitch = plan.fastest.value() | 1;
    Term* const rows = dynamic_local<Term>(item);

    std::uint32_t row = index;
    const std::uint32_t term = plan.fastest.take(row);
    stage(item, batch_at(item, row), term, rows + (row * pitch + term), width * pitch);
    item.barrier();

    // A long row is first cut into parts of at least `depth` terms. An item leaves each part's total at its
    // start.
    const auto terms = static_cast<int>(plan.terms);
    const auto batch = batch_at(item, index & (width - 1));
    const auto first = static_cast<int>(index >> std::countr_zero(width));
    const int parts = terms / depth;
    if (const int part = first / depth; parts > 1 && part < parts && first % depth < batch.size) {
      Term* const own = rows + ((index & (width * depth - 1)) * pitch + part * depth);
      const T total = total_of_terms(own, part + 1 < parts ? depth : terms - part * depth);
      to_bytes(__builtin_assume_aligned(own, alignof(Term)), total);
    }
    item.barrier();
    KILN_DETAIL_UNROLL(1)
    for (int output = index, k = first; k < batch.size;
         output += static_cast<int>(item.group_size()), k += terms) {
      const Term* const own = rows + output * pitch;
      this->store(batch.first.advanced(k, kept.step),
                  parts > 1 ? total_of<depth>(own, parts) : total_of_terms(own, terms));
    }
  }

 private:
  auto batch_at(const Item<1>& item, std::uint32_t own) const {
    const Index number = item.group(0) * plan.width + own;
    auto batch = kept.batch(number);
    if (number >= kept.batches()) batch.size = 0;
    return batch;
  }

  /// Copies one term of each output of a batch. The host sees to it that steps within a batch fit in 32 bits.
  void stage(const Item<1>& item, const Batch<Base::target + 1>& batch, std::uint32_t term, Term* to,
             std::uint32_t apart) const {
    Slots<typename Base::Fetched, depth> fetched;
    if constexpr (!has_plugin) __builtin_memset(static_cast<void*>(&fetched), 0, sizeof(fetched));
    if (batch.size > 0) {
      const auto first = batch.first.advanced(1, reduced.batch(term).first);
      const auto last = static_cast<int>(batch.size) - 1;
      unroll<depth>([&](int k) {
        auto at = first;
        unroll<Base::target>([&](int operand) {
          at.of[operand] += Index{lesser32(k, last) * static_cast<int>(kept.step.of[operand])};
        });
        this->reader.fetch(fetched.values[k], at);
      });
    }
    // This keeps NVIDIA's assembler from saving registers by starting the last loads after the first have
    // arrived.
    item.barrier();
    if (batch.size > 0)
      unroll<depth>([&](std::uint32_t k) {
        to[k * apart] = detail::convert<Term>(this->reader.compute(fetched.values[k]));
      });
  }

  /// Of `count` totals, each in the place of `step` terms.
  template <int step>
  T total_of(const Term* terms, int count) const {
    const auto total_at = [&](int k) {
      return from_bytes<T>(__builtin_assume_aligned(terms + k * step, alignof(Term)));
    };
    T total = total_at(0);
    KILN_DETAIL_UNROLL(4)
    for (int k = 1; k < count; ++k) total = this->in_order(total, total_at(k));
    return total;
  }

  T total_of_terms(const Term* terms, int count) const {
    if constexpr (std::same_as<Term, T>) {
      return total_of<1>(terms, count);
    } else {
      Partial<T> total;
      KILN_DETAIL_UNROLL(1)
      for (int first = 0; first < count; first += depth) {
        Slots<Term, depth> batch;
        unroll<depth>([&](int k) { batch.values[k] = terms[lesser32(first + k, count - 1)]; });
        total.add(T::kiln_total_of(batch.values, lesser32(depth, count - first)), this->rule.op);
      }
      return total.value();
    }
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
