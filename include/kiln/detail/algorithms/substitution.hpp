// Forward substitution, which solves the small triangular systems that remain after halving.
#pragma once

#include "kiln/detail/expression/arithmetic.hpp"
#include "kiln/loops/parallel_for.hpp"

namespace kiln::detail {

/// A loop body that overwrites one column of `values` with its solution.
template <class T>
struct ForwardSubstitution {
  void operator()(Index column, View<const T, 2> lower, View<T, 2> values) const {
    for_each_rolled(lower.extent(0), [&](Index i) {
      T rest = values(i, column);
      for (Index k = 0; k < i; ++k) rest = detail::multiply_add(-lower(i, k), values(k, column), rest);
      values(i, column) = rest / lower(i, i);
    });
  }
};

}  // namespace kiln::detail
