// The engine behind every reduction: `parallel_reduce`, `Reducer`, and those of arrays.
//
// A reduction combines many terms into each of its outputs, and groups share out the outputs.
// Where they are too few to fill the device, the terms of each are cut into splits. Each split
// leaves a partial result, and the last group to finish combines those in a fixed order, so the bits are the
// same every time.
//
// cpu.hpp has a plan of its own. The body in gpu.hpp has outputs along x and splits along y. It derives from
// a closure, `Terms`, which says what is reduced, and has:
//   plan, rule              a `ReductionPlan` and a `Rule`
//   one_output              a constant: whether there is always just one output
//   publish(output, total)  stores an output's result
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/group/partial.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/kernel/callable.hpp"
#include "kiln/kernel/library.hpp"

namespace kiln::detail {

struct KeepTotal {
  template <class T>
  T operator()(const T& total, Index /*terms*/) const {
    return total;
  }
};

/// Terms are combined as `T` by `op`, after `init` if there is one. `finish(total, terms)` gives the result.
template <class T, class Op, class Finish = KeepTotal>
struct Rule {
  static_assert(PlainData<T>,
                "kiln: an accumulator is plain data: trivially destructible and not polymorphic");
  static_assert(check_callable<Op>() && Accepts<Op, const T&, const T&>,
                "kiln: a reduction's operator takes two values of the accumulator's type");
  using Total = T;
  using Result = std::invoke_result_t<const Finish&, const T&, Index>;

  Partial<T> init;
  Op op;
  Finish finish = {};

  Result result(const T& total, Index terms) const { return finish(init.followed_by(total, op), terms); }
};

/// What one launch does. A device whose fences cannot pass data between groups needs two.
enum class Phase : std::uint32_t { both, partials, total };

/// What the host decides about a reduction on a GPU.
struct ReductionPlan {
  void* result = nullptr;
  /// Null, or where to tell a host that is waiting for the result.
  std::uint32_t* flag = nullptr;
  Index outputs = 1;
  /// The outputs of one group.
  Index width = 1;

  Index splits = 1;
  /// A value for each split of each output.
  void* partials = nullptr;
  /// For each group along x, how many of its splits are done.
  std::uint32_t* finished = nullptr;
  Phase phase = Phase::both;

  /// The items of a group that share one output: neighbours, or else `width` apart.
  std::uint32_t segment_items = 1;
  bool adjacent_items = true;
  /// `segment_items` or `width`, whichever counts fastest in an item's number.
  SmallDivisor fastest{};

  void tell_host() const {
    if (flag != nullptr) kiln::atomic_store(*flag, 1, Order::release, Scope::system);
  }
};

/// Where a reduction leaves its result: in the memory of its device, or in the host's after a wait.
struct Outcome {
  void* address;
  bool on_host;
};

/// Gives `plan`, which is part of the closure, its memory, and queues the reduction. `geometry` is that of
/// one split. The bytes are those of a partial result, and of a result for the host.
[[gnu::visibility("default")]] void start_reduction(const PendingLaunch& launch, ReductionPlan& plan,
                                                    Geometry geometry, Outcome outcome,
                                                    std::size_t partial_bytes, std::size_t result_bytes);

}  // namespace kiln::detail
