// The derivatives of the operations whose kernels the compiler differentiates.
#include "derivative_checks.hpp"

namespace conformance {
namespace {

using namespace kiln;

KILN_DEVICE_SUITE(CompiledRules);

struct Pair {
  double first, second;
};

TEST_P(CompiledRules, OfMaps) {
  const auto at = to_device<Index>({3, 0, 3, 1});
  KILN_EXPECT_DERIVATIVES({
    const auto blend = [](double a, double b) { return a < b ? a * b : a / b; };
    return flat(map(blend, matrix(x), y.slice(Slice{0, 6})),
                map([table = y.view()](Index i) { return table(i); }, at), sum(map(blend, x, y), keepdims),
                tgamma(x) * j0(y) + rsqrt(x));
  });
}

TEST_P(CompiledRules, OfStructs) {
  const auto at = to_device<Index>({3, 0, 3, 1});
  KILN_EXPECT_DERIVATIVES({
    const Array<Pair> pairs = map([](double a, double b) { return Pair{a * b, a - b}; }, x, y);
    return flat(gather(pairs, at), reverse(pairs), extrema(matrix(x), Axis{1}));
  });
}

TEST_P(CompiledRules, OfOwnOperators) {
  const auto either = [](double a, double b) { return a + b - a * b; };
  KILN_EXPECT_DERIVATIVES(
      { return flat(reduce(matrix(x), 0.25, either, Axis{1}), inclusive_scan(y, either)); });
}

TEST_P(CompiledRules, OfQuantilesAndTables) {
  const auto points = linspace(0.0, 1.0, argument_size);
  KILN_EXPECT_DERIVATIVES({ return flat(median(matrix(x), Axis{1}), interp(x, points, y)); });
}

TEST_P(CompiledRules, OfRotations) {
  KILN_EXPECT_DERIVATIVES({
    rotate(x, y, 0.6, 0.8);
    swap_elements(x, y);
    return x * x * y;
  });
}

TEST_P(CompiledRules, OfSparseConversions) {
  const auto rows = to_device({2, 0, 2, 1}), columns = to_device({1, 3, 1, 0});
  KILN_EXPECT_DERIVATIVES({
    const auto a = to_csr(coo_matrix({3, 4}, rows, columns, x.slice(Slice{0, 4})));
    return flat(to_dense(a + to_csr(y.slice(Slice{0, 12}).reshape({3, 4}))), to_csc(a).values());
  });
}

}  // namespace
}  // namespace conformance
