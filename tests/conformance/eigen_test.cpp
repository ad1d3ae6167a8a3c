#include "eigen_cases.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(EigenTypes);

TEST_P(EigenTypes, RunUnmodified) { expect_eigen_to_work(); }

}  // namespace
}  // namespace conformance
