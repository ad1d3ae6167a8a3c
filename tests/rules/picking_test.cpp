// The derivatives of gathers, scatters, masks and sorts.
#include "derivative_checks.hpp"

namespace conformance {
namespace {

using namespace kiln;

KILN_DEVICE_SUITE(PickingRules);

TEST_P(PickingRules, OfGathers) {
  const auto at = to_device<Index>({3, 0, 3, 1, 2, 3});
  KILN_EXPECT_DERIVATIVES({
    return flat(gather(x, at), gather(matrix(y), at, Axis{1}), gather(complex(x), at), filter(x, y > 0.5),
                take_along_axis(matrix(x), at.reshape({1, 6}), Axis{0}));
  });
}

TEST_P(PickingRules, OfScatters) {
  const auto at = to_device<Index>({3, 0, 3, 1});
  KILN_EXPECT_DERIVATIVES({
    scatter_add(x, at, y.slice(Slice{0, 4}));
    scatter(y, at, gather(x, at));
    scatter(matrix(x), at.slice(Slice{1}), matrix(y).slice(Slice{}, Slice{3}), Axis{1});
    scatter(y, at.slice(Slice{3}), 2.0);
    return x * y;
  });
  KILN_EXPECT_DERIVATIVES({
    scatter_reduce(x, at, y.slice(Slice{0, 4}), maximum);
    return x;
  });
}

TEST_P(PickingRules, OfSorts) {
  KILN_EXPECT_DERIVATIVES({
    const auto [keys, values] = sort_by_key(x, y);
    return flat(sort(matrix(x), Axis{0}), keys, values, top_k(matrix(y), 2).values,
                partition(x, 5).slice(Slice{5, 6}));
  });
}

TEST_P(PickingRules, RefuseTheRestByName) {
  const auto x = to_device({1.0, 2.0, 2.0});
  EXPECT_TRUE(fails_with({"unique"}, [&] { return grad([](const Vector& a) { return unique(a); }, x); }));
  EXPECT_TRUE(fails_with({"sum", "kiln::constant"},
                         [&] { return grad([](const Vector& a) { return a * sum(a); }, x); }));
}

}  // namespace
}  // namespace conformance
