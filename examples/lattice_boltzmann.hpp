// A two-dimensional fluid, by the lattice Boltzmann method (D2Q9, one relaxation time).
//
// Each cell holds nine populations, one for each direction in which it passes fluid to a neighbour. They are
// stored as f(direction, y, x), with a frame one cell wide around the fluid that stands for what lies beyond.
#pragma once

#include <kiln/kiln.hpp>
#include <vector>

namespace fluid {

using kiln::Index;
using Populations = kiln::Array<float, 3>;

/// Direction q moves by (dx(q), dy(q)), and direction 8 - q is its opposite.
constexpr int dx(int q) { return q % 3 - 1; }
constexpr int dy(int q) { return q / 3 - 1; }
constexpr float weight(int q) { return (dx(q) == 0 ? 4 : 1) * (dy(q) == 0 ? 4 : 1) / 36.F; }

struct State {
  float density = 1, u = 0, v = 0;
};

/// The density and velocity of a cell whose populations are `population(q)`.
State state_of(auto population) {
  float density = 0, flow_x = 0, flow_y = 0;
  kiln::unroll<9>([&](int q) {
    density += population(q);
    flow_x += dx(q) * population(q);
    flow_y += dy(q) * population(q);
  });
  return {density, flow_x / density, flow_y / density};
}

inline float equilibrium(int q, State s) {
  const float along = dx(q) * s.u + dy(q) * s.v;
  return weight(q) * s.density * (1 + 3 * along + 4.5F * along * along - 1.5F * (s.u * s.u + s.v * s.v));
}

/// A square of `cells` by `cells`, in which cell (y, x), counted from 1, is in the state `initial(y, x)`.
Populations make_fluid(Index cells, auto initial) {
  Populations f = kiln::empty<float>({9, cells + 2, cells + 2});
  kiln::parallel_for(
      f.shape(), [=](Index q, Index y, Index x, auto f) { f(q, y, x) = equilibrium(q, initial(y, x)); }, f);
  return f;
}

/// One time step: each cell pulls its populations from its neighbours, and relaxes them towards equilibrium.
inline void step(const Populations& before, const Populations& after, float viscosity) {
  const float relaxation = 1 / (3 * viscosity + 0.5F);
  const auto update = [=](Index y, Index x, kiln::ReadOnlyView<float, 3> before, kiln::View<float, 3> after) {
    float pulled[9];
    kiln::unroll<9>([&](int q) { pulled[q] = before(q, y - dy(q), x - dx(q)); });
    const State state = state_of([&](int q) { return pulled[q]; });
    kiln::unroll<9>(
        [&](int q) { after(q, y, x) = pulled[q] + relaxation * (equilibrium(q, state) - pulled[q]); });
  };
  const kiln::Slice inside{1, before.extent(1) - 1};
  kiln::parallel_for(kiln::Range{inside, inside}, update, before, after);
}

/// Calls `body(y, x, f)` for each cell of the frame.
void for_each_frame_cell(const Populations& f, auto body) {
  const Index last = f.extent(1) - 1;
  const auto visit = [=](Index side, Index k, auto f) {
    const Index y[] = {0, k, last, last - k};
    const Index x[] = {k, last, last - k, 0};
    body(y[side], x[side], f);
  };
  kiln::parallel_for(kiln::Range{4, last}, visit, f);
}

/// Makes the frame a box whose walls send the fluid back, and whose lid slides to the right.
inline void bounce_off_walls(const Populations& f, float lid_speed) {
  const Index cells = f.extent(1) - 2;
  for_each_frame_cell(f, [=](Index y, Index x, auto f) {
    const float wall_speed = y > cells ? lid_speed : 0;
    for (int q = 0; q < 9; ++q) {
      const Index to_y = y + dy(q), to_x = x + dx(q);
      if (to_y < 1 || to_y > cells || to_x < 1 || to_x > cells) continue;
      f(q, y, x) = f(8 - q, to_y, to_x) + 6 * weight(q) * dx(q) * wall_speed;
    }
  });
}

/// The state of each cell inside the frame, row by row from the bottom.
inline std::vector<State> states(const Populations& f) {
  const kiln::Array<State, 2> result = kiln::empty<State>({f.extent(1) - 2, f.extent(2) - 2});
  const auto measure = [](Index y, Index x, auto f, auto result) {
    result(y, x) = state_of([&](int q) { return f(q, y + 1, x + 1); });
  };
  kiln::parallel_for(result.shape(), measure, f, result);
  return kiln::to_host(result);
}

}  // namespace fluid
