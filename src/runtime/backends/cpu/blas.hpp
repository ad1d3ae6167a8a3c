// The turn that products and factorizations take at the CPU's BLAS.
#pragma once

#include "kiln/runtime/mutex.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {

/// Some builds are not thread-safe, and the others use every core for one call.
inline detail::Mutex& blas_mutex() {
  struct Turn {
    detail::Mutex mutex;
  };
  return immortal<Turn>().mutex;
}

}  // namespace kiln::runtime
