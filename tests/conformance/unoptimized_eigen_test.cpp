// Compiled at -O0, as is each file with this prefix.
#include "eigen_cases.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(UnoptimizedEigenTypes);

TEST_P(UnoptimizedEigenTypes, RunUnmodified) { expect_eigen_to_work(); }

}  // namespace
}  // namespace conformance
