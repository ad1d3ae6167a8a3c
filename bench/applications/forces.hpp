// The gravitational pull of every body on every other: arithmetic, in one long inner loop.
#pragma once

#include <cmath>

#include "applications/model.hpp"

namespace bench::forces {

struct alignas(16) Body {
  float x, y, z, mass;
};

struct System {
  const Body* bodies;
  float* pulls;
  int count;
};

/// Added to each squared distance, which also makes a body's pull on itself zero.
constexpr float softening = 0.01F;

BENCH_KERNEL void pull(int i, const System& system) {
  const Body own = system.bodies[i];
  float x = 0, y = 0, z = 0;
  for (int j = 0; j < system.count; ++j) {
    const Body other = system.bodies[j];
    const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    const float squared = dx * dx + dy * dy + dz * dz + softening;
    const float strength = other.mass / (squared * std::sqrt(squared));
    x += strength * dx;
    y += strength * dy;
    z += strength * dz;
  }
  system.pulls[i] = x;
  system.pulls[system.count + i] = y;
  system.pulls[2 * system.count + i] = z;
}

/// In double, for a sample of the bodies.
inline void check(const std::vector<Body>& bodies, const std::vector<float>& pulls) {
  const auto count = static_cast<Index>(bodies.size());
  constexpr Index gap = 61;
  on_all_cores((count + gap - 1) / gap, [&](Index sample) {
    const Index i = count - 1 - sample * gap;
    double sum[3] = {};
    for (const Body& other : bodies) {
      const double d[3] = {other.x - bodies[i].x, other.y - bodies[i].y, other.z - bodies[i].z};
      const double distance = std::sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening);
      for (int axis = 0; axis < 3; ++axis)
        sum[axis] += other.mass * d[axis] / (distance * distance * distance);
    }
    for (int axis = 0; axis < 3; ++axis) expect_near(pulls[axis * count + i], sum[axis], 1e-4, i);
  });
}

template <class Model>
void measure(Trial& trial) {
  const int count = trial.pick(1 << 12, 1 << 16);
  const std::vector<Body> given = tabulate<Body>(count, [&](Index i) {
    return Body{random_float(0, i), random_float(1, i), random_float(2, i),
                2 * random_float(3, i) / static_cast<float>(count)};
  });
  Buffer<Model, Body> bodies(given);
  Buffer<Model, float> pulls(std::vector<float>(3 * given.size()));
  const System system{bodies.data(), pulls.data(), count};
  trial.measure([&] { Model::template for_each<pull>(count, system); },
                [&] { check(given, pulls.values()); });
}

}  // namespace bench::forces
