// What a back end implements to lend its vendor's BLAS to the array library.
#pragma once

#include "kiln/runtime/matrix_library.hpp"
#include "runtime/backend.hpp"

namespace kiln::runtime {

using detail::BlasProduct;
using detail::FactorType;

/// Never destroyed. It may be called from several threads, for different queues.
class MatrixLibrary {
 public:
  virtual ~MatrixLibrary() = default;

  /// False if the library cannot start on the device, which then runs Kiln's own kernels.
  virtual bool serves(DeviceDriver& /*device*/) { return true; }
  /// Does nothing and returns false if the library lacks this kind of product.
  virtual bool multiply(DeviceDriver& device, QueueDriver& queue, const BlasProduct& product) = 0;
};

/// Loads the library at the first call. Null if the back end has none, or if it is not installed.
MatrixLibrary* matrix_library_for(Target target);

}  // namespace kiln::runtime
