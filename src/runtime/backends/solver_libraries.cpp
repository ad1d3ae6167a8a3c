// The back ends that can load a LAPACK.
#include "runtime/libraries/shared_library.hpp"
#include "runtime/libraries/solver_library.hpp"

namespace kiln::runtime {

// Each throws if its library cannot be loaded.
SolverLibrary& open_cpu_lapack();
SolverLibrary& open_cuda_lapack();

SolverLibrary* solver_library_for(detail::Target target) {
  if (target == detail::Target::cpu) return opened_once<open_cpu_lapack>();
  if (target == detail::Target::cuda) return opened_once<open_cuda_lapack>();
  return nullptr;
}

}  // namespace kiln::runtime
