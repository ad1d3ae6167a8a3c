// The solvers on matrices of std::complex<double>.
#include "sweeps.hpp"

namespace conformance::linalg {
namespace {

KILN_LINALG_SWEEPS(ComplexDoubles, std::complex<double>)

}  // namespace
}  // namespace conformance::linalg
