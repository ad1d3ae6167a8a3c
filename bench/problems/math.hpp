// The math rows' functions, inputs and checks, which Kiln's rows and their peers share.
#pragma once

#include <cmath>
#include <complex>
#include <numbers>
#include <string>
#include <vector>

#include "harness/data.hpp"

// Calls ROW(name, low, high, formula) for each function. In a formula, `x` and `y` are uniform from `low` to
// `high`, `two` is a 2 that is known only at the launch, and the namespace `m` has what <cmath> lacks.
// peers/math_rows.py has the same list.
// clang-format off
#define BENCH_MATH_FUNCTIONS(ROW)                                                                      \
  ROW("exp", -10, 10, std::exp(x))                ROW("exp2", -10, 10, std::exp2(x))                   \
  ROW("expm1", -3, 3, std::expm1(x))              ROW("log", 0.01, 100, std::log(x))                   \
  ROW("log2", 0.01, 100, std::log2(x))            ROW("log10", 0.01, 100, std::log10(x))               \
  ROW("log1p", -0.5, 10, std::log1p(x))           ROW("pow", 0.1, 8, std::pow(x, y))                   \
  ROW("pow_2", -8, 8, std::pow(x, two))           ROW("pow_1.5", 0, 8, std::pow(x, decltype(x)(1.5)))  \
  ROW("sqrt", 0.01, 100, std::sqrt(x))            ROW("1_over_sqrt", 0.01, 100, 1 / std::sqrt(x))      \
  ROW("rsqrt", 0.01, 100, m::rsqrt(x))            ROW("cbrt", -100, 100, std::cbrt(x))                 \
  ROW("hypot", -10, 10, std::hypot(x, y))         ROW("sin", -100, 100, std::sin(x))                   \
  ROW("cos", -100, 100, std::cos(x))              ROW("tan", -1.5, 1.5, std::tan(x))                   \
  ROW("sincos", -100, 100, m::sin_plus_cos(x))    ROW("sinpi", -10, 10, m::sinpi(x))                   \
  ROW("cospi", -10, 10, m::cospi(x))              ROW("asin", -1, 1, std::asin(x))                     \
  ROW("acos", -1, 1, std::acos(x))                ROW("atan", -10, 10, std::atan(x))                   \
  ROW("atan2", -10, 10, std::atan2(x, y))         ROW("sinh", -5, 5, std::sinh(x))                     \
  ROW("cosh", -5, 5, std::cosh(x))                ROW("tanh", -5, 5, std::tanh(x))                     \
  ROW("asinh", -10, 10, std::asinh(x))            ROW("acosh", 1, 10, std::acosh(x))                   \
  ROW("atanh", -0.99, 0.99, std::atanh(x))        ROW("erf", -4, 4, std::erf(x))                       \
  ROW("erfc", -2, 8, std::erfc(x))                ROW("erfinv", -0.999, 0.999, m::erfinv(x))           \
  ROW("tgamma", 0.1, 20, std::tgamma(x))          ROW("lgamma", 0.1, 20, std::lgamma(x))               \
  ROW("j0", 0, 20, m::j0(x))                      ROW("j1", 0, 20, m::j1(x))                           \
  ROW("jn", 0, 20, m::jn(5, x))                   ROW("y0", 0.1, 20, m::y0(x))                         \
  ROW("y1", 0.1, 20, m::y1(x))                    ROW("yn", 1, 20, m::yn(5, x))                        \
  ROW("i0", 0, 20, m::i0(x))                      ROW("i1", 0, 20, m::i1(x))                           \
  ROW("fmod", 0.1, 10, std::fmod(32 * x, y))      ROW("remainder", 0.1, 10, std::remainder(32 * x, y)) \
  ROW("ldexp", -10, 10, std::ldexp(x, int(y)))    ROW("logb", 0.01, 100, std::logb(x))                 \
  ROW("nextafter", -10, 10, std::nextafter(x, y))

#define BENCH_COMPLEX_FUNCTIONS(ROW)                                                                   \
  ROW("complex_divide", 0.1, 3, m::parts(m::pair(y, two) / m::pair(x, y)))                             \
  ROW("complex_exp", -3, 3, m::parts(exp(m::pair(x, x))))                                              \
  ROW("complex_log", 0.1, 3, m::parts(log(m::pair(x, y))))                                             \
  ROW("complex_sqrt", 0.1, 3, m::parts(sqrt(m::pair(x, y))))                                           \
  ROW("complex_sin", -3, 3, m::parts(sin(m::pair(x, x))))                                              \
  ROW("complex_tanh", -3, 3, m::parts(tanh(m::pair(x, x))))
// clang-format on

/// A formula as the host computes it, for `MathProblem::check`.
#define BENCH_MATH_EXPECTED(formula)                                     \
  [](double x, [[maybe_unused]] double y, [[maybe_unused]] double two) { \
    namespace m = ::bench::host_math;                                    \
    return m::identity(formula);                                         \
  }

namespace bench {
namespace host_math {

using ::j0, ::j1, ::jn, ::y0, ::y1, ::yn;

inline double identity(double x) { return x; }
inline double rsqrt(double x) { return 1 / std::sqrt(x); }
inline double sin_plus_cos(double x) { return std::sin(x) + std::cos(x); }
inline double sinpi(double x) { return std::sin(std::numbers::pi * x); }
inline double cospi(double x) { return std::cos(std::numbers::pi * x); }
inline std::complex<double> pair(double x, double y) { return {x, y}; }
inline double parts(std::complex<double> z) { return z.real() + z.imag(); }

inline double erfinv(double x) {
  double y = 0;
  for (int step = 0; step < 20; ++step)
    y += (x - std::erf(y)) * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi);
  return y;
}

inline double modified_bessel(int order, double x) {
  double term = order == 0 ? 1 : x / 2, sum = term;
  for (int k = 1; k < 60; ++k) sum += term *= x * x / (4 * k * (k + order));
  return sum;
}
inline double i0(double x) { return modified_bessel(0, x); }
inline double i1(double x) { return modified_bessel(1, x); }

}  // namespace host_math

using MathFormula = double (*)(double x, double y, double two);

/// In a `chain` row, each item sums this many calls, so that memory does not limit a GPU.
inline constexpr int chain_calls = 128;

template <class T>
std::string math_row_name(const std::string& function, const char* form) {
  return "math/" + function + (sizeof(T) == 4 ? "/f32/" : "/f64/") + form;
}

/// Item `i` sums a formula over `calls` values of `x`, which start at `x[i]` and lie `step` apart. Its `y`
/// moves too.
template <class T>
struct MathProblem {
  MathProblem(Index count, int calls, double low, double high)
      : count(count), calls(calls), step(static_cast<T>((high - low) / 4096)) {
    const double width = high - low - calls * double{step} * 1.01;
    x = tabulate<T>(count, [=](Index i) { return low + width * random_float(1, i); });
    y = tabulate<T>(count, [=](Index i) { return low + width * random_float(2, i); });
  }

  /// Checks a sample of the items.
  void check(const std::vector<T>& sums, MathFormula formula) const {
    for (Index i = 0; i < count; i += 1 + count / 61) {
      double sum = 0, size = 1;
      T at_x = x[i], at_y = y[i];
      for (int call = 0; call < calls; ++call, at_x += step, at_y += step) {
        const double value = formula(at_x, at_y, 2);
        sum += value;
        size += std::abs(value);
      }
      expect_near(sums[i] / size, sum / size, sizeof(T) == 4 ? 1e-5 : 1e-12, i);
    }
  }

  Index count;
  int calls;
  T step;
  std::vector<T> x, y;
};

template <class T>
MathProblem<T> chain_problem(const Trial& trial, double low, double high) {
  return {trial.pick(1 << 14, 1 << 20), chain_calls, low, high};
}

}  // namespace bench
