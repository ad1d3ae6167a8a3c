// The math rows with CUDA's own functions.
#include <cuda/std/complex>

#include "peers/cuda/support.cuh"
#include "problems/math.hpp"

namespace bench {
namespace {
namespace m {

#define OVERLOADS(name, own)                             \
  __device__ float name(float x) { return ::own##f(x); } \
  __device__ double name(double x) { return ::own(x); }

// clang-format off
OVERLOADS(rsqrt, rsqrt) OVERLOADS(sinpi, sinpi) OVERLOADS(cospi, cospi) OVERLOADS(erfinv, erfinv)
OVERLOADS(j0, j0) OVERLOADS(j1, j1) OVERLOADS(y0, y0) OVERLOADS(y1, y1)
OVERLOADS(i0, cyl_bessel_i0) OVERLOADS(i1, cyl_bessel_i1)
    // clang-format on

    __device__ float jn(int n, float x) {
  return ::jnf(n, x);
}
__device__ double jn(int n, double x) { return ::jn(n, x); }
__device__ float yn(int n, float x) { return ::ynf(n, x); }
__device__ double yn(int n, double x) { return ::yn(n, x); }

template <class T>
__device__ T sin_plus_cos(T x) {
  T sine, cosine;
  ::sincos(x, &sine, &cosine);
  return sine + cosine;
}

template <class T>
__device__ cuda::std::complex<T> pair(T x, T y) {
  return {x, y};
}

template <class T>
__device__ T parts(cuda::std::complex<T> z) {
  return z.real() + z.imag();
}

}  // namespace m

template <class Formula, class T>
__global__ void chain(const T* xs, const T* ys, T* sums, T step, T two) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  T x = xs[i], y = ys[i], sum = 0;
#pragma unroll 1
  for (int call = 0; call < chain_calls; ++call, x += step, y += step) sum += Formula{}(x, y, two);
  sums[i] = sum;
}

template <class T, class Formula>
Row add_row(const char* name, double low, double high, MathFormula expected) {
  return Row(math_row_name<T>(name, "chain"), [=](Trial& trial) {
    const MathProblem<T> problem = chain_problem<T>(trial, low, high);
    const DeviceVector<T> x(problem.x), y(problem.y), sums(problem.count);
    trial.measure(
        [&] {
          chain<Formula>
              <<<blocks(problem.count, 256), 256>>>(x.data(), y.data(), sums.data(), problem.step, T{2});
        },
        [&] { problem.check(sums.values(), expected); });
  });
}

// A kernel cannot be named after a local type, so each formula gets a namespace.
#define ROWS_IN(space, name, low, high, formula)                                                 \
  namespace space {                                                                              \
  struct Formula {                                                                               \
    template <class T>                                                                           \
    __device__ T operator()(T x, T y, T two) const {                                             \
      return formula;                                                                            \
    }                                                                                            \
  };                                                                                             \
  const Row in_float = add_row<float, Formula>(name, low, high, BENCH_MATH_EXPECTED(formula));   \
  const Row in_double = add_row<double, Formula>(name, low, high, BENCH_MATH_EXPECTED(formula)); \
  }
#define JOIN(a, b) a##b
#define NUMBERED(number) JOIN(formula_, number)
#define ROWS(...) ROWS_IN(NUMBERED(__COUNTER__), __VA_ARGS__)

BENCH_MATH_FUNCTIONS(ROWS)
BENCH_COMPLEX_FUNCTIONS(ROWS)

}  // namespace
}  // namespace bench
