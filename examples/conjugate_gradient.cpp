// Solves the HPCCG problem on one device.
// Usage: conjugate_gradient [points along a side]
#include <cmath>
#include <cstdio>

#include "hpccg.hpp"
#include "program.hpp"

int main(int argc, char** argv) try {
  const kiln::Index side = program::count_argument(argc, argv, 1, 64);
  if (side > 400) throw std::runtime_error("at most 400 points along a side fit 32-bit indices");
  const hpccg::Matrix matrix = hpccg::make_matrix(side, 0, side * side * side, 0);
  std::printf("Conjugate gradients, %lld entries, on %s\n", static_cast<long long>(matrix.nnz()),
              matrix.device().name().c_str());

  hpccg::Solver solver(matrix, kiln::matmul(matrix, kiln::ones<double>(matrix.extent(1))));
  const double goal = 1e-24 * solver.squared_residual();
  solver.iterate();  // the first loads the kernels and takes their scratch memory
  const auto allocations = kiln::memory_statistics().driver_allocations;
  int iterations = 1;
  for (double residual = solver.squared_residual(); residual > goal && iterations < 2000; iterations += 10) {
    for (int k = 0; k < 10; ++k) solver.iterate();
    residual = solver.squared_residual();
    std::printf("iteration %4d: residual %.2e\n", iterations + 10, std::sqrt(residual));
  }
  const auto more_allocations = kiln::memory_statistics().driver_allocations - allocations;

  const auto distance = [](kiln::Index i, auto x) { return std::abs(x(i) - 1); };
  const double error =
      kiln::parallel_reduce(matrix.extent(0), 0.0, kiln::maximum, distance, solver.solution());
  std::printf("largest error %.1e, %d driver allocations: ", error, static_cast<int>(more_allocations));
  return program::verdict(error < 1e-9 && more_allocations == 0);
} catch (const std::exception& error) {
  std::fprintf(stderr, "conjugate_gradient: %s\n", error.what());
  return 1;
}
