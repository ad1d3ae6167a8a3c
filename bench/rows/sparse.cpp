// Sparse products, and the conjugate gradients of the example.
#include "problems/sparse.hpp"

#include <kiln/kiln.hpp>

#include "hpccg.hpp"
#include "rows/placing.hpp"

namespace bench {
namespace {

kiln::CsrMatrix<double> matrix_of(const Trial& trial, const Csr& csr) {
  return kiln::csr_matrix({csr.rows, csr.rows}, upload(trial, csr.offsets), upload(trial, csr.columns),
                          upload(trial, csr.values));
}

void product(Trial& trial, const Csr& problem) {
  const auto matrix = matrix_of(trial, problem);
  const auto x = upload(trial, problem.x());
  const auto y = cleared<double>(trial, kiln::Shape{problem.rows});
  trial.set_bytes(problem.product_bytes());
  trial.measure([&] { kiln::matmul(matrix, x, kiln::into(y)); },
                [&] { problem.check_product(kiln::to_host(y)); });
}

const Row stencil_row("sparse/product/stencil", [](Trial& trial) { product(trial, Csr::stencil(trial)); });
const Row power_law_row("sparse/product/power_law",
                        [](Trial& trial) { product(trial, Csr::power_law(trial)); });

const Row solver_row("sparse/conjugate_gradient", [](Trial& trial) {
  const Csr problem = Csr::stencil(trial);
  hpccg::Solver solver(matrix_of(trial, problem), upload(trial, problem.x()));
  const auto solve = [&] {
    solver.restart();
    for (int k = 0; k < Csr::iterations; ++k) solver.iterate();
  };
  trial.measure(solve, [&] { problem.check_iterations(kiln::to_host(solver.solution())); });
});

}  // namespace
}  // namespace bench
