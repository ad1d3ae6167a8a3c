// Inputs and outputs as row-major sequences, for algorithms that have one kernel for every layout.
#pragma once

#include <array>

#include "kiln/detail/expression/parts.hpp"
#include "kiln/detail/expression/repacking.hpp"

namespace kiln::detail {

template <class Formula>
struct SequenceReader {
  using Fetched = typename Formula::Fetched;
  static constexpr int operands = Formula::operands;

  Reader<Formula> reader;
  Offsets<operands> step;

  Fetched fetch(Index i) const {
    Slots<Fetched, 1> fetched;
    reader.fetch(fetched.values[0], offsets(i));
    return fetched.values[0];
  }
  auto compute(const Fetched& fetched) const { return reader.compute(fetched); }
  auto operator[](Index i) const { return reader(offsets(i)); }

  Offsets<operands> offsets(Index i) const {
    return Offsets<operands>{}.advanced(i, reader.template mostly_unit<operands>(step));
  }
};

/// Plain data that reads the elements of an array or an expression by their row-major index.
template <class E>
using FlatReader = SequenceReader<FormulaOf<E>>;

inline namespace KILN_DETAIL_MODE {

/// Makes a `FlatReader`, and keeps the dense copies that it reads in place of unevenly spaced arrays.
template <ArrayLike E>
class Flat {
 public:
  Flat(Submission& submission, const E& source) : reader_(flatten(submission, source)) {}

  const FlatReader<E>& reader() const { return reader_; }

 private:
  FlatReader<E> flatten(Submission& submission, const E& source) {
    auto operands = detail::operands_of(source);
    use_operands(submission, operands);
    Offsets<FlatReader<E>::operands> step{};
    flatten_operands(submission, source.shape(), operands, copies_, step.of, repacking_kernel<E>());
    return {{detail::formula_of(source), operands}, step};
  }

  std::array<StandIn, FlatReader<E>::operands> copies_;
  FlatReader<E> reader_;
};

/// Row-major memory for a result that belongs in `array`, which must outlive this.
template <class T>
class DenseOutput {
 public:
  /// Throws unless the array has the given shape. The memory is shared with none of `sources`.
  template <int Rank, ArrayLike... E>
  DenseOutput(Submission& submission, const Array<T, Rank>& array, std::span<const Index> shape,
              const E&... sources)
      : output_(submission, array, detail::operands_of(sources...), Writing::dense, repacking_kernel<T>()) {
    check_shape(submission.operation(), array.shape(), shape);
  }

  T* data() const { return static_cast<T*>(output_.operand().data); }
  /// Call it after queueing the kernels that write the result.
  void commit() const { output_.commit(); }

 private:
  Output output_;
};

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
