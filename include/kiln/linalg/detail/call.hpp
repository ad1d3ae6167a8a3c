// What the solvers' public functions share: their types and shapes, and the start of a call to a driver.
#pragma once

#include <concepts>

#include "kiln/arrays/matrices.hpp"
#include "kiln/linalg/detail/drivers.hpp"
#include "kiln/linalg/kernels/arrange.hpp"
#include "kiln/linalg/kernels/report.hpp"

namespace kiln::detail::linalg {

template <class A, class B>
struct SolvedType {
  using type = Widened<Inexact<Promoted<A, B>>>;
  static_assert(std::same_as<Real<type>, float> || std::same_as<Real<type>, double>,
                "kiln: solvers compute in float, double, or complex numbers of those");
};

/// What matrices with these elements are solved in: integers as `double`, and 16-bit floats as `float`.
template <class A, class B = A>
using Solved = typename SolvedType<A, B>::type;

/// The batch axes of `shape`, followed by other extents.
template <int Rank, class... Extent>
auto batch_with(const Shape<Rank>& shape, Extent... extents) {
  Shape<Rank - 2 + sizeof...(Extent)> result;
  int axis = 0;
  for (; axis < Rank - 2; ++axis) result[axis] = shape[axis];
  ((result[axis++] = extents), ...);
  return result;
}

/// A new array with some extents for each matrix of `a`.
template <class T, class U, int Rank, class... Extent>
auto for_each_matrix(const Array<U, Rank>& a, Extent... extents) {
  return Array<T, Rank - 2 + sizeof...(Extent)>(linalg::batch_with(a.shape(), extents...), a.device());
}

/// A new array for the solutions of `a * x = b`.
template <class T, int MatrixRank, int SideRank>
auto solutions_of(const char* operation, const Array<T, MatrixRank>& a, const Array<T, SideRank>& b) {
  Shape<highest_rank<MatrixRank, SideRank>> shape;
  shape_solutions(operation, a.shape(), b.shape(), shape);
  return Array<T, decltype(shape)::rank>(shape, a.device());
}

/// One number for each matrix. That of a single matrix goes to the host, as the result of `sum` does.
template <class T, int Rank>
auto per_matrix(const Queue& queue, const Array<T, Rank>& numbers) {
  if constexpr (Rank == 0) {
    return numbers.get(queue);
  } else {
    return numbers;
  }
}

inline namespace KILN_DETAIL_MODE {

template <class Body>
KernelDescriptor* flat_kernel() {
  return &descriptor<Body, KernelTraits{.whole_groups = true}>;
}

template <template <class, bool> class Body, class T>
KernelDescriptor* team_kernel(const Queue& queue) {
  return wants_cpu_body(queue) ? &descriptor<Body<T, true>, cpu_body> : &descriptor<Body<T, false>, gpu_body>;
}

/// A call whose batch is the leading axes of `matrices`. It reads `inputs`, and refers to all of them.
template <class T, int Rank>
class Solving {
 public:
  template <class... Input>
  Solving(const char* operation, const Queue& queue, const Array<T, Rank>& matrices, const Input&... inputs)
      : submission_(operation, &queue),
        call_{submission_,
              {sizeof(T), Complex<T>, &repacking_kernel<T>(), flat_kernel<Arrange<T>>()},
              std::span<const Index>(matrices.shape()).first(Rank - 2)} {
    (detail::use(submission_, inputs), ...);
  }

  const Queue& queue() const { return submission_.queue(); }
  Kernels& kernels() { return call_.kernels; }
  operator const Call&() const { return call_; }

  /// For an operation in which a matrix can fail.
  void add_report() { call_.kernels.report = flat_kernel<Report<Rank - 2>>(); }

 private:
  Submission submission_;
  Call call_;
};

/// The matrices of an operation, as an array of `T`.
template <class T, class A>
auto matrices_of(const char* operation, const Queue& queue, const A& a) {
  Require<(A::rank >= 2), "kiln: this function takes a matrix, or a batch of them along leading axes">
      matrices;
  return detail::materialize<T>(operation, queue, a);
}

/// Calls `solve` with right-hand sides that are matrices. As in NumPy, only an array of rank 1 is a vector.
template <class T, class B, class Solve>
auto with_sides(const char* operation, const Queue& queue, const B& b, const Solve& solve) {
  Require<(B::rank >= 1), "kiln: the right-hand side is a vector, a matrix, or a batch of matrices"> sides;
  const auto array = detail::materialize<T>(operation, queue, b);
  if constexpr (B::rank == 1) {
    return kiln::squeeze(solve(array.unsqueezed(1)), Axis{-1});
  } else {
    return solve(array);
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail::linalg
