// What fuses is up to the source, and an element has one value whichever loop computes it.
#include <cmath>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Array;
using kiln::View;

KILN_DEVICE_SUITE(Rounding);

#ifdef __clang__
TEST_P(Rounding, FusesOnlyWhereTheSourceAllows) {
  const auto out = kiln::empty<float>(40);
  const auto body = [](Index i, View<float> out, float x, float y, float z) {
    const float product = x * x;
    const float in_two_statements = product - z;
    {
#pragma clang fp contract(off)
      out(i) = std::abs(y * y - z) + std::abs(in_two_statements);
    }
  };
  kiln::parallel_for(out.size(), body, out, 1 + 0x1p-12F, 1 + 0x1p-12F, 1 + 0x1p-11F);
  EXPECT_TRUE(holds_only(out, 0));
}
#endif

/// Compares a loop over whole vectors with its remainder, and with the variant for strided views.
template <class T, class F>
void expect_one_value(F f) {
  constexpr Index count = 512;
  const Array<T> x = kiln::to_device(tabulate(2 * count, [](Index i) {
    const Index pair = i / 2;
    return T(0.1) + T(pair) / 97;
  }));
  const auto apply = [f](const Array<T>& in, const Array<T>& out) {
    kiln::parallel_for(in.size(), [f](Index i, View<T> in, View<T> out) { out(i) = f(in(i)); }, in, out);
  };
  const Array<T> whole = kiln::empty<T>(2 * count);
  const Array<T> pieces = kiln::empty<T>(2 * count);
  apply(x, whole);
  for (Index first = 0; first < count; first += 8) {
    for (const auto piece : {kiln::Slice{first, first + 1}, kiln::Slice{first + 1, first + 8}}) {
      apply(x.slice(piece), pieces.slice(piece));
    }
  }
  for (const Index first : {count, count + 1}) {
    const auto every_other = kiln::Slice{first, 2 * count}.by(2);
    apply(x.slice(every_other), pieces.slice(every_other));
  }
  EXPECT_TRUE(holds(pieces, kiln::to_host(whole)));
}

TEST_P(Rounding, GivesAnElementOneValue) {
  const auto with_math = [](auto x) {
    return std::sin(x) * std::exp(-x) + std::log(x) * std::pow(x, std::cos(x));
  };
  expect_one_value<float>(with_math);
  expect_one_value<double>(with_math);
  expect_one_value<float>([](float x) {
#ifdef __clang__
#pragma clang fp contract(fast)
#endif
    const float square = x * x;
    return (square - x) * x + square;
  });
}

}  // namespace
}  // namespace conformance
