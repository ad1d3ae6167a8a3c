// Gradients over the ranks of a job, and over several parts of one process, against those of one part.
#include <cmath>
#include <kiln/gradient.hpp>
#include <kiln/patterns/mpi.hpp>
#include <numeric>

#include "harness.hpp"

namespace conformance {
namespace {

using Field = kiln::SplitArray<double, 2>;
using Vector = kiln::Array<double>;

constexpr kiln::Shape<2> shape(9, 7);
const kiln::SplitOptions<2> options{.ghosts = 1, .periodic = {true, false}};

Field field_of(const kiln::Split<2>& split, double frequency) {
  const Field field(split);
  field.scatter(
      tabulate(shape.count(), [&](Index i) { return std::sin(frequency * static_cast<double>(i)); }));
  kiln::exchange_ghosts(field);
  return field;
}

/// It reads corners, and ghost cells of `c` that were exchanged before the call. A total feeds back into it.
auto simulate(const Field& start, const Field& c, const Vector& rates) {
  const auto advance = [](Index i, Index j, auto u, auto c, auto rates, auto total, auto next) {
    next(i, j) =
        rates(0) * u(i - 1, j + 1) * c(i + 1, j) + rates(1) * u(i + 1, j - 1) * u(i, j) + total(0, 0) / 50;
  };
  Field u = start;
  for (int step = 0; step < 5; ++step) {
    kiln::time_step(2);
    const Field next(u.split());
    kiln::parallel_for(u.split(), shape, advance, kiln::exchanged(u), c, rates, kiln::sum(u, kiln::keepdims),
                       next);
    u = next;
  }
  return std::pair{u, kiln::sum(u, kiln::keepdims)};
}

/// All numbers of a gradient and of a tangent. Those of fields are only on the first rank.
std::vector<std::vector<double>> derivatives_on(const kiln::Split<2>& split) {
  const Field u = field_of(split, 0.7), c = field_of(split, 1.9);
  const Vector rates = kiln::to_device({0.8, 0.3});
  const auto [du, dc, drates] = kiln::grad(simulate, u, c, rates);
  const auto [field, total] = kiln::jvp(simulate, std::tuple{u, c, rates}, std::tuple{c, u, rates}).second;
  // The tangent of the sum of the results is the gradient times the direction.
  const auto dot = [](const Field& a, const Field& b) {
    const auto first = a.gather(), second = b.gather();
    return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
  };
  const double of_fields = dot(du, c) + dot(dc, u);
  if (kiln::mpi::rank() == 0) {
    EXPECT_NEAR(of_fields + 0.8 * drates.get(0) + 0.3 * drates.get(1), 2 * total.get(0, 0), 1e-10);
  }
  return {du.gather(), dc.gather(), kiln::to_host(drates), field.gather(), kiln::to_host(total)};
}

void expect_as_on_one_part(const kiln::Split<2>& split) {
  const auto found = derivatives_on(split);
  const auto expected = derivatives_on(kiln::Split<2>(shape, {kiln::current_device()}, options));
  for (std::size_t k = 0; k < found.size(); ++k) {
    for (std::size_t i = 0; i < found[k].size(); ++i)
      EXPECT_NEAR(found[k][i], expected[k][i], 1e-12) << k << ", " << i;
  }
}

TEST(RankGradients, DoNotDependOnTheRanks) { expect_as_on_one_part(kiln::mpi::split(shape, options)); }

TEST(RankGradients, DoNotDependOnTheParts) {
  expect_as_on_one_part(kiln::Split<2>(shape, std::vector(4, kiln::current_device()), options));
}

TEST(RankGradients, RefuseAResultThatDiffers) {
  if (kiln::mpi::size() == 1) return;
  const Field u = field_of(kiln::mpi::split(shape, options), 0.7);
  const auto share = [](const Field& a) { return kiln::sum(a.local(), kiln::keepdims); };
  EXPECT_TRUE(
      fails_with({"differs between the ranks", "sum_over_ranks"}, [&] { return kiln::grad(share, u); }));
}

}  // namespace
}  // namespace conformance
