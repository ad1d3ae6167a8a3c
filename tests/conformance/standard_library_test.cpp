// The standard library in optimized kernels.
#include "standard_library_cases.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(StandardLibrary);

TEST_P(StandardLibrary, HasArraysAndSpans) { expect_arrays_and_spans(); }
TEST_P(StandardLibrary, HasOptionalsTuplesAndVariants) { expect_optionals_tuples_and_variants(); }
TEST_P(StandardLibrary, HasSearchingAlgorithms) { expect_searching_algorithms(); }
TEST_P(StandardLibrary, HasRearrangingAlgorithms) { expect_rearranging_algorithms(); }
TEST_P(StandardLibrary, HasComplexNumbers) { expect_complex_numbers(); }

}  // namespace
}  // namespace conformance
