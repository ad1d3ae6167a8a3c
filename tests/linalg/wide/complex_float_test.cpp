// The solvers on matrices of std::complex<float>.
#include "sweeps.hpp"

namespace conformance::linalg {
namespace {

KILN_LINALG_SWEEPS(ComplexFloats, std::complex<float>)

}  // namespace
}  // namespace conformance::linalg
