// Halves a triangle until a team can solve it, which leaves nearly all of the work to matrix products.
#include "linalg/triangular.hpp"

#include <algorithm>

namespace kiln::detail::linalg {
namespace {

TeamNeeds lay_out(const Operation& operation, SubstitutionArguments& arguments, Index rows, Index strip) {
  LocalSpace space;
  arguments.rows = static_cast<int>(rows);
  arguments.strip = static_cast<int>(strip);
  arguments.leading = arguments.strip | 1;
  space.reserve(rows * arguments.leading, operation.element_bytes());
  arguments.slabs_at = space.reserve(strip, operation.slab_bytes());
  arguments.corner_at = space.reserve(slab_width(operation.element_bytes()), operation.slab_bytes());
  arguments.pivots_at = space.reserve(rows, operation.pivot_bytes());
  return {rows, space.bytes()};
}

/// As wide as leaves every compute unit some jobs.
Index strip_width(const Operation& operation, const Batch& x) {
  const Index wanted_jobs = operation.compute_units() * (operation.is_serial() ? 1 : 8);
  Index strip = operation.is_serial() ? 128 : 32;
  while (strip > (operation.is_serial() ? 32 : 8) && x.count * divide_up(x.columns, strip) < wanted_jobs)
    strip /= 2;
  return divide_up(x.columns, divide_up(x.columns, strip));
}

void solve_whole(const Operation& operation, const Batch& triangle, const Batch& x, TriangleForm form,
                 const Batch& singular, Index strip) {
  SubstitutionArguments arguments{};
  // Read from its far corner, an upper triangle is a lower one.
  arguments.a = form.upper ? triangle.upside_down().transposed().upside_down().transposed() : triangle;
  arguments.x = form.upper ? x.upside_down() : x;
  arguments.failed = singular.first<int>();
  arguments.columns = x.columns;
  arguments.conjugate = form.conjugate;
  arguments.unit_diagonal = form.unit_diagonal;
  const TeamNeeds needs = lay_out(operation, arguments, x.rows, strip);
  operation.launch(operation.kernels().substitution, arguments.teams, x.count, divide_up(x.columns, strip),
                   needs);
}

void solve_halves(const Operation& operation, const Batch& triangle, const Batch& x, TriangleForm form,
                  const Batch& singular, Index most_rows, Index strip) {
  if (x.rows <= most_rows) return solve_whole(operation, triangle, x, form, singular, strip);
  const Index cut = split_point(x.rows, most_rows), rest = x.rows - cut;
  const Index first = form.upper ? cut : 0, first_rows = form.upper ? rest : cut;
  const Index second = form.upper ? 0 : cut, second_rows = x.rows - first_rows;
  const Batch solved = x.block(first, 0, first_rows, x.columns),
              open = x.block(second, 0, second_rows, x.columns);
  solve_halves(operation, triangle.block(first, first, first_rows, first_rows), solved, form, singular,
               most_rows, strip);
  operation.subtract_product(triangle.block(second, first, second_rows, first_rows), solved, open,
                             {.conjugate_a = form.conjugate});
  solve_halves(operation, triangle.block(second, second, second_rows, second_rows), open, form, singular,
               most_rows, strip);
}

}  // namespace

void substitute(const Operation& operation, const Batch& triangle, const Batch& x, TriangleForm form,
                const Batch& singular) {
  if (x.empty()) return;
  const Index strip = strip_width(operation, x);
  Index most_rows =
      x.columns <= 8 ? operation.sizes().largest_narrow_triangle : operation.sizes().largest_triangle;
  SubstitutionArguments trial{};
  while (most_rows > 1 && !operation.fits(operation.kernels().substitution,
                                          lay_out(operation, trial, std::min(most_rows, x.rows), strip))) {
    most_rows /= 2;
  }
  solve_halves(operation, triangle, x, form, singular, most_rows, strip);
}

void solve_triangles(const Call& call, const Operand& a, const Operand& b, const Operand& x,
                     TriangleForm form, bool then_adjoint) {
  Operation operation(call);
  const Batch triangle = operation.input(a), solution = operation.output(x);
  if (solution.empty()) return;
  const Batch singular = operation.marks(solution.count);
  operation.copy(operation.input(b), solution);
  substitute(operation, triangle, solution, form, singular);
  if (then_adjoint)
    substitute(operation, triangle.transposed(), solution,
               {.upper = !form.upper, .conjugate = !form.conjugate});
  operation.report(singular, Fault::singular);
}

}  // namespace kiln::detail::linalg
