// The back ends that can load a BLAS.
#include "runtime/libraries/matrix_library.hpp"

namespace kiln::runtime {

// Each throws if its library cannot be loaded.
MatrixLibrary& open_cpu_blas();
MatrixLibrary& open_cuda_blas();
MatrixLibrary& open_hip_blas();

namespace {

template <MatrixLibrary& (*open)()>
MatrixLibrary* opened_once() {
  static MatrixLibrary* const library = []() -> MatrixLibrary* {
    try {
      return &open();
    } catch (const Error&) {
      return nullptr;
    }
  }();
  return library;
}

}  // namespace

MatrixLibrary* matrix_library_for(Target target) {
  if (target == Target::cpu) return opened_once<open_cpu_blas>();
  if (target == Target::cuda) return opened_once<open_cuda_blas>();
  if (target == Target::hip) return opened_once<open_hip_blas>();
  return nullptr;
}

}  // namespace kiln::runtime
