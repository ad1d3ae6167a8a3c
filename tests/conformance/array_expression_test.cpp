// Fused expressions: broadcasting, promotion, the operators and the functions.
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <utility>

#include "array_models.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(ArrayExpression);

using Complex = std::complex<float>;

template <class A, class B>
using SumType = typename decltype(std::declval<A>() + std::declval<B>())::value_type;

static_assert(std::is_same_v<SumType<Array<float>, double>, float>);
static_assert(std::is_same_v<SumType<Array<float>, Array<double>>, double>);
static_assert(std::is_same_v<SumType<Array<kiln::half>, float>, kiln::half>);
static_assert(std::is_same_v<SumType<Array<kiln::half>, Array<kiln::bfloat16>>, float>);
static_assert(std::is_same_v<SumType<int, Array<std::uint8_t>>, std::uint8_t>);
static_assert(std::is_same_v<SumType<Array<std::int8_t>, Array<std::uint8_t>>, std::int16_t>);
static_assert(std::is_same_v<SumType<Array<unsigned>, Array<int>>, std::int64_t>);
static_assert(std::is_same_v<SumType<Array<int>, float>, float>);
static_assert(std::is_same_v<SumType<Array<bool>, Array<bool>>, int>);
static_assert(std::is_same_v<SumType<Array<Complex>, int>, Complex>);
static_assert(std::is_same_v<SumType<Array<float>, std::complex<double>>, Complex>);
static_assert(std::is_same_v<SumType<Array<Complex>, Array<double>>, std::complex<double>>);

TEST_P(ArrayExpression, BroadcastsOverAnyLayouts) {
  Cases cases;
  for (int each = 0; each < 60; ++each) {
    const Shape<4> shape = cases.shape<4>(scaled(each % 10 == 0 ? 1'200'000 : 30'000, 3'000));
    const auto narrowed = [&] {
      Shape<4> extents = shape;
      for (Index& extent : extents) extent = cases.below(4) == 0 ? 1 : extent;
      return cases.model<float>(extents);
    };
    const Model<float, 4> a = narrowed(), b = narrowed();
    const auto c = cases.model<float>(Shape(shape[3]));
    const Array<float, 4> y = cases.layout<float>(shape);
    y.assign(a.array + b.array * c.array);
    ASSERT_TRUE(holds(y, tabulate(shape, [&](auto at) { return a.at(at) + b.at(at) * c.values[at[3]]; })))
        << layout_of(y) << " from " << layout_of(a.array) << " and " << layout_of(b.array);
  }
}

TEST_P(ArrayExpression, IsOneLaunchWithNoTemporary) {
  const Array<float> a = kiln::ones<float>(5000);
  Array<float> y;
  EXPECT_EQ(allocations_of([&] { y = a + a * a; }), 1U);
  EXPECT_EQ(allocations_of([&] { y += a * y; }), 0U);
  EXPECT_TRUE(holds_only(y, 4));
  EXPECT_EQ(operations_of([&] { y.assign(a + a * a); }), 1U);
}

TEST_P(ArrayExpression, KeepsItsOperandsAlive) {
  const auto kept = [] {
    const float factor = 3;
    return factor * kiln::full(100, 2.0F) + 1;
  }();
  const Array<float> reused = kiln::full(100, 9.0F);
  EXPECT_EQ(kept.device(), device());
  EXPECT_EQ(kiln::to_host(kept), std::vector<float>(100, 7));
  kiln::parallel_for(100, [](Index i, auto lazy, auto out) { out(i) += lazy(i); }, kept, reused);
  EXPECT_TRUE(holds_only(reused, 16));
  EXPECT_EQ(kiln::Array(3 * kiln::ones<float>({3, 0}) + 1).shape(), Shape(3, 0));
}

TEST_P(ArrayExpression, ReadsAnOverlappingSourceFirst) {
  for (const Index size : {Index{3}, scaled(1000, 60)}) {
    const Array<float, 2> twos = kiln::full({size, size}, 2.0F);
    twos *= twos.diagonal();
    EXPECT_TRUE(holds_only(twos, 4));
    twos.slice(Slice{1}) *= twos.slice(Slice{0, size - 1});
    EXPECT_TRUE(holds_only(twos.slice(Slice{1}), 16));
  }
}

TEST_P(ArrayExpression, DefinesEveryIntegerResult) {
  const Array<int> a = kiln::to_device({7, -7, INT32_MIN, INT32_MAX, 3});
  const Array<int> b = kiln::to_device({2, 0, -1, 32, 4});
  const std::vector<std::array<int, 13>> expected = {
      {9, 5, 14, 3, 1, 28, 1, 2, 7, 5, -7, -8, 49},
      {-7, -7, 0, 0, 0, -7, -7, 0, -7, -7, 7, 6, 1},
      {INT32_MAX, INT32_MIN + 1, INT32_MIN, INT32_MIN, 0, 0, -1, INT32_MIN, -1, INT32_MAX, INT32_MIN,
       INT32_MAX, 0},
      {INT32_MIN + 31, INT32_MAX - 32, -32, 67108863, 31, 0, 0, 32, INT32_MAX, INT32_MAX - 32, -INT32_MAX,
       INT32_MIN, 1},
      {7, -1, 12, 0, 3, 48, 0, 0, 7, 7, -3, -4, 81}};
  EXPECT_EQ(all_of<int>(a + b, a - b, a * b, a / b, a % b, a << b, a >> b, a & b, a | b, a ^ b, -a, ~a,
                        kiln::pow(a, b)),
            expected);
}

TEST_P(ArrayExpression, ComparesByValue) {
  const auto a = kiln::to_device<std::int8_t>({-1, 5, 0});
  const auto b = kiln::to_device<std::uint64_t>({UINT64_MAX, 5, 0});
  const auto x = kiln::to_device({NAN, 0.1F, 2.0F});
  const std::vector<std::array<int, 12>> expected = {{0, 1, 1, 1, 0, 0, 1, 0, 0, 0, 1, 0},
                                                     {1, 0, 0, 1, 0, 1, 1, 1, 1, 0, 1, 0},
                                                     {1, 0, 0, 1, 0, 1, 1, 0, 0, 1, 1, 1}};
  EXPECT_EQ(all_of<int>(a == b, a != b, a<b, a <= b, a> b, a >= b, a < 300, x == 0.1, x <= 1 && a, !a, a || x,
                        ~(a != 0)),
            expected);
}

TEST_P(ArrayExpression, ChoosesAndLimits) {
  const Array<float> x = kiln::to_device({-2.5F, 0.5F, INFINITY, NAN});
  const auto found = all_of<float>(kiln::where(x > 0, x, 7), kiln::maximum(x, 0), kiln::minimum(1, x),
                                   kiln::clamp(x, -1, 1), kiln::abs(x), kiln::sign(x), kiln::isnan(x),
                                   kiln::isinf(x), kiln::isfinite(x), kiln::astype<std::int8_t>(x));
  using Row = std::array<float, 10>;
  EXPECT_EQ(found[0], (Row{7, 0, -2.5, -1, 2.5, -1, 0, 0, 1, -2}));
  EXPECT_EQ(found[1], (Row{0.5, 0.5, 0.5, 0.5, 0.5, 1, 0, 0, 1, 0}));
  EXPECT_EQ(found[2], (Row{INFINITY, INFINITY, 1, 1, INFINITY, 1, 0, 1, 0, 127}));
  EXPECT_EQ(testing::PrintToString(found[3]),
            testing::PrintToString(Row{7, NAN, NAN, NAN, NAN, NAN, 1, 0, 0, 0}));
}

TEST_P(ArrayExpression, HasTheStandardFunctions) {
  constexpr float v = 0.625F;
  const Array<float> x = kiln::to_device({v});
  const auto expect_near = [](const auto& found, const std::vector<float>& expected) {
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t k = 0; k < found.size(); ++k)
      EXPECT_NEAR(found[k], expected[k], 2e-6) << "function " << k;
  };
  expect_near(all_of<float>(sqrt(x), cbrt(x), exp(x), exp2(x), expm1(x), log(x), log2(x), log10(x), log1p(x),
                            erf(x), erfc(x), tgamma(x), lgamma(x), floor(x), ceil(x), trunc(-x), round(4 * x),
                            rint(4 * x))[0],
              {std::sqrt(v), std::cbrt(v), std::exp(v), std::exp2(v), std::expm1(v), std::log(v),
               std::log2(v), std::log10(v), std::log1p(v), std::erf(v), std::erfc(v), std::tgamma(v),
               std::lgamma(v), 0, 1, 0, 3, 2});
  expect_near(all_of<float>(sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), sinh(x), cosh(x), tanh(x),
                            asinh(x), acosh(x + 1), atanh(x), atan2(x, 2), hypot(2, x), fmod(2, x),
                            copysign(x, -1), pow(x, 3))[0],
              {std::sin(v), std::cos(v), std::tan(v), std::asin(v), std::acos(v), std::atan(v), std::sinh(v),
               std::cosh(v), std::tanh(v), std::asinh(v), std::acosh(v + 1), std::atanh(v),
               std::atan2(v, 2.0F), std::hypot(2.0F, v), 0.125, -v, v * v * v});
}

TEST_P(ArrayExpression, ComputesInEachKindOfNumber) {
  const auto h = kiln::to_device<kiln::half>({2048});
  const auto b = kiln::to_device<kiln::bfloat16>({256});
  const auto bytes = kiln::to_device<std::uint8_t>({255});
  const auto wide = kiln::to_device({1e300});
  EXPECT_EQ(all_of<double>(h + 1, b + 1, h + b, sqrt(b), bytes + 1, bytes * 0.5F, sqrt(bytes - 55 - 56),
                           wide / 1e300)[0],
            (std::array<double, 8>{2048, 256, 2304, 16, 0, 127.5, 12, 1}));
  const auto z = kiln::to_device<Complex>({{1, 2}});
  const auto w = kiln::to_device<Complex>({{3, 4}});
  EXPECT_EQ(all_of<Complex>(z * w, 2 * z - w, conj(z), real(w), imag(w), z == w)[0],
            (std::array<Complex, 6>{{{-5, 10}, {-1, 0}, {1, -2}, 3, 4, 0}}));
}

struct Point {
  float x, y;
  friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
  bool operator==(const Point&) const = default;
};

TEST_P(ArrayExpression, TakesPlainStructs) {
  const Array<float> t = kiln::to_device({1.0F, 2.0F});
  const Array<Point> points =
      kiln::map([scale = 3](float v) { return Point{v, scale * v}; }, t) + Point{10, 20};
  EXPECT_TRUE(holds(points, {{11, 23}, {12, 26}}));
}

TEST_P(ArrayExpression, RefusesBadOperands) {
  const Array<float, 2> a = kiln::ones<float>({2, 3});
  const Array<float> b = kiln::ones<float>(4);
  EXPECT_TRUE(fails_with({"operator+", "2 x 3", "and 4"}, [&] { return a + b; }));
  EXPECT_TRUE(fails_with({"where", "2 x 3", "and 4"}, [&] { return kiln::where(a > 0, 1, b); }));
  EXPECT_TRUE(fails_with({"operator*=", "2 x 3", "1 x 3"}, [&] { a.slice(Slice{0, 1}) *= a; }));
  EXPECT_TRUE(fails_with({"operator+", "300", "0 to 255"}, [] { return kiln::ones<std::uint8_t>(1) + 300; }));
  EXPECT_TRUE(fails_with({"operator*", "-1", "0 to 255"}, [] { return -1 * kiln::ones<std::uint8_t>(1); }));
  const kiln::Device other = kiln::device(device().name() == "cpu" ? "check" : "cpu");
  const Array<float, 2> elsewhere = kiln::to_device(other.default_queue(), a);
  EXPECT_TRUE(fails_with({"operator*=", "different devices"}, [&] { a *= elsewhere; }));
  EXPECT_TRUE(fails_with({"operator*", "different devices"}, [&] { return Array<float, 2>(a * elsewhere); }));
  EXPECT_TRUE(fails_with({"assign", "queue"}, [&] { a.assign(other.default_queue(), a * a); }));
  EXPECT_TRUE(holds_only(a, 1));
}

}  // namespace
}  // namespace conformance
