// Turns the marks that a solver leaves on its matrices into a failure, which the next wait throws.
#pragma once

#include "kiln/kernel/library.hpp"
#include "kiln/kernel/print.hpp"
#include "kiln/linalg/kernels/arguments.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

/// The position of an item is that of its matrix among the `Rank` axes of the batch.
template <int Rank>
struct Report : ReportArguments {
  void operator()() const {
    Index matrix = current_item().global(0);
    if (matrix >= count || marks[matrix] < least) return;
    unroll<Rank>([&](int back) { note_position(Rank - 1 - back, extents[Rank - 1 - back].take(matrix)); });
    const auto fail_if = [&](Fault cause, const char* alone, const char* in_batch) {
      kiln::require(fault != cause, Rank == 0 ? alone : in_batch, {nullptr, 0});
    };
    fail_if(Fault::singular, "the matrix is singular", "matrix {item} of the batch is singular");
    fail_if(Fault::indefinite, "the matrix is not positive definite",
            "matrix {item} of the batch is not positive definite");
    fail_if(Fault::not_finite, "the matrix holds a NaN or an infinity, so the method cannot converge",
            "matrix {item} of the batch holds a NaN or an infinity, so the method cannot converge");
    fail_if(Fault::no_convergence, "the method did not converge",
            "the method did not converge for matrix {item} of the batch");
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
