// The CPU and the GPU body that write the elements of a formula to an array.
#pragma once

#include <span>

#include "kiln/detail/expression/formula.hpp"
#include "kiln/loops/loop_space.hpp"

namespace kiln::detail {

#pragma GCC visibility push(default)

// The last operand is the destination, which is not empty.

/// Completes `sweep` and `share`, which are part of the closure, and queues a CPU body.
void start_in_runs(const PendingLaunch& launch, std::span<const Operand> operands, SweepToFill sweep,
                   Index& share);
/// The same for a GPU body, whose items each take one batch of at most `depth` elements.
void start_in_batches(const PendingLaunch& launch, std::span<const Operand> operands, SweepToFill sweep,
                      Index depth);

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

template <class T, class Formula>
struct RunWriter {
  static constexpr int target = Formula::operands;

  Reader<Formula> reader;
  T* out;
  Sweep<target + 1> sweep{};
  /// Batches for each group.
  Index share = 0;

  void operator()() const {
    Hoisted<Reader<Formula>> read = reader;
    T* const to = out;
    const auto step = read.template mostly_unit<target + 1>(sweep.step);
    const Index first = kiln_group_id(0) * share;
    for_each_rolled(lesser(share, sweep.batches() - first), [&](Index number) {
      const auto batch = sweep.batch(first + number);
      for_each_independent(batch.size, [&](Index k) {
        const auto at = batch.first.advanced(k, step);
        to[at.of[target]] = detail::convert<T>(read(at));
      });
    });
  }
};

template <class T, class Formula>
struct BatchWriter {
  static constexpr int target = Formula::operands;
  static constexpr std::size_t bytes = Formula::bytes != 0 ? Formula::bytes : sizeof(T);
  /// One of two operands is often broadcast, and then takes no share of the memory bus.
  static constexpr Index depth = batch_depth(Formula::operands == 2 ? bytes / 2 : bytes);

  Reader<Formula> reader;
  T* out;
  Sweep<target + 1> sweep{};

  void operator()() const {
    const Index number = kiln_group_id(0) * kiln_local_size(0) + kiln_local_id(0);
    if (number >= sweep.batches()) return;
    const auto batch = sweep.batch(number);
    const auto at = [&](Index k) { return batch.first.advanced(k, sweep.step); };
    const auto write = [&](Index k, const auto& value) { out[at(k).of[target]] = detail::convert<T>(value); };
    if (batch.size == depth) {
      Slots<typename Formula::Fetched, depth> fetched;
      unroll<depth>([&](Index k) { reader.fetch(fetched.values[k], at(k)); });
      unroll<depth>([&](Index k) { write(k, reader.compute(fetched.values[k])); });
    } else {
      for_each_rolled(batch.size, [&](Index k) { write(k, reader(at(k))); });
    }
  }
};

/// `operands` are those of the formula, and then a destination that they broadcast to.
template <class T, class Formula>
void write_elements(const Submission& submission, const Formula& formula, std::span<const Operand> operands) {
  T* const out = static_cast<T*>(operands.back().data);
  if (wants_cpu_body(submission.queue())) {
    RunWriter<T, Formula> writer{{formula, operands}, out};
    start_in_runs({submission, descriptor<decltype(writer), cpu_body>, &writer, submission.operation()},
                  operands, writer.sweep.to_fill(), writer.share);
  } else {
    BatchWriter<T, Formula> writer{{formula, operands}, out};
    start_in_batches({submission, descriptor<decltype(writer), gpu_body>, &writer, submission.operation()},
                     operands, writer.sweep.to_fill(), writer.depth);
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
