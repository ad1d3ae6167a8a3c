// The derivatives of reductions, scans and segments.
#include "derivative_checks.hpp"

namespace conformance {
namespace {

using namespace kiln;

KILN_DEVICE_SUITE(ReductionRules);

TEST_P(ReductionRules, OfSumsAndMoments) {
  KILN_EXPECT_DERIVATIVES({
    const auto a = matrix(x), b = matrix(y);
    const auto cube = x.reshape({2, 3, 4});
    return flat(sum(a, Axis{0}), sum(cube, Axes{0, 2}), dot(a, b, keepdims), mean(a, Axis{1}),
                var(a, Axis{0}), stddev(b, Axis{1}, Correction{1}), norm(a, Axis{1}), trace(a, keepdims),
                normalize(b));
  });
  KILN_EXPECT_DERIVATIVES({
    sum(matrix(x), Axis{1}, into(x.slice(Slice{0, 8, 2})));
    sum(x, into(y.slice(Slice{3, 4})));
    return x * y;
  });
}

TEST_P(ReductionRules, OfComplexNumbers) {
  KILN_EXPECT_DERIVATIVES({
    const auto z = complex(x), w = complex(y);
    return flat(vdot(z, w, keepdims), norm(z, keepdims), var(w, keepdims));
  });
}

TEST_P(ReductionRules, OfExtremes) {
  KILN_EXPECT_DERIVATIVES({
    const auto a = matrix(x), b = matrix(y);
    return flat(max(a * b, Axis{0}), findmin(x.reshape({2, 3, 4}), Axes{0, 2}).value, a * count(b > 0.5));
  });
  const auto tied = to_device({1.0, 3.0, 3.0, 0.0});
  EXPECT_TRUE(
      holds(std::get<0>(grad([](const Vector& a) { return max(a * a, keepdims); }, tied)), {0, 3, 3, 0}));
}

TEST_P(ReductionRules, OfExponentials) {
  KILN_EXPECT_DERIVATIVES({
    return flat(logsumexp(matrix(x), Axis{1}), softmax(matrix(x), Axis{0}), log_softmax(matrix(y), Axis{1}));
  });
}

TEST_P(ReductionRules, PassOverNans) {
  KILN_EXPECT_DERIVATIVES({
    const Array<double, 2> a = log(matrix(x) - 0.25);
    return flat(nansum(a, Axis{1}), nanmean(a, Axis{1}), nanstd(a, Axis{1}));
  });
}

TEST_P(ReductionRules, OfProductsWithZeros) {
  KILN_EXPECT_DERIVATIVES(
      { return flat(prod(matrix(x), Axis{1}), cumprod(matrix(y, 3), Axis{0}), cumprod(x)); });
  const auto a = to_device({2.0, 0.0, 3.0});
  EXPECT_TRUE(holds(std::get<0>(grad([](const Vector& v) { return prod(v, keepdims); }, a)), {0, 6, 0}));
}

TEST_P(ReductionRules, OfRunningSums) {
  KILN_EXPECT_DERIVATIVES({
    return flat(cumsum(x), cumsum(x.reshape({2, 3, 4}), Axis{1}),
                exclusive_scan(matrix(y), 1.5, plus, Axis{1}));
  });
}

TEST_P(ReductionRules, OfSegments) {
  const auto keys = to_device(tabulate(argument_size, [](Index i) { return i * i / 50; }));
  const auto offsets = to_device<Index>({2, 2, 7, 8, 21});
  KILN_EXPECT_DERIVATIVES({
    return flat(reduce_by_key(keys, x).values, inclusive_scan_by_key(keys, y),
                exclusive_scan_by_key(keys, x, 0.5), segmented_reduce(y, offsets, 2.0));
  });
}

}  // namespace
}  // namespace conformance
