// The standard library in kernels compiled at -O0.
#include "standard_library_cases.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(UnoptimizedStandardLibrary);

TEST_P(UnoptimizedStandardLibrary, HasArraysAndSpans) { expect_arrays_and_spans(); }
TEST_P(UnoptimizedStandardLibrary, HasOptionalsTuplesAndVariants) { expect_optionals_tuples_and_variants(); }
TEST_P(UnoptimizedStandardLibrary, HasSearchingAlgorithms) { expect_searching_algorithms(); }
TEST_P(UnoptimizedStandardLibrary, HasRearrangingAlgorithms) { expect_rearranging_algorithms(); }
TEST_P(UnoptimizedStandardLibrary, HasComplexNumbers) { expect_complex_numbers(); }

}  // namespace
}  // namespace conformance
