// The derivatives of every function of expressions, and of copies and rearrangements.
#include "derivative_checks.hpp"

namespace conformance {
namespace {

using namespace kiln;

KILN_DEVICE_SUITE(ExpressionRules);

TEST_P(ExpressionRules, OfRealFunctions) {
  KILN_EXPECT_DERIVATIVES(
      { return sqrt(x) + cbrt(y) * exp(x) - exp2(y) / expm1(x) + square(y) * reciprocal(-x); });
  KILN_EXPECT_DERIVATIVES(
      { return log(x) + log2(y) * log10(x) + log1p(y) + erf(x) * erfc(y) + pow(x, y) + pow(x, 2); });
  KILN_EXPECT_DERIVATIVES(
      { return sin(x) * cos(y) + tan(x) + asin(y) * acos(x) + atan(y) + atan2(x, y) + hypot(x, y); });
  KILN_EXPECT_DERIVATIVES(
      { return sinh(x) * cosh(y) + tanh(x) + asinh(y) * acosh(x + 1) + atanh(y) + logaddexp(x, y); });
}

TEST_P(ExpressionRules, OfChoicesAndSteps) {
  KILN_EXPECT_DERIVATIVES({
    return abs(x - 0.5) * sign(y - 0.5) + floor(4 * x) * y + fmod(3 * x, y) + mod(-3 * x, y) +
           copysign(x, y - 0.5);
  });
  KILN_EXPECT_DERIVATIVES({
    return where(x > 0.5, sqrt(x - 0.5), y) + clamp(x, 0.3, y) + fmin(x, y) + nan_to_num(log(y - 0.5)) +
           astype<double>(x < y);
  });
}

TEST_P(ExpressionRules, OfComplexFunctions) {
  KILN_EXPECT_DERIVATIVES({
    const auto z = complex(x), w = complex(y);
    return flat(z * conj(w) / (w + 1) - exp(z) * abs(w) + real(z) * imag(w) + angle(z) + sqrt(w) * log(z) +
                pow(z, w));
  });
  KILN_EXPECT_DERIVATIVES(
      { return flat(asin(complex(x)) + acosh(complex(y)) * asinh(complex(x)) + tanh(complex(y))); });
}

TEST_P(ExpressionRules, WithBroadcastAndOverlappingOperands) {
  KILN_EXPECT_DERIVATIVES({
    const auto a = matrix(x), b = matrix(y);
    return flat(a * b.slice(1) + b.slice(Slice{}, Slice{2, 3}) / b.slice(0, 0),
                a - mean(a * b, Axis{1}, keepdims));
  });
  KILN_EXPECT_DERIVATIVES(
      { return x.slice(Slice{2}) * x.slice(Slice{0, 22}) - x.slice(Slice{1, 23}).reversed(0); });
}

TEST_P(ExpressionRules, InPlace) {
  KILN_EXPECT_DERIVATIVES({
    x *= x;
    x += x.reversed(0);
    y.slice(Slice{}.by(2)) *= x.slice(Slice{0, 12});
    matrix(x).slice(Slice{1, 3}).assign(y.slice(Slice{0, 6}));
    y.slice(Slice{0, 3}).assign(floor(9 * y.slice(Slice{0, 3})));
    y.slice(Slice{3, 5}).fill(2);
    axpby(2, y, 3, x);
    return x * y;
  });
}

TEST_P(ExpressionRules, KeepPrecisions) {
  const auto x = to_device({1.5F, 2.0F});
  const auto [dx] = grad([](const Array<float>& a) { return astype<double>(astype<half>(a) * a) * 0.5; }, x);
  EXPECT_TRUE(holds(dx, {1.5F, 2.0F}));
}

TEST_P(ExpressionRules, OfRearrangements) {
  KILN_EXPECT_DERIVATIVES({
    const auto a = matrix(x), b = matrix(y);
    return flat(transpose(a), reverse(b), roll(a, {1, -2}, Axes{0, 1}), repeat(a, 3, Axis{1}),
                tile(b, {2, 2}), resize(a, {6, 3}), stack({a, 2 * b}, Axis{2}), tril(a), diag(y), diff(a, 2),
                outer(x, y), kron(a, b), std::get<0>(meshgrid(x, y)));
  });
  for (const PadMode mode :
       {PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::symmetric, PadMode::wrap})
    KILN_EXPECT_DERIVATIVES(
        { return flat(pad(matrix(x), {{5, 1}, {0, 2}}, mode), pad(matrix(y), {{1, 1}, {0, 0}}, mode)); });
}

}  // namespace
}  // namespace conformance
