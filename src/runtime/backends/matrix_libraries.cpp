// The back ends that can load a BLAS.
#include "runtime/libraries/matrix_library.hpp"
#include "runtime/libraries/shared_library.hpp"

namespace kiln::runtime {

// Each throws if its library cannot be loaded.
MatrixLibrary& open_cpu_blas();
MatrixLibrary& open_cuda_blas();
MatrixLibrary& open_hip_blas();

MatrixLibrary* matrix_library_for(Target target) {
  if (target == Target::cpu) return opened_once<open_cpu_blas>();
  if (target == Target::cuda) return opened_once<open_cuda_blas>();
  if (target == Target::hip) return opened_once<open_hip_blas>();
  return nullptr;
}

}  // namespace kiln::runtime
