// The solvers on matrices of double.
#include "sweeps.hpp"

namespace conformance::linalg {
namespace {

KILN_LINALG_SWEEPS(Doubles, double)

}  // namespace
}  // namespace conformance::linalg
