// Solves the HPCCG problem on the ranks of an MPI job. Each has some rows of the matrix, and the ghost cells
// of the vectors hold the columns that those rows reach beyond themselves. Usage: mpirun -np RANKS
// mpi_conjugate_gradient [points along a side]
#include <cmath>
#include <cstdio>
#include <kiln/patterns/mpi.hpp>

#include "../hpccg.hpp"
#include "../program.hpp"

using kiln::Index;

int solve(Index side, bool speaks) {
  if (side > 100'000) throw std::runtime_error("the cube is too large");
  const Index points = side * side * side;
  const Index reach = side * side + side + 1;
  const auto split = kiln::mpi::split<1>(points, {.ghosts = reach});
  const kiln::SplitPart<1> own = split.local_part();
  if (own.shape[0] > INT32_MAX / 27) throw std::runtime_error("32-bit indices need more ranks");
  const hpccg::Matrix matrix =
      hpccg::make_matrix(side, own.origin[0], own.shape[0], own.shape[0] > 0 ? reach : 0);

  const kiln::SplitArray<double> x(split), r(split), p(split), ap(split);
  p.fill(1);
  kiln::matmul(matrix, p.local_with_ghosts(), kiln::into(r.local()));
  double residual = kiln::parallel_reduce(
      split, points,
      [](Index i, auto r, auto p) {
        p(i) = r(i);
        return r(i) * r(i);
      },
      r, p);

  const double goal = 1e-24 * residual;
  const program::Stopwatch watch;
  std::uint64_t allocations = 0;
  int iterations = 0;
  while (residual > goal && iterations < 2000) {
    kiln::exchange_ghosts(p);
    kiln::matmul(matrix, p.local_with_ghosts(), kiln::into(ap.local()));
    const double alpha =
        residual /
        kiln::parallel_reduce(split, points, [](Index i, auto p, auto ap) { return p(i) * ap(i); }, p, ap);
    const double last = std::exchange(residual, kiln::parallel_reduce(
                                                    split, points,
                                                    [=](Index i, auto ap, auto r) {
                                                      r(i) -= alpha * ap(i);
                                                      return r(i) * r(i);
                                                    },
                                                    ap, r));
    kiln::parallel_for(
        split, points,
        [alpha, beta = residual / last](Index i, auto r, auto p, auto x) {
          x(i) += alpha * p(i);
          p(i) = r(i) + beta * p(i);
        },
        r, p, x);
    if (++iterations == 1) allocations = kiln::memory_statistics().driver_allocations;
    if (speaks && iterations % 10 == 0)
      std::printf("iteration %4d: residual %.2e\n", iterations, std::sqrt(residual));
  }
  const double seconds = watch.seconds();
  if (kiln::memory_statistics().driver_allocations != allocations)
    throw std::runtime_error("an iteration allocated");

  const double error = kiln::parallel_reduce(
      split, points, 0.0, kiln::maximum, [](Index i, auto x) { return std::abs(x(i) - 1); }, x);
  if (!speaks) return 0;
  std::printf("%d iterations in %.3f s on %d ranks, largest error %.1e: ", iterations, seconds,
              kiln::mpi::size(), error);
  return program::verdict(error < 1e-9);
}

int main(int argc, char** argv) {
  return kiln::mpi::run(
      argc, argv, [&] { return solve(program::count_argument(argc, argv, 1, 64), kiln::mpi::rank() == 0); });
}
