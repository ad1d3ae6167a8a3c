// Each math function in a kernel that does nothing but call it. The peer is CUDA.
#include "wide/math.hpp"

namespace bench {
namespace {

template <class T, class Formula>
Row add_row(const char* name, double low, double high, Formula formula, MathFormula expected) {
  return Row(math_row_name<T>(name, "chain"), [=](Trial& trial) {
    if (!kiln::current_device().is_gpu()) return trial.skip("it is for GPUs; the map rows are for the CPU");
    const MathProblem<T> problem = chain_problem<T>(trial, low, high);
    const auto x = kiln::to_device(problem.x), y = kiln::to_device(problem.y);
    const auto sums = kiln::empty<T>(problem.count);
    const auto chain = [formula](kiln::Item<1> item, const T* xs, const T* ys, T* sums, T step, T two) {
      const Index i = item.global(0);
      T x = xs[i], y = ys[i], sum = 0;
#pragma unroll 1
      for (int call = 0; call < chain_calls; ++call, x += step, y += step) sum += formula(x, y, two);
      sums[i] = sum;
    };
    const auto grid = kiln::Grid{problem.count / 256}.group(256);
    trial.measure([&] { kiln::launch(grid, chain, x.data(), y.data(), sums.data(), problem.step, T{2}); },
                  [&] { problem.check(kiln::to_host(sums), expected); });
  });
}

const Row rows[] = {BENCH_MATH_FUNCTIONS(BENCH_MATH_ROWS) BENCH_COMPLEX_FUNCTIONS(BENCH_MATH_ROWS)};

}  // namespace
}  // namespace bench
