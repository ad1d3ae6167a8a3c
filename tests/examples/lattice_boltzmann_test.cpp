// The demo's solver, against a flow that is known exactly and one that is known from the literature.
#include "lattice_boltzmann.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace {

using kiln::Index;

constexpr Index cells = 32;

std::vector<fluid::State> run(auto initial, auto fill_frame, float viscosity, int steps) {
  fluid::Populations now = fluid::make_fluid(cells, initial);
  fluid::Populations next = fluid::make_fluid(cells, initial);
  for (int i = 0; i < steps; ++i) {
    fill_frame(now);
    fluid::step(now, next, viscosity);
    std::swap(now, next);
  }
  return fluid::states(now);
}

void wrap_around(const fluid::Populations& populations) {
  fluid::for_each_frame_cell(populations, [](Index y, Index x, auto f) {
    const auto wrapped = [](Index i) { return (i + cells - 1) % cells + 1; };
    for (int q = 0; q < 9; ++q) f(q, y, x) = f(q, wrapped(y), wrapped(x));
  });
}

// A periodic array of vortices keeps its shape, and slows by exp(-2 viscosity k^2 t).
TEST(LatticeBoltzmann, TaylorGreenVorticesDecayAtTheExactRate) {
  constexpr float speed = 0.02F, viscosity = 0.1F, k = 2 * std::numbers::pi_v<float> / cells;
  constexpr int steps = 200;
  const auto vortices = [](Index y, Index x) {
    return fluid::State{.density = 1 - 0.75F * speed * speed * (std::cos(2 * k * x) + std::cos(2 * k * y)),
                        .u = -speed * std::cos(k * x) * std::sin(k * y),
                        .v = speed * std::sin(k * x) * std::cos(k * y)};
  };
  const std::vector<fluid::State> states = run(vortices, wrap_around, viscosity, steps);

  const float decay = std::exp(-2 * viscosity * k * k * steps);
  // The method's error is of second order in the cell size: 1% is a quarter of k^2.
  const float tolerance = 0.01F * speed * decay;
  for (Index i = 0; i < cells * cells; ++i) {
    const fluid::State start = vortices(i / cells + 1, i % cells + 1);
    ASSERT_NEAR(states[i].u, decay * start.u, tolerance) << "cell " << i;
    ASSERT_NEAR(states[i].v, decay * start.v, tolerance) << "cell " << i;
  }
}

// Ghia, Ghia and Shin, Journal of Computational Physics 48 (1982), table I.
TEST(LatticeBoltzmann, CavityAtReynolds100HasThePublishedProfile) {
  constexpr float lid_speed = 0.1F;
  const auto at_rest = [](Index, Index) { return fluid::State{}; };
  const auto walls = [](const fluid::Populations& f) { fluid::bounce_off_walls(f, lid_speed); };
  const std::vector<fluid::State> states = run(at_rest, walls, lid_speed * cells / 100, 3000);

  const auto on_center_line = [&](Index y) {
    return std::midpoint(states[y * cells + cells / 2 - 1].u, states[y * cells + cells / 2].u);
  };
  const std::pair<float, float> published[] = {{0.1016F, -0.06434F}, {0.2813F, -0.15662F},
                                               {0.4531F, -0.21090F}, {0.6172F, -0.13641F},
                                               {0.8516F, 0.23151F},  {0.9531F, 0.68717F}};
  for (const auto& [height, u] : published) {
    const float y = height * cells - 0.5F;  // the walls lie half a cell beyond the outer cells' centres
    const auto below = static_cast<Index>(y);
    EXPECT_NEAR(std::lerp(on_center_line(below), on_center_line(below + 1), y - below) / lid_speed, u, 0.01)
        << height;
  }

  double mass = 0;
  for (const fluid::State& state : states) mass += state.density;
  EXPECT_NEAR(mass / (cells * cells), 1, 1e-3);
}

}  // namespace
