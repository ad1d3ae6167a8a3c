// The QR factorization by panels. Each block of a panel's rows is made triangular on its own, and then blocks
// of those triangles, until one is left: Demmel, Grigori, Hoemmen and Langou, "Communication-optimal parallel
// and sequential QR and LU factorizations", 2012.
#include "linalg/qr.hpp"

#include <algorithm>
#include <bit>

#include "linalg/triangular.hpp"

namespace kiln::detail::linalg {
namespace {

TeamNeeds lay_out(const Operation& operation, ReflectionArguments& arguments, Index rows, Index width,
                  Index strip) {
  const Index bytes = operation.element_bytes(), depth = reflection_depth(bytes);
  const auto across = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(std::max(strip, width))));
  const Index items = operation.team_size(across * divide_up(std::max(rows, width), depth));
  LocalSpace space;
  arguments.width = static_cast<int>(width);
  arguments.strip = static_cast<int>(strip);
  arguments.across_bits = std::countr_zero(static_cast<std::uint64_t>(across));
  // The padding spreads the vectors over the banks of local memory, and keeps them aligned.
  arguments.leading = static_cast<int>((operation.is_serial() ? rows : items / across * depth) + 16 / bytes);
  space.reserve((arguments.action == Reflecting::factor ? 1 : width) * arguments.leading, bytes);
  arguments.strip_at = space.reserve(operation.is_serial() ? rows * strip : 0, bytes);
  arguments.sums_at = space.reserve(std::max(items, across), bytes);
  arguments.heads_at = space.reserve(across, bytes);
  arguments.reflections_at = space.reserve(3 * width, bytes);
  return {items, space.bytes()};
}

/// Whether a team can hold the vectors of a block beside a strip.
bool fits(const Operation& operation, Index rows, Index width, Index strip) {
  ReflectionArguments trial{};
  trial.action = Reflecting::apply;
  return operation.fits(operation.kernels().reflection, lay_out(operation, trial, rows, width, strip));
}

}  // namespace

Reflections::Reflections(Operation& operation, const Batch& a, const Copying& how)
    : operation_(operation), by_library_(operation.prefers_library(Routine::qr, a.count, a.rows, a.columns)) {
  work_ = by_library_ ? operation.allocate_column_major(a.count, a.rows, a.columns)
                      : operation.allocate(a.count, a.rows, a.columns);
  operation.copy(a, work_, how);
  if (by_library_) {
    stored_ = operation.allocate(a.count, std::min(a.rows, a.columns), 1);
    operation.call_library(Routine::qr, work_, stored_);
    return;
  }
  plan();
  for (const Level& level : levels_) {
    run(level, work_.block(0, level.first, a.rows, level.width), Reflecting::factor);
    run(level, work_.corner(0, level.first + level.width), Reflecting::apply_adjoint);
  }
}

void Reflections::plan() {
  const Index steps = std::min(work_.rows, work_.columns);
  if (work_.empty()) return;
  Index most_width = std::min(operation_.sizes().reflection_width, steps);
  while (most_width > 1 && !fits(operation_, std::min(work_.rows, 3 * most_width), most_width, most_width))
    most_width /= 2;
  Index offset = 0;
  for (Index first = 0; first < steps; first += most_width) {
    const Index width = std::min(most_width, steps - first);
    Index runs = operation_.sizes().reflection_rows / width;
    while (runs > 2 && !fits(operation_, std::min(runs * width, work_.rows - first), width, width)) --runs;
    Level level{first, width, work_.rows - first, width, runs * width, 0};
    for (Index blocks = 0; blocks != 1; level.run_stride *= runs) {
      level.offset = offset;
      offset += level.rows * width;
      levels_.push_back(level);
      blocks = divide_up(level.rows, level.block_rows);
      level.rows = (blocks - 1) * width + std::min(width, level.rows - (blocks - 1) * level.block_rows);
    }
  }
  stored_ = operation_.allocate(work_.count, offset, 1);
}

/// `x` has all the rows of the matrix.
void Reflections::run(const Level& level, const Batch& x, Reflecting action) const {
  if (x.empty()) return;
  const Index height = std::min(level.rows, level.block_rows);
  Index strip = std::min(x.columns, std::max(level.width, operation_.sizes().reflection_width));
  while (strip > level.width && !fits(operation_, height, level.width, strip))
    strip = std::max(strip / 2, level.width);
  const Index strips = divide_up(x.columns, strip);
  ReflectionArguments arguments{};
  arguments.x = x.corner(level.first, 0);
  arguments.vectors = stored_.corner(level.offset, 0);
  arguments.vectors.row_stride = level.width;
  arguments.rows = level.rows;
  arguments.run_stride = level.run_stride;
  arguments.columns = x.columns;
  arguments.strips = Divisor(strips);
  arguments.block_rows = static_cast<int>(level.block_rows);
  arguments.runs = static_cast<int>(level.block_rows / level.width);
  arguments.run = SmallDivisor(level.width);
  arguments.action = action;
  const TeamNeeds needs = lay_out(operation_, arguments, height, level.width, strip);
  operation_.launch(operation_.kernels().reflection, arguments.teams, x.count,
                    divide_up(level.rows, level.block_rows) * strips, needs);
}

void Reflections::apply(const Batch& x, bool adjoint) const {
  if (x.empty()) return;
  if (by_library_) {
    const Batch copy = operation_.allocate_column_major(x.count, x.rows, x.columns);
    operation_.copy(x.transposed(), copy.transposed());
    operation_.call_library(adjoint ? Routine::apply_adjoint_q : Routine::apply_q, work_, stored_, copy);
    operation_.copy(copy, x);
  } else if (adjoint) {
    for (const Level& level : levels_) run(level, x, Reflecting::apply_adjoint);
  } else {
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) run(*level, x, Reflecting::apply);
  }
}

void Reflections::form(const Batch& q, bool positive) const {
  if (by_library_ && !positive) {
    const Batch copy = operation_.allocate_column_major(q.count, q.rows, q.columns);
    operation_.copy(work_.transposed(), copy.first_columns(stored_.rows).transposed());
    operation_.call_library(Routine::form_q, copy, stored_);
    return operation_.copy(copy, q);
  }
  operation_.copy(positive ? work_ : Batch{}, q, {.part = Part::signs});
  if (by_library_) return apply(q, false);
  // The columns before a panel are still zero in its rows.
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level)
    run(*level, q.corner(0, level->first), Reflecting::apply);
}

void factor_qr(const Call& call, const Operand& a, const Operand& q, const Operand& r) {
  Operation operation(call);
  const Batch matrices = operation.input(a);
  const Batch exponents = operation.measure(matrices, true);
  const Reflections reflections(operation, matrices, {.scaling = Scaling::apply, .exponents = exponents});
  operation.copy(reflections.triangle(), operation.output(r),
                 {.part = Part::upper, .scaling = Scaling::undo, .exponents = exponents});
  reflections.form(operation.output(q));
}

void solve_by_qr(const Call& call, const Operand& a, const Operand& b, const Operand& x) {
  Operation operation(call);
  const Batch solution = operation.output(x);
  if (solution.empty()) return;
  const Batch given = operation.input(a), sides = operation.input(b);
  // The shortest solution of a wide system comes from the factors of the adjoint.
  const bool is_wide = given.rows < given.columns;
  const Batch tall = is_wide ? given.transposed() : given;
  const Index order = tall.columns;
  const Batch exponents = operation.measure(tall, true);
  const Reflections reflections(operation, tall,
                                {.conjugate = is_wide, .scaling = Scaling::apply, .exponents = exponents});
  const Batch r = operation.allocate(tall.count, order, order), singular = operation.marks(tall.count);
  operation.copy(reflections.triangle(), r,
                 {.part = Part::upper, .scaling = Scaling::undo, .exponents = exponents});
  if (is_wide) {
    operation.clear(solution);
    operation.copy(sides, solution.first_rows(order));
    substitute(operation, r.transposed(), solution.first_rows(order), {.conjugate = true}, singular);
    reflections.apply(solution, false);
  } else {
    const Batch turned = operation.allocate(tall.count, sides.rows, sides.columns);
    operation.copy(sides, turned);
    reflections.apply(turned, true);
    operation.copy(turned, solution);
    substitute(operation, r, solution, {.upper = true}, singular);
  }
  operation.report(singular, Fault::singular);
}

}  // namespace kiln::detail::linalg
