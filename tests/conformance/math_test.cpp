// <cmath> and Kiln's own functions in kernels, against MPFR. Each test records the worst errors it saw as
// properties, which
// --gtest_output=json shows; docs/math.md has the bounds.
#include <mpfr.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "harness.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(Math);

// clang-format off
enum class Op : std::uint8_t {
  exp, log, sin, cos, pow, sqrt, cbrt, exp2, expm1, log2, log10, log1p, tan, asin, acos, atan, sinh, cosh, tanh,
  asinh, acosh, atanh, erf, erfc, tgamma, lgamma, atan2, hypot, fmod, remainder, fdim, divide,
  floor, ceil, trunc, round, rint, rsqrt, sinpi, cospi, sine, cosine, erfinv, i0, i1, j0, j1, y0, y1, j5, y5,
};

template <class T>
T evaluate(Op op, T x, T y) {
  switch (op) {
    case Op::exp: return std::exp(x);           case Op::log: return std::log(x);
    case Op::sin: return std::sin(x);           case Op::cos: return std::cos(x);
    case Op::pow: return std::pow(x, y);        case Op::sqrt: return std::sqrt(x);
    case Op::cbrt: return std::cbrt(x);         case Op::exp2: return std::exp2(x);
    case Op::expm1: return std::expm1(x);       case Op::log2: return std::log2(x);
    case Op::log10: return std::log10(x);       case Op::log1p: return std::log1p(x);
    case Op::tan: return std::tan(x);           case Op::asin: return std::asin(x);
    case Op::acos: return std::acos(x);         case Op::atan: return std::atan(x);
    case Op::sinh: return std::sinh(x);         case Op::cosh: return std::cosh(x);
    case Op::tanh: return std::tanh(x);         case Op::asinh: return std::asinh(x);
    case Op::acosh: return std::acosh(x);       case Op::atanh: return std::atanh(x);
    case Op::erf: return std::erf(x);           case Op::erfc: return std::erfc(x);
    case Op::tgamma: return std::tgamma(x);     case Op::lgamma: return std::lgamma(x);
    case Op::atan2: return std::atan2(x, y);    case Op::hypot: return std::hypot(x, y);
    case Op::fmod: return std::fmod(x, y);      case Op::remainder: return std::remainder(x, y);
    case Op::fdim: return std::fdim(x, y);      case Op::divide: return x / y;
    case Op::floor: return std::floor(x);       case Op::ceil: return std::ceil(x);
    case Op::trunc: return std::trunc(x);       case Op::round: return std::round(x);
    case Op::rint: return std::rint(x);         case Op::rsqrt: return kiln::rsqrt(x);
    case Op::sinpi: return kiln::sinpi(x);      case Op::cospi: return kiln::cospi(x);
    case Op::sine: return kiln::sincos(x).sin;  case Op::cosine: return kiln::sincos(x).cos;
    case Op::erfinv: return kiln::erfinv(x);    case Op::i0: return kiln::i0(x);
    case Op::i1: return kiln::i1(x);            case Op::j0: return kiln::j0(x);
    case Op::j1: return kiln::j1(x);            case Op::y0: return kiln::y0(x);
    case Op::y1: return kiln::y1(x);            case Op::j5: return kiln::jn(-5, -x);
    case Op::y5: return -kiln::yn(-5, x);
  }
  return 0;
}
// clang-format on

class Exact {
 public:
  explicit Exact(double value = 0) {
    mpfr_init2(value_, 128);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  Exact(const Exact&) = delete;
  Exact& operator=(const Exact&) = delete;
  ~Exact() { mpfr_clear(value_); }

  mpfr_ptr get() { return value_; }

 private:
  mpfr_t value_;
};

using Oracle = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

template <auto function>
int unary(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr /*y*/, mpfr_rnd_t rounding) {
  return function(result, x, rounding);
}

int log_gamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, rounding);
}

/// MPFR's own has no negative zero.
int reciprocal_root(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  mpfr_sqrt(result, x, rounding);
  return mpfr_ui_div(result, 1, result, rounding);
}

template <auto function, long order>
int of_order(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  return function(result, order, x, rounding);
}

/// MPFR lacks it, but the series has no cancellation.
template <int order>
int modified_bessel(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  Exact term(1);
  if (order == 1) mpfr_div_ui(term.get(), x, 2, rounding);
  mpfr_set(result, term.get(), rounding);
  const int terms = 40 + static_cast<int>(std::fmin(std::abs(mpfr_get_d(x, rounding)), 1000));
  for (int k = 1; k < terms; ++k) {
    mpfr_mul(term.get(), term.get(), x, rounding);
    mpfr_mul(term.get(), term.get(), x, rounding);
    mpfr_div_si(term.get(), term.get(), 4L * k * (k + order), rounding);
    mpfr_add(result, result, term.get(), rounding);
  }
  return 0;
}

/// By Newton's method, which from zero rises to the root and never passes it.
int inverse_erf(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  if (!mpfr_regular_p(x) || mpfr_cmpabs_ui(x, 1) >= 0) return mpfr_atanh(result, x, rounding);
  Exact step;
  do {
    const double y = mpfr_get_d(result, rounding);
    mpfr_erf(step.get(), result, rounding);
    mpfr_sub(step.get(), x, step.get(), rounding);
    mpfr_mul_d(step.get(), step.get(), std::exp(y * y) / (2 * std::numbers::inv_sqrtpi), rounding);
    mpfr_add(result, result, step.get(), rounding);
  } while (!mpfr_zero_p(step.get()) && mpfr_get_exp(step.get()) > mpfr_get_exp(result) - 64);
  return 0;
}

struct Function {
  const char* name;
  Op op;
  Oracle oracle;
  /// In units in the last place; 0.5 is correct rounding.
  double bound;
  /// Half of the arguments are uniform in plus or minus this. The others have any exponent.
  double typical;
};

// The bounds are OpenCL's, where it has any.
// clang-format off
const std::vector<Function> functions = {
    {"exp", Op::exp, unary<mpfr_exp>, 3, 110},          {"log", Op::log, unary<mpfr_log>, 3, 4},
    {"sin", Op::sin, unary<mpfr_sin>, 4, 100},          {"cos", Op::cos, unary<mpfr_cos>, 4, 100},
    {"pow", Op::pow, mpfr_pow, 16, 30},                 {"sqrt", Op::sqrt, unary<mpfr_sqrt>, 0.5, 4},
    {"cbrt", Op::cbrt, unary<mpfr_cbrt>, 4, 10},        {"exp2", Op::exp2, unary<mpfr_exp2>, 3, 160},
    {"expm1", Op::expm1, unary<mpfr_expm1>, 3, 3},      {"log2", Op::log2, unary<mpfr_log2>, 3, 4},
    {"log10", Op::log10, unary<mpfr_log10>, 3, 4},      {"log1p", Op::log1p, unary<mpfr_log1p>, 2, 1},
    {"tan", Op::tan, unary<mpfr_tan>, 5, 100},          {"asin", Op::asin, unary<mpfr_asin>, 4, 1},
    {"acos", Op::acos, unary<mpfr_acos>, 4, 1},         {"atan", Op::atan, unary<mpfr_atan>, 5, 10},
    {"sinh", Op::sinh, unary<mpfr_sinh>, 4, 90},        {"cosh", Op::cosh, unary<mpfr_cosh>, 4, 90},
    {"tanh", Op::tanh, unary<mpfr_tanh>, 5, 5},         {"asinh", Op::asinh, unary<mpfr_asinh>, 4, 10},
    {"acosh", Op::acosh, unary<mpfr_acosh>, 4, 4},      {"atanh", Op::atanh, unary<mpfr_atanh>, 5, 1},
    {"erf", Op::erf, unary<mpfr_erf>, 16, 4},           {"erfc", Op::erfc, unary<mpfr_erfc>, 16, 11},
    {"tgamma", Op::tgamma, unary<mpfr_gamma>, 16, 36},  {"lgamma", Op::lgamma, unary<log_gamma>, 16, 20},
    {"atan2", Op::atan2, mpfr_atan2, 6, 10},            {"hypot", Op::hypot, mpfr_hypot, 4, 10},
    {"fmod", Op::fmod, mpfr_fmod, 0, 100},              {"remainder", Op::remainder, mpfr_remainder, 0, 100},
    {"fdim", Op::fdim, mpfr_dim, 0.5, 10},              {"divide", Op::divide, mpfr_div, 0.5, 10},
    {"floor", Op::floor, unary<mpfr_rint_floor>, 0, 9}, {"ceil", Op::ceil, unary<mpfr_rint_ceil>, 0, 9},
    {"trunc", Op::trunc, unary<mpfr_rint_trunc>, 0, 9}, {"round", Op::round, unary<mpfr_rint_round>, 0, 9},
    {"rint", Op::rint, unary<mpfr_rint>, 0, 9},         {"rsqrt", Op::rsqrt, unary<reciprocal_root>, 2, 4},
    {"sinpi", Op::sinpi, unary<mpfr_sinpi>, 2, 9},      {"cospi", Op::cospi, unary<mpfr_cospi>, 2, 9},
    {"sine", Op::sine, unary<mpfr_sin>, 4, 100},        {"cosine", Op::cosine, unary<mpfr_cos>, 4, 100},
    {"erfinv", Op::erfinv, unary<inverse_erf>, 4, 1},   {"i0", Op::i0, unary<modified_bessel<0>>, 8, 20},
    {"i1", Op::i1, unary<modified_bessel<1>>, 8, 20},   {"j0", Op::j0, unary<mpfr_j0>, 8, 12},
    {"j1", Op::j1, unary<mpfr_j1>, 8, 12},              {"y0", Op::y0, unary<mpfr_y0>, 8, 12},
    {"y1", Op::y1, unary<mpfr_y1>, 8, 12},              {"j5", Op::j5, unary<of_order<mpfr_jn, 5>>, 18, 12},
    {"y5", Op::y5, unary<of_order<mpfr_yn, 5>>, 18, 12},
};
// clang-format on

template <class T>
using Limits = std::numeric_limits<T>;

template <class T>
bool is_subnormal(T x) {
  return std::fpclassify(x) == FP_SUBNORMAL;
}

/// How far `found` is from the true value. Infinite if it is a NaN, an infinity or a zero of the wrong kind.
template <class T>
double error_in_ulps(const Function& function, T x, T y, T found, bool subnormals) {
  Exact exact;
  function.oracle(exact.get(), Exact(x).get(), Exact(y).get(), MPFR_RNDN);
  const T nearest = static_cast<T>(mpfr_get_ld(exact.get(), MPFR_RNDN));
  if (!subnormals && (is_subnormal(x) || is_subnormal(y) || is_subnormal(nearest))) return 0;
  const bool is_wave = function.op >= Op::j0 && std::abs(x) > (function.op >= Op::j5 ? 5 : 0.5);
  if (!std::isfinite(nearest) || !std::isfinite(found) || (nearest == 0 && found == 0)) {
    const bool same = std::isnan(nearest)
                          ? std::isnan(found)
                          : found == nearest && (is_wave || std::signbit(found) == std::signbit(nearest));
    return same ? 0 : Limits<double>::infinity();
  }
  // Among the zeros of lgamma and of Bessel functions, every library bounds only the absolute error.
  const T least_scale = is_wave                              ? T(0.8) / std::sqrt(std::abs(x))
                        : function.op == Op::lgamma && x < 0 ? 8
                                                             : 0;
  const T scale = std::max(std::abs(nearest), least_scale);
  const int exponent = std::max(scale == 0 ? INT_MIN : std::ilogb(scale), Limits<T>::min_exponent - 1);
  mpfr_sub_d(exact.get(), exact.get(), found, MPFR_RNDN);
  mpfr_mul_2si(exact.get(), exact.get(), Limits<T>::digits - 1 - exponent, MPFR_RNDN);
  return std::abs(mpfr_get_d(exact.get(), MPFR_RNDN));
}

template <class T>
std::vector<T> special_values() {
  std::vector<T> values = {Limits<T>::quiet_NaN()};
  for (const T value : {T(0), T(0.5), T(1), T(2), T(2.5), T(3), T(100), Limits<T>::denorm_min() * 5,
                        Limits<T>::min(), Limits<T>::max(), Limits<T>::infinity()}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

/// Every special value, or pair of them for a function of two, and then `count` random ones.
template <class T>
std::array<std::vector<T>, 2> arguments_for(const Function& function, int count) {
  const bool is_binary = function.op == Op::pow || (function.op >= Op::atan2 && function.op <= Op::divide);
  std::array<std::vector<T>, 2> arguments;
  for (const T x : special_values<T>()) {
    for (const T y : is_binary ? special_values<T>() : std::vector<T>{1}) {
      arguments[0].push_back(x);
      arguments[1].push_back(y);
    }
  }
  std::mt19937_64 generator(static_cast<unsigned>(function.op));
  std::uniform_real_distribution<double> unit(-1, 1);
  std::uniform_int_distribution<int> exponent(Limits<T>::min_exponent - Limits<T>::digits,
                                              Limits<T>::max_exponent - 1);
  // A double reaches seven times as far before it overflows.
  const bool stretches = sizeof(T) == 8 && function.typical > 30;
  for (int i = 0; i < count; ++i) {
    for (std::vector<T>& values : arguments) {
      const double typical = unit(generator) * function.typical * (stretches && i % 4 == 2 ? 7 : 1);
      values.push_back(
          static_cast<T>(i % 2 == 0 ? typical : std::ldexp(unit(generator), exponent(generator))));
    }
  }
  return arguments;
}

/// One kernel serves all tests, since it is slow to compile, and some drivers compile again for each size of
/// group.
template <class T>
std::vector<T> results_of(Op op, const kiln::Array<T>& x, const kiln::Array<T>& y) {
  const auto results = kiln::empty<T>(x.size());
  kiln::launch(
      kiln::Range{results.size()}.group(64),
      [op](kiln::Item<1> item, T* results, const T* x, const T* y) {
        const Index i = item.global(0);
        results[i] = evaluate(op, x[i], y[i]);
      },
      results.data(), x.data(), y.data());
  return kiln::to_host(results);
}

template <class T>
void expect_within_bound(const Function& function, int count, bool subnormals) {
  const auto [x, y] = arguments_for<T>(function, count);
  const std::vector<T> found = results_of(function.op, kiln::to_device(x), kiln::to_device(y));
  std::size_t worst = 0;
  double worst_error = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double error = error_in_ulps(function, x[i], y[i], found[i], subnormals);
    if (error > worst_error) std::tie(worst, worst_error) = std::pair(i, error);
  }
  testing::Test::RecordProperty(function.name, std::to_string(worst_error));
  EXPECT_LE(worst_error, function.bound) << std::setprecision(17) << function.name << "(" << x[worst] << ", "
                                         << y[worst] << ") gave " << found[worst];
}

template <class T>
void expect_all_within_bounds(int count, bool subnormals) {
  for (const Function& function : functions) {
    // The oracles of Kiln's own functions are slow.
    expect_within_bound<T>(function, function.op >= Op::erfinv ? count / 4 : count, subnormals);
  }
}

TEST_P(Math, FloatIsWithinItsBounds) { expect_all_within_bounds<float>(400, capabilities().subnormals); }
TEST_P(Math, DoubleIsWithinItsBounds) { expect_all_within_bounds<double>(400, true); }

/// Programs compare these with `==`, and the C library gives them exactly.
template <class T>
void expect_landmarks() {
  struct Landmark {
    Op op;
    T x, y, value;
  };
  constexpr T pi = std::numbers::pi_v<T>;
  // clang-format off
  const std::vector<Landmark> landmarks = {
      {Op::exp, 0, 0, 1},        {Op::exp2, 10, 0, 1024},   {Op::log2, 8, 0, 3},      {Op::log10, 1000, 0, 3},
      {Op::cos, 0, 0, 1},        {Op::cosh, 0, 0, 1},       {Op::tanh, 50, 0, 1},     {Op::sin, pi / 2, 0, 1},
      {Op::atan, 1, 0, pi / 4},  {Op::asin, 1, 0, pi / 2},  {Op::acos, -1, 0, pi},    {Op::acos, 0, 0, pi / 2},
      {Op::atan2, 0, -1, pi},    {Op::atan2, 1, 0, pi / 2}, {Op::atan2, 1, 1, pi / 4}, {Op::cbrt, -8, 0, -2},
      {Op::hypot, 3, 4, 5},      {Op::erf, 9, 0, 1},        {Op::erfc, 0, 0, 1},      {Op::tgamma, 11, 0, 3628800},
      {Op::pow, 10, 3, 1000},    {Op::pow, 10, 10, 1e10},   {Op::pow, 2, -20, 0x1p-20}, {Op::pow, -3, 13, -1594323},
      {Op::pow, 10, -2, T(0.01)}, {Op::pow, 9, 1.5, 27},    {Op::pow, 16, 0.25, 2},
  };
  // clang-format on
  for (const auto& [op, x, y, value] : landmarks) {
    const T found = results_of(op, kiln::to_device(std::vector{x}), kiln::to_device(std::vector{y}))[0];
    EXPECT_EQ(found, value) << "function " << static_cast<int>(op) << " of " << x << " and " << y
                            << " is off by " << found - value;
  }
}

TEST_P(Math, FloatLandmarksAreExact) { expect_landmarks<float>(); }
TEST_P(Math, DoubleLandmarksAreExact) { expect_landmarks<double>(); }

/// A vector takes the rare paths that any of its lanes needs, and a known exponent removes most of `pow`.
TEST_P(Math, AnArgumentHasOneResult) {
  const std::vector<float> x = arguments_for<float>(functions.front(), 200)[0];
  const auto on_device = kiln::to_device(x);
  const Index count = on_device.size();
  const auto results = kiln::empty<float>({4, count});
  kiln::parallel_for(
      count,
      [](Index i, const float* x, float* out, Index count) {
        const auto [sine, cosine] = kiln::sincos(x[i]);
        out[i] = sine;
        out[count + i] = cosine;
        out[2 * count + i] = std::pow(x[i], -2.5F);
        out[3 * count + i] = std::pow(x[i], 3.0F);
      },
      on_device.data(), results.data(), count);
  const std::vector<float> together = kiln::to_host(results);
  const std::vector<float> reversed(x.rbegin(), x.rend());
  Index start = 0;
  for (const auto& [op, y] :
       {std::pair(Op::sine, 0.0F), {Op::cosine, 0.0F}, {Op::pow, -2.5F}, {Op::pow, 3.0F}}) {
    const auto alone = results_of(op, kiln::to_device(reversed), kiln::to_device(std::vector(x.size(), y)));
    for (Index i = 0; i < count; ++i) {
      const float a = together[start + i], b = alone[count - 1 - i];
      ASSERT_TRUE(a == b || (std::isnan(a) && std::isnan(b))) << start / count << " of " << x[i];
    }
    start += count;
  }
}

KILN_DEVICE_SUITE(LargeMath);

TEST_P(LargeMath, FloatIsWithinItsBounds) {
  expect_all_within_bounds<float>(10'000, capabilities().subnormals);
}
TEST_P(LargeMath, DoubleIsWithinItsBounds) { expect_all_within_bounds<double>(10'000, true); }

/// The functions whose results are exact, so that the host's library is an oracle.
template <class T>
std::array<T, 16> exact_results(T x, T y) {
  int exponent = 0;
  int quotient = 0;
  T whole = 0;
  const T mantissa = std::frexp(x, &exponent);
  const T fraction = std::modf(x, &whole);
  const bool is_small = std::abs(x) < 1000;
  const bool is_ordinary = std::isfinite(x) && x != 0;
  const T rest = std::remquo(x, y, &quotient);
  return {mantissa,
          static_cast<T>(is_ordinary ? exponent : 0),
          fraction,
          whole,
          rest,
          static_cast<T>(std::isnan(rest) ? 0 : quotient % 8),
          std::ldexp(x, -130),
          std::scalbn(x, 140),
          std::logb(x),
          static_cast<T>(is_ordinary ? std::ilogb(x) : 0),
          std::nextafter(x, y),
          std::fma(x, y, T(-0.25)),
          std::copysign(T(3), std::isnan(y) ? 1 : y),
          std::fmin(x, y) + T(0),
          static_cast<T>(is_small ? std::lround(x) + (1000 * std::llrint(x)) : 0),
          static_cast<T>(std::fpclassify(x))};
}

template <class T>
void expect_exact_results(bool subnormals) {
  const auto [x, y] = arguments_for<T>({"", Op::fmod, nullptr, 0, 100}, 200);
  const auto results = kiln::empty<std::array<T, 16>>(std::ssize(x));
  kiln::launch(
      results.size(),
      [](kiln::Item<1> item, auto results, auto x, auto y) {
        const Index i = item.global(0);
        results(i) = exact_results(x(i), y(i));
      },
      results, kiln::to_device(x), kiln::to_device(y));
  const auto found = kiln::to_host(results);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::array<T, 16> expected = exact_results(x[i], y[i]);
    for (std::size_t k = 0; k < expected.size(); ++k) {
      if (!subnormals && (is_subnormal(x[i]) || is_subnormal(y[i]) || is_subnormal(expected[k]))) continue;
      ASSERT_TRUE(std::isnan(expected[k]) ? std::isnan(found[i][k]) : found[i][k] == expected[k])
          << "result " << k << " of " << x[i] << " and " << y[i] << " is " << found[i][k] << ", not "
          << expected[k];
    }
  }
}

TEST_P(Math, ExactFloatFunctionsMatchTheHost) { expect_exact_results<float>(capabilities().subnormals); }
TEST_P(Math, ExactDoubleFunctionsMatchTheHost) { expect_exact_results<double>(true); }

}  // namespace
}  // namespace conformance
