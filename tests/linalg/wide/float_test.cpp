// The solvers on matrices of float.
#include "sweeps.hpp"

namespace conformance::linalg {
namespace {

KILN_LINALG_SWEEPS(Floats, float)

}  // namespace
}  // namespace conformance::linalg
