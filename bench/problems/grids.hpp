// The rows that sweep a grid: a seven-point stencil, and a step of a D2Q9 lattice Boltzmann flow.
#pragma once

#include <vector>

#include "harness/data.hpp"

namespace bench {

/// On a cube, each inner point becomes a weighted sum of itself and its six neighbours. The faces stay zero.
struct Stencil {
  static constexpr float center = 0.4F;
  static constexpr float neighbour = 0.1F;

  explicit Stencil(Trial& trial) : side(trial.extent(128, 512)), count(side * side * side) {
    trial.set_bytes(2 * (side - 2) * (side - 2) * (side - 2) * 4);
  }

  std::vector<float> input() const { return random_floats(count); }

  void check(const std::vector<float>& result) const {
    const std::vector<float> in = input();
    const auto is_inner = [&](Index i) { return i > 0 && i < side - 1; };
    const auto expected = [&](Index i) -> double {
      if (!is_inner(i % side) || !is_inner(i / side % side) || !is_inner(i / side / side)) return 0;
      double around = 0;
      for (const Index step : {Index{1}, side, side * side}) around += in[i - step] + in[i + step];
      return center * in[i] + neighbour * around;
    };
    expect_elements(result, count, expected, 1e-6);
  }

  Index side;
  Index count;
};

/// Nine planes, each a square with a frame one cell wide. Every inner cell pulls from its neighbours and
/// relaxes towards equilibrium. The result's frame stays zero.
struct Lattice {
  static constexpr float relaxation = 1.25F;

  explicit Lattice(Trial& trial)
      : cells(trial.extent(256, 4096)), side(cells + 2), plane(side * side), count(9 * plane) {
    trial.set_bytes(cells * cells * 2 * 9 * 4);
  }

  std::vector<float> input() const {
    return tabulate<float>(count, [](Index i) { return 0.1F + 0.02F * random_float(0, i); });
  }

  void check(const std::vector<float>& result) const {
    const std::vector<float> in = input();
    std::vector<float> expected(count);
    on_all_cores(cells, [&](Index row) {
      for (Index x = 1; x <= cells; ++x) update(in, expected, (row + 1) * side + x);
    });
    expect_elements(result, count, [&](Index i) { return expected[i]; }, 1e-6);
  }

  Index cells;
  Index side;
  Index plane;
  Index count;

 private:
  // In double, and with the weights derived rather than listed, so that it shares no slip with a row.
  void update(const std::vector<float>& in, std::vector<float>& out, Index cell) const {
    double pulled[9];
    double density = 0, flow_x = 0, flow_y = 0;
    for (int q = 0; q < 9; ++q) {
      const int dx = q % 3 - 1, dy = q / 3 - 1;
      pulled[q] = in[q * plane + cell - dy * side - dx];
      density += pulled[q];
      flow_x += dx * pulled[q];
      flow_y += dy * pulled[q];
    }
    const double u = flow_x / density, v = flow_y / density;
    for (int q = 0; q < 9; ++q) {
      const int dx = q % 3 - 1, dy = q / 3 - 1;
      const double weight = (dx == 0 ? 4 : 1) * (dy == 0 ? 4 : 1) / 36.0;
      const double along = dx * u + dy * v;
      const double balance = weight * density * (1 + 3 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
      out[q * plane + cell] = static_cast<float>(pulled[q] + relaxation * (balance - pulled[q]));
    }
  }
};

}  // namespace bench
