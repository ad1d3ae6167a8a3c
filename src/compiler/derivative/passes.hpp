// Writes the kernels that run the adjoint over the interior: see `detail::Derived`.
#pragma once

#include "compiler/derivative/interior.hpp"

namespace kiln::compiler::derivative {

struct Pass {
  Kernel kernel;
  detail::Frame frame;
};

struct PassTarget {
  bool is_cpu;
  /// `cpu` or `check`.
  bool is_host;
};

/// None if the pass has nothing to do.
std::optional<Pass> make_pass(detail::Derived which, const Interior& interior, const Subject& subject,
                              PassTarget target);

}  // namespace kiln::compiler::derivative
