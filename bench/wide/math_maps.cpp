// Each math function once for each element of arrays that fit a processor's cache. The peer is NumPy.
#include "wide/math.hpp"

namespace bench {
namespace {

template <class T, class Formula>
Row add_row(const char* name, double low, double high, Formula formula, MathFormula expected) {
  return Row(math_row_name<T>(name, "map"), [=](Trial& trial) {
    if (kiln::current_device().is_gpu()) return trial.skip("it is for the CPU; the chain rows are for GPUs");
    const MathProblem<T> problem(trial.pick(1 << 15, 1 << 20), 1, low, high);
    const auto x = kiln::to_device(problem.x), y = kiln::to_device(problem.y);
    const auto out = kiln::empty<T>(problem.count);
    const auto map = [formula](Index i, const T* x, const T* y, T* out, T two) {
      out[i] = formula(x[i], y[i], two);
    };
    trial.measure([&] { kiln::parallel_for(problem.count, map, x.data(), y.data(), out.data(), T{2}); },
                  [&] { problem.check(kiln::to_host(out), expected); });
  });
}

const Row rows[] = {BENCH_MATH_FUNCTIONS(BENCH_MATH_ROWS)};

}  // namespace
}  // namespace bench
