// One run of a driver: its memory, its launches, and the steps that all the solvers are made of.
#pragma once

#include <deque>

#include "kiln/linalg/detail/drivers.hpp"
#include "linalg/batch.hpp"
#include "linalg/tuning.hpp"
#include "runtime/process/float_environment.hpp"

namespace kiln::detail::linalg {

using runtime::Routine;
using runtime::SolverCall;

/// What `Operation::copy` does besides copying. See `ArrangeArguments`.
struct Copying {
  Part part = Part::all;
  bool conjugate = false;
  Batch from_rows{}, to_rows{};
  Scaling scaling = Scaling::none;
  Batch exponents{};
};

/// Lays out a team's local memory.
class LocalSpace {
 public:
  int reserve(Index count, Index element_bytes) {
    const auto offset = static_cast<int>(bytes_);
    bytes_ += (count * element_bytes + 15) / 16 * 16;
    return offset;
  }
  Index bytes() const { return bytes_; }

 private:
  Index bytes_ = 0;
};

/// What a team needs. On the CPU it gets one item, whatever it asks for.
struct TeamNeeds {
  Index items, local_bytes;
};

class Operation {
 public:
  explicit Operation(const Call& call);

  const Kernels& kernels() const { return call_.kernels; }
  const Queue& queue() const { return call_.submission.queue(); }
  const Sizes& sizes() const { return sizes_for(queue().device()); }
  const char* name() const { return call_.submission.operation(); }
  Index element_bytes() const { return kernels().element_bytes; }
  Index real_bytes() const { return element_bytes() / (kernels().is_complex ? 2 : 1); }
  Index slab_bytes() const { return slab_width(element_bytes()) * element_bytes(); }
  Index pivot_bytes() const { return real_bytes() + 2 * element_bytes(); }
  /// The matrices in the batch.
  Index count() const { return count_; }
  Index compute_units() const { return queue().device().limits().compute_units; }
  bool is_serial() const { return is_serial_; }
  /// Whether a graph is being captured, so that the host cannot wait.
  bool is_recorded() const { return is_recorded_; }

  /// An input, broadcast to the batch. It is copied only if no one stride steps through its matrices.
  Batch input(const Operand& matrices) { return input(matrices, call_.batch); }
  /// The same for a batch of its own, which has fewer matrices.
  Batch input(const Operand& matrices, std::span<const Index> batch);
  /// Repeats the matrices of such a smaller batch, which are dense, as broadcasting does.
  Batch broadcast(const Batch& matrices, std::span<const Index> batch);
  /// A result, whose last two axes are the matrices.
  Batch output(const Operand& matrices);
  /// A result with a column of so many numbers for each matrix.
  Batch output(const Operand& numbers, Index rows) { return dense(numbers, rows, 1); }

  /// Row-major working memory. By default its elements are those of the kernels.
  Batch allocate(Index count, Index rows, Index columns, Index element_bytes = 0);
  Batch allocate_column_major(Index count, Index rows, Index columns) {
    return allocate(count, columns, rows).transposed();
  }
  /// A column of `int`s for each matrix.
  Batch integers(Index count, Index rows) { return allocate(count, rows, 1, sizeof(int)); }
  /// A row of `int`s for each matrix, which start as zero.
  Batch marks(Index count, Index columns = 1);
  void clear(const Batch& dense) const;

  /// With an empty `from`, use `Part::signs`.
  void copy(const Batch& from, const Batch& to, const Copying& how = {}) const;
  void set_identity(const Batch& to) const { copy({}, to, {.part = Part::signs}); }
  /// The exponents that scale each of the matrices, or each of their columns.
  Batch measure(const Batch& matrices, bool by_column, Part part = Part::all);
  /// `c -= a * b`.
  void subtract_product(const Batch& a, const Batch& b, const Batch& c, Update update = {}) const;
  /// The greatest of a mark for each matrix. It waits for them.
  int greatest(const Batch& marks) const;
  /// Whether no matrix holds a NaN or an infinity. It waits to see.
  bool are_finite(const Batch& matrices) { return greatest(measure(matrices, false)) < not_finite(); }
  /// Fails for a matrix whose mark is `least` or more.
  void report(const Batch& marks, Fault fault, int least = 1) const;
  /// The same for one whose exponent is that of a NaN or an infinity.
  void report_not_finite(const Batch& exponents, Fault fault) const;

  /// Queues a kernel whose items are independent.
  void launch(KernelDescriptor* kernel, const void* arguments, Index items) const;
  /// How many items a team gets that asks for so many.
  Index team_size(Index items) const;
  /// Whether the device can give a team of that kernel what it needs.
  bool fits(KernelDescriptor* kernel, TeamNeeds needs) const;
  /// Queues a kernel of teams, after filling in `teams`, which is the start of its arguments.
  void launch(KernelDescriptor* kernel, Teams& teams, Index matrices, Index jobs_per_matrix,
              TeamNeeds needs) const;

  /// Whether a vendor's library can do this, and would be faster.
  bool prefers_library(Routine routine, Index count, Index rows, Index columns) const;
  /// Queues a routine on each column-major matrix of `a`, with the other arrays that `SolverCall` describes.
  /// Returns what became of the call, and a mark for each matrix, which is positive if it failed.
  struct LibraryResult {
    runtime::Outcome outcome;
    Batch marks;
  };
  LibraryResult call_library(Routine routine, const Batch& a, const Batch& numbers = {}, const Batch& b = {},
                             const Batch& c = {});

 private:
  /// The exponent field of NaNs and infinities.
  int not_finite() const { return real_bytes() == 4 ? 0xff : 0x7ff; }
  Batch dense(const Operand& array, Index rows, Index columns);

  /// Plans take square roots, which must not raise the caller's flags.
  runtime::DefaultFloatEnvironment environment_;
  const Call& call_;
  Index count_ = 1;
  bool is_serial_, is_recorded_;
  std::deque<Buffer> memory_;
  std::deque<StandIn> copies_;
};

}  // namespace kiln::detail::linalg
