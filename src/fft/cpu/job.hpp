// A step on the CPU: its lines, its threads, and the expression that it may read.
#pragma once

#include <functional>
#include <memory>

#include "algorithms/cpu/feeder.hpp"
#include "algorithms/space.hpp"
#include "fft/step.hpp"

namespace kiln::detail::fourier {

/// One thread's share of a job.
struct Worker {
  /// Aligned as any vector is.
  std::byte* room;
  /// Null unless it can compute the expression.
  const Walker* walker = nullptr;
  Feeder* feeder = nullptr;
};

/// It owns all that it needs but the arrays, so that a graph can run it again.
class CpuJob {
 public:
  using Body = std::function<void(const Worker& worker, Index first, Index last)>;

  CpuJob(const Submission& submission, const Step& step);

  /// Queues `work(job)` in its place among the operations on the arrays.
  static void submit(const std::shared_ptr<const CpuJob>& job,
                     const std::function<void(const CpuJob&)>& work);

  /// Calls `body` for spans that cover 0 up to `count`, on as many threads as `elements` are worth. Only if
  /// it `reads` may it `compute`.
  void share(Index count, Index elements, std::size_t room_bytes, bool reads, const Body& body) const;

  /// Writes `count` elements of the expression from `first` on, for each of `lines` lines from `line` on.
  /// They go to a plane that has a row for each of those lines.
  void compute(const Worker& worker, Index line, Index lines, Index first, Index count, Plane to) const;

  /// The offsets in bytes of some lines from `line` on, in the result and in an input that is an array.
  void locate(Index line, Index lines, Index* in_result, Index* in_input) const;

  bool is_fused() const { return kernel_ != nullptr; }
  const Queue& queue() const { return queue_; }

  /// A strided array, in bytes.
  struct Side {
    std::byte* data;
    Index stride, element_bytes;
    bool is_complex;
    /// Whether its lines are nearer to each other than a line's elements are.
    bool has_columns;
  };

  LineTransform line;
  /// How many lines there are, and how many inputs each has.
  Index lines, inputs;
  /// An expression has no `data`.
  Side input, result;
  bool is_in_place;

 private:
  struct Level {
    Index extent;
    /// The result's, and then those of the sources.
    std::vector<Index> strides;
  };
  struct alignas(buffer_alignment) ClosurePart {
    std::byte bytes[buffer_alignment];
  };

  void keep_closure(const Step& step);

  const char* operation_;
  Queue queue_;
  Footprint footprint_;
  std::vector<const void*> reads_;
  std::vector<Level> levels_;
  KernelDescriptor* kernel_ = nullptr;
  std::vector<ClosurePart> closure_;
  FeedPlan feed_;
  std::size_t feeder_bytes_ = 0;
  bool has_parts_ = false, has_coordinates_ = false;
};

}  // namespace kiln::detail::fourier
