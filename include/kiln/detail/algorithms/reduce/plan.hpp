// What the bodies of a reduction over some axes of an expression share.
//
// The kept axes number the outputs, and the reduced axes the terms of each. The engine in loops/reduction/
// runs "along" the terms. Where outputs have few terms, or it is the outputs that lie side by side in memory,
// a body that runs "across" them is faster. src/algorithms/reduce.cpp chooses for a GPU, and
// src/algorithms/cpu/reduce.cpp for the CPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "kiln/detail/expression/formula.hpp"
#include "kiln/loops/reduction/plan.hpp"

namespace kiln {

/// The result of `findmin` or `findmax`.
template <class Value, class Where = Index>
struct Found {
  Value value;
  Where index;
};

namespace detail {

struct AxesPlan : ReductionPlan {
  /// Where the indices of `Found`s go; `result` then has the values, or is null. If this is null, `result`
  /// has both.
  Index* indices = nullptr;
  /// How many terms each output has.
  Index terms = 0;
};

/// As `Out`, says that the terms are `Found`s, whose index is the formula's last operand.
struct ValuesAndIndices;

/// The closure of every GPU body. The operand after the formula's is the output.
template <class Formula, class R, class Out>
struct ArrayTerms {
  using T = typename R::Total;
  using Read = Formula;
  using Fetched = typename Formula::Fetched;
  static constexpr bool one_output = false;
  static constexpr int target = Formula::operands;
  static constexpr std::size_t term_bytes = Formula::bytes;
  static constexpr bool locates = std::is_same_v<Out, ValuesAndIndices>;
  using At = Offsets<target + 1>;

  Reader<Formula> reader;
  R rule;
  AxesPlan plan{};
  Sweep<target + 1> kept{}, reduced{};

  using Element = decltype(reader.compute(std::declval<Fetched>()));
  /// Whether the total has a quicker way to take in several elements.
  static constexpr bool takes_batches =
      requires(Slots<Element, 1> terms) { T::kiln_total_of(terms.values, 1); };

  T term(const Fetched& fetched) const { return detail::convert<T>(reader.compute(fetched)); }

  /// Of the first `size`. There is just one, unless the total `takes_batches`.
  template <std::size_t count>
  T total_of_batch(const Fetched (&fetched)[count], [[maybe_unused]] int size) const {
    if constexpr (takes_batches) {
      Slots<Element, count> elements;
      unroll<count>([&](int k) { elements.values[k] = reader.compute(fetched[k]); });
      return T::kiln_total_of(elements.values, size);
    } else {
      return term(fetched[0]);
    }
  }

  /// For a `later` that comes from further along the same axis, which some operators can use.
  T in_order(const T& earlier, const T& later) const {
    if constexpr (requires { rule.op.kiln_in_order(earlier, later); }) {
      return rule.op.kiln_in_order(earlier, later);
    } else {
      return detail::combine(rule.op, earlier, later);
    }
  }

  void publish(Index output, const T& total) const { store(kept.batch(output).first, total); }

  void store(const At& output, const T& total) const {
    const Index offset = output.of[target];
    if constexpr (!locates) {
      static_cast<Out*>(plan.result)[offset] = detail::convert<Out>(rule.result(total, plan.terms));
    } else if (plan.indices == nullptr) {
      static_cast<T*>(plan.result)[offset] = total;
    } else {
      if (plan.result != nullptr) static_cast<decltype(total.value)*>(plan.result)[offset] = total.value;
      plan.indices[offset] = total.index;
    }
  }
};

/// Where a reduction writes: arrays with the given strides along the kept axes, or else the host's memory.
/// The second array is for the indices of `Found`s.
struct Outputs {
  void* data[2] = {};
  std::span<const Index> strides{};
  std::span<std::byte> on_host{};
};

/// One body, and the most elements that it takes in a batch.
struct ReductionBody {
  KernelDescriptor* kernel = nullptr;
  Index depth = 1;
  /// The elements in its packs.
  Index pack = 1;
};

/// A reduction of at least one term to each of at least one output, and the bodies that may run it.
struct ReductionRequest {
  const Submission& submission;
  std::span<const Operand> sources;
  std::span<const Index> shape;
  /// A bit for each reduced axis.
  std::uint32_t axes;
  const Outputs& outputs;

  /// The closure, and the parts of it that the host fills in.
  const void* closure;
  AxesPlan& plan;
  SweepToFill kept, reduced;

  /// The sizes of a term that `staged` holds and of a partial result, and the largest group of `along`.
  std::size_t staged_bytes, partial_bytes;
  Index max_items = 1;
  /// Only `along` is always there.
  ReductionBody along{}, across{}, staged{};
};

#pragma GCC visibility push(default)

/// Queues the reduction, and waits if its result is for the host.
void start_array_reduction(const ReductionRequest& request);

/// A bit for each of `axes`, with the extents of the others in `kept`. Throws if one is bad or repeated.
std::uint32_t split_axes(const char* operation, std::span<const Index> shape, std::span<const Index> axes,
                         std::span<Index> kept);

[[noreturn]] void refuse_empty_reduction(const char* operation, std::span<const Index> shape);

#pragma GCC visibility pop

}  // namespace detail
}  // namespace kiln
