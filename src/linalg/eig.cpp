// Eigenvalues of general matrices, which are complex.
#include "linalg/operation.hpp"

namespace kiln::detail::linalg {
namespace {

bool find_by_library(Operation& operation, const Batch& a, const Batch& exponents, const Batch& values,
                     const Batch& vectors) {
  if (!operation.prefers_library(Routine::general_eigenvalues, a.count, a.rows, a.rows)) return false;
  const Batch work = operation.allocate_column_major(a.count, a.rows, a.rows);
  const Batch found = vectors.empty() ? Batch{} : operation.allocate_column_major(a.count, a.rows, a.rows);
  operation.copy(a.transposed(), work.transposed(),
                 {.scaling = Scaling::apply_or_clear, .exponents = exponents});
  const auto [outcome, failed] = operation.call_library(Routine::general_eigenvalues, work, values, found);
  if (outcome == runtime::Outcome::declined) return false;
  operation.report(failed, Fault::no_convergence);
  operation.copy(values, values, {.scaling = Scaling::undo, .exponents = exponents});
  operation.copy(found, vectors);
  return true;
}

void find_by_teams(Operation& operation, const Batch& a, const Batch& exponents, const Batch& values,
                   const Batch& vectors) {
  const Index order = a.rows, basis_rows = vectors.rows;
  const Batch work = operation.allocate(a.count, order, order), failed = operation.marks(a.count);
  const Batch basis = operation.allocate_column_major(a.count, basis_rows, order);
  operation.copy(a, work, {.scaling = Scaling::apply_or_clear, .exponents = exponents});
  operation.set_identity(basis);
  SchurArguments arguments{{},
                           work,
                           basis,
                           operation.allocate(a.count, 3 + basis_rows, order),
                           values,
                           vectors,
                           exponents.first<int>(),
                           failed.first<int>(),
                           static_cast<int>(order)};
  const Index items = order <= 8 ? 1 : operation.queue().device().capabilities().subgroup_width;
  operation.launch(operation.kernels().schur, arguments.teams, a.count, 1, {items, 0});
  operation.report(failed, Fault::no_convergence);
}

}  // namespace

void find_general_eigenvalues(const Call& call, const Operand& a, const Operand& values,
                              const Operand* vectors) {
  Operation operation(call);
  const Batch matrices = operation.input(a);
  if (matrices.empty()) return;
  const Batch exponents = operation.measure(matrices, false),
              column = operation.output(values, matrices.rows);
  const Batch columns = vectors != nullptr ? operation.output(*vectors) : Batch{};
  if (!find_by_library(operation, matrices, exponents, column, columns))
    find_by_teams(operation, matrices, exponents, column, columns);
  operation.report_not_finite(exponents, Fault::not_finite);
}

}  // namespace kiln::detail::linalg
