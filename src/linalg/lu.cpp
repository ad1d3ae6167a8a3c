// The LU factorization, and what follows from it. A large matrix is halved by columns down to panels, as in
// Toledo, "Locality of reference in LU decomposition with partial pivoting", 1997. A panel that is too tall
// for one team has its pivots chosen by a tournament, as in Grigori, Demmel and Xiang, "CALU: a communication
// optimal LU factorization algorithm", 2011, so that no group waits for another.
#include <algorithm>

#include "linalg/triangular.hpp"

namespace kiln::detail::linalg {
namespace {

/// For blocks of at most `rows`.
TeamNeeds lay_out(const Operation& operation, EliminationArguments& arguments, Index rows, Index columns,
                  Index sides) {
  LocalSpace space;
  arguments.columns = static_cast<int>(columns);
  arguments.sides = static_cast<int>(sides);
  arguments.steps = static_cast<int>(std::min(rows, columns));
  arguments.leading = static_cast<int>(columns + sides) | 1;
  space.reserve(rows * arguments.leading, operation.element_bytes());
  arguments.slabs_at = space.reserve(columns + sides, operation.slab_bytes());
  arguments.order_at = space.reserve(rows, sizeof(int));
  arguments.rows_at = space.reserve(rows, sizeof(int));
  // Two offers for each subgroup of the team.
  const Index subgroups =
      divide_up(operation.team_size(rows), operation.queue().device().capabilities().subgroup_width);
  arguments.offers_at = space.reserve(2 * subgroups, operation.slab_bytes());
  arguments.strengths_at = space.reserve(2 * subgroups, operation.real_bytes());
  arguments.pivots_at = space.reserve(sides > 0 ? rows : 0, operation.pivot_bytes());
  return {rows, space.bytes()};
}

bool fits(const Operation& operation, Index rows, Index columns, Index sides = 0) {
  EliminationArguments trial{};
  return operation.fits(operation.kernels().elimination, lay_out(operation, trial, rows, columns, sides));
}

bool is_small(const Operation& operation, const Batch& a, Index sides = 0) {
  return std::max({a.rows, a.columns, sides}) <= operation.sizes().largest_eliminated &&
         fits(operation, a.rows, a.columns, sides);
}

/// Eliminates `blocks` parts of so many rows of each matrix.
void eliminate(const Operation& operation, EliminationArguments arguments, const Batch& a, Index rows,
               Index blocks = 1, Index sides = 0) {
  arguments.a = a;
  arguments.rows = static_cast<int>(rows);
  arguments.block_rows = static_cast<int>(rows / blocks);
  arguments.longer_blocks = static_cast<int>(rows % blocks);
  const TeamNeeds needs = lay_out(operation, arguments, divide_up(rows, blocks), a.columns, sides);
  operation.launch(operation.kernels().elimination, arguments.teams, a.count, blocks, needs);
}

/// Factors matrices in place.
class PanelDriver {
 public:
  PanelDriver(Operation& operation, const Batch& a, const Batch& pivots)
      : operation_(operation), a_(a), pivots_(pivots) {
    width_ = std::min(width_, pivots.rows);
    // A round of the tournament must leave at most about half of its rows.
    while (width_ > 1 && !fits(operation, 3 * width_, width_)) width_ /= 2;
    while (block_rows_ > 3 * width_ && !fits(operation, block_rows_, width_)) block_rows_ -= width_;
    const Index candidates = divide_up(a.rows, std::min(block_rows_, first_round_rows())) * width_;
    for (Batch& list : winners_) list = operation.integers(a.count, candidates);
    moves_ = operation.integers(a.count, 4 * width_);
    top_ = operation.allocate(a.count, std::min(block_rows_, a.rows), width_);
    moved_ = operation.allocate(a.count, 2 * width_, a.columns);
  }

  void factor() const {
    const Index steps = pivots_.rows;
    factor_columns(0, steps);
    substitute(operation_, a_.block(0, 0, steps, steps), a_.block(0, steps, steps, a_.columns - steps),
               unit_lower);
  }

 private:
  static constexpr TriangleForm unit_lower{.unit_diagonal = true};

  /// Smaller blocks are quicker, as long as all their winners fit in the next round's one.
  Index first_round_rows() const { return 4 * width_; }

  void factor_columns(Index first, Index count) const {
    if (count <= width_) return factor_panel(first, count);
    const Index cut = split_point(count, width_);
    const Batch part = a_.block(first, first, a_.rows - first, count),
                above = part.block(0, cut, cut, count - cut);
    factor_columns(first, cut);
    substitute(operation_, part.block(0, 0, cut, cut), above, unit_lower);
    operation_.subtract_product(part.block(cut, 0, part.rows - cut, cut), above, part.corner(cut, cut));
    factor_columns(first + cut, count - cut);
  }

  void factor_panel(Index first, Index width) const {
    const Batch rows = a_.corner(first, 0), panel = rows.block(0, first, rows.rows, width);
    EliminationArguments round{};
    Index players = panel.rows;
    for (int turn = 0; players > block_rows_; turn ^= 1) {
      // Two rounds take least time if they have equal blocks.
      Index blocks = divide_up(players, block_rows_);
      while ((blocks + 1) * (blocks + 1) * width <= players && (blocks + 1) * width <= block_rows_ &&
             (blocks + 1) * first_round_rows() <= players) {
        ++blocks;
      }
      round.winners = winners_[turn].first<int>();
      eliminate(operation_, round, panel, players, blocks);
      round.candidates = std::exchange(round.winners, nullptr);
      players = blocks * width;
    }
    const Batch factored = top_.block(0, 0, round.candidates == nullptr ? panel.rows : width, width);
    round.result = factored;
    round.kept_rows = static_cast<int>(factored.rows);
    round.pivots = pivots_.corner(first, 0);
    round.first_row = static_cast<int>(first);
    round.moves = moves_.first<int>();
    eliminate(operation_, round, panel, players);

    Batch lists = moves_.first_rows(2 * width);
    lists.batch_stride = 4 * width;
    const Batch moved = moved_.first_rows(2 * width);
    operation_.copy(rows, moved, {.from_rows = lists});
    operation_.copy(moved, rows, {.to_rows = lists.block(2 * width, 0, 2 * width, 1)});
    operation_.copy(factored, panel.first_rows(factored.rows));
    substitute(operation_, factored.first_rows(width).transposed(),
               panel.corner(factored.rows, 0).transposed(), {});
  }

  const Operation& operation_;
  Batch a_, pivots_;
  Index width_ = operation_.sizes().panel_width, block_rows_ = operation_.sizes().panel_rows;
  Batch winners_[2], moves_, top_, moved_;
};

struct Factored {
  Batch factors, pivots;
};

/// The factors go to `home` if there is one.
Factored factor(Operation& operation, const Batch& a, Factored home = {}) {
  if (home.pivots.buffer == nullptr) home.pivots = operation.integers(a.count, std::min(a.rows, a.columns));
  const bool has_home = home.factors.buffer != nullptr;
  // A GPU's library can lose a NaN, and give factors that look sound.
  if (operation.prefers_library(Routine::lu, a.count, a.rows, a.columns) &&
      (!operation.queue().device().is_gpu() || operation.are_finite(a))) {
    const Batch work = operation.allocate_column_major(a.count, a.rows, a.columns);
    operation.copy(a.transposed(), work.transposed());
    operation.call_library(Routine::lu, work, home.pivots);
    if (!has_home) return {work, home.pivots};
    operation.copy(work, home.factors);
    return home;
  }
  if (!has_home) home.factors = operation.allocate(a.count, a.rows, a.columns);
  if (a.empty()) return home;
  if (is_small(operation, a)) {
    EliminationArguments whole{};
    whole.result = home.factors;
    whole.kept_rows = static_cast<int>(a.rows);
    whole.pivots = home.pivots;
    eliminate(operation, whole, a, a.rows);
  } else {
    operation.copy(a, home.factors);
    PanelDriver(operation, home.factors, home.pivots).factor();
  }
  return home;
}

/// For each row of the factors, the row of the matrix that it came from.
Batch trace_pivots(Operation& operation, const Batch& pivots, Index rows) {
  const Batch sources = operation.integers(pivots.count, rows);
  if (sources.empty()) return sources;
  // A bad pivot may end the launch early, and the copy that follows must still find rows that exist.
  operation.clear(sources);
  const RowArguments arguments{pivots,
                               sources,
                               pivots.count * rows,
                               Divisor(rows),
                               static_cast<int>(rows),
                               static_cast<int>(pivots.rows)};
  operation.launch(operation.kernels().trace_pivots, &arguments, arguments.items);
  return sources;
}

/// With no `b`, the right-hand side is the identity.
void solve_with(Operation& operation, const Factored& a, const Batch& b, const Batch& x,
                const Batch& singular) {
  operation.copy(b, x,
                 {.part = b.data != nullptr ? Part::all : Part::signs,
                  .from_rows = trace_pivots(operation, a.pivots, x.rows)});
  substitute(operation, a.factors, x, {.unit_diagonal = true});
  substitute(operation, a.factors, x, {.upper = true}, singular);
}

}  // namespace

void solve_systems(const Call& call, const Operand& a, const Operand* b, const Operand& x,
                   const Operand* marks) {
  Operation operation(call);
  const Batch solution = operation.output(x);
  const Batch singular =
      marks != nullptr ? operation.output(*marks, 1) : operation.integers(solution.count, 1);
  operation.clear(singular);
  if (solution.empty()) return;
  const Batch sides = b != nullptr ? operation.input(*b) : Batch{};
  const auto own_batch = a.shape.first(a.shape.size() - 2);
  const Batch own = operation.input(a, own_batch);
  // A matrix that serves many systems is factored once, unless that is too quick to matter.
  const bool is_shared = own.count < solution.count && own.rows > 8;
  if (!is_shared && is_small(operation, own, solution.columns) &&
      !operation.prefers_library(Routine::lu, own.count, own.rows, own.rows)) {
    EliminationArguments whole{};
    whole.b = sides;
    whole.result = solution;
    whole.kept_rows = static_cast<int>(own.rows);
    whole.failed = singular.first<int>();
    eliminate(operation, whole, own.count == solution.count ? own : operation.input(a), own.rows, 1,
              solution.columns);
  } else {
    const auto [factors, pivots] = factor(operation, own);
    solve_with(operation, {operation.broadcast(factors, own_batch), operation.broadcast(pivots, own_batch)},
               sides, solution, singular);
  }
  if (marks == nullptr) operation.report(singular, Fault::singular);
}

void factor_lu(const Call& call, const Operand& a, const Operand& factors, const Operand& pivots) {
  Operation operation(call);
  factor(operation, operation.input(a),
         {operation.output(factors), operation.output(pivots, pivots.shape.back())});
}

void solve_factored(const Call& call, const Operand& factors, const Operand& pivots, const Operand& b,
                    const Operand& x) {
  Operation operation(call);
  const Batch solution = operation.output(x);
  if (solution.empty()) return;
  const Batch singular = operation.marks(solution.count);
  solve_with(operation, {operation.input(factors), operation.input(pivots)}, operation.input(b), solution,
             singular);
  operation.report(singular, Fault::singular);
}

void split_lu(const Call& call, const Operand& a, const Operand& p, const Operand& l, const Operand& u) {
  Operation operation(call);
  const auto [factors, pivots] = factor(operation, operation.input(a));
  operation.copy({}, operation.output(p),
                 {.part = Part::signs, .to_rows = trace_pivots(operation, pivots, factors.rows)});
  operation.copy(factors, operation.output(l), {.part = Part::unit_lower});
  operation.copy(factors, operation.output(u), {.part = Part::upper});
}

void find_determinants(const Call& call, const Operand& a, const Operand& values, const Operand* logarithms) {
  Operation operation(call);
  const auto [factors, pivots] = factor(operation, operation.input(a));
  const DeterminantArguments arguments{
      factors,
      pivots.first<int>(),
      operation.output(values, 1).data,
      logarithms != nullptr ? operation.output(*logarithms, 1).data : nullptr,
      factors.count,
      static_cast<int>(factors.rows)};
  operation.launch(operation.kernels().determinant, &arguments, factors.count);
}

}  // namespace kiln::detail::linalg
