// Each mechanism of the array library's rules, once. tests/rules has every function.
#include "derivative_checks.hpp"

namespace conformance {
namespace {

using kiln::Axis;
using kiln::Slice;

KILN_DEVICE_SUITE(ArrayGradients);

TEST_P(ArrayGradients, FollowBroadcastOverlappingAndOverwrittenOperands) {
  KILN_EXPECT_DERIVATIVES({
    const auto a = matrix(x), b = matrix(y);
    // The root is NaN where it is not chosen.
    const auto update = [](const auto& to, const auto& first, const auto& second) {
      to.assign(kiln::where(first > 0.4, kiln::sqrt(first - 0.4), first * second));
    };
    update(a, a, b.slice(Slice{0, 1}));
    update(b.slice(Slice{1}), b.slice(Slice{0, 3}), b.slice(Slice{1}));
    return flat(a, b, kiln::sum(a, Axis{1}));
  });
}

TEST_P(ArrayGradients, FollowGathers) {
  if (capabilities().atomics64 != kiln::Support::native) GTEST_SKIP() << "no atomics on doubles";
  const auto at = kiln::to_device<Index>({3, 0, 3, 1});
  KILN_EXPECT_DERIVATIVES({ return flat(kiln::gather(matrix(x), at, Axis{1})); });
}

}  // namespace
}  // namespace conformance
