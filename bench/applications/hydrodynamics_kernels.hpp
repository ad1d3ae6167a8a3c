// The kernels of a step of Lagrangian hydrodynamics, on an unstructured mesh of hexahedra that moves with the
// gas. Nodes carry positions and velocities, and zones the state of the gas.
#pragma once

#include <cmath>

#include "applications/model.hpp"

namespace bench::hydrodynamics {

/// Bit k of a corner's number says at which end of the zone's axis k it is.
constexpr int corners = 8;
constexpr double adiabatic_index = 1.4;

struct Vector {
  double x, y, z;
};

BENCH_KERNEL Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
BENCH_KERNEL Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
BENCH_KERNEL Vector operator*(double s, Vector a) { return {s * a.x, s * a.y, s * a.z}; }
BENCH_KERNEL double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
BENCH_KERNEL Vector cross(Vector a, Vector b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// An array for each component.
struct Field {
  double *x, *y, *z;

  BENCH_KERNEL Vector at(int i) const { return {x[i], y[i], z[i]}; }
  BENCH_KERNEL void set(int i, Vector value) const { x[i] = value.x, y[i] = value.y, z[i] = value.z; }
};

/// Lists of a zone's corners, faces or axes are `zones` apart, and those of a node's corners `nodes` apart.
struct Mesh {
  int zones, nodes;
  double dt;
  const int *corner_node, *face_neighbour;
  /// Each of the corners that meet at a node, or -1.
  const int* node_corner;
  /// Bit k is set if the node lies in a wall across axis k.
  const int* walls;
  const double *node_mass, *zone_mass;
  Field position, velocity, force, corner_force;
  double *volume, *new_volume, *length, *energy, *half_energy, *pressure, *viscosity, *sound_speed;
  double *axis_strain, *axis_width;
};

BENCH_KERNEL void gather(const Mesh& mesh, int zone, const Field& field, Vector (&values)[corners]) {
  for (int c = 0; c < corners; ++c) values[c] = field.at(mesh.corner_node[c * mesh.zones + zone]);
}

/// How the volume changes as each corner moves (Flanagan and Belytschko, 1981).
BENCH_KERNEL void volume_gradient(const Vector (&at)[corners], Vector (&gradient)[corners]) {
  for (int c = 0; c < corners; ++c) {
    Vector sum{};
    for (int axis = 0; axis < 3; ++axis) {
      const int first = 1 << (axis + 1) % 3, second = 1 << (axis + 2) % 3;
      const Vector a = at[c ^ first], b = at[c ^ second];
      sum = sum + cross(a, b) + cross(a - b, at[c ^ first ^ second]);
    }
    gradient[c] = ((c ^ c >> 1 ^ c >> 2) % 2 == 1 ? 1.0 / 12 : -1.0 / 12) * sum;
  }
}

BENCH_KERNEL void stress_forces(int zone, const Mesh& mesh) {
  Vector at[corners], gradient[corners];
  gather(mesh, zone, mesh.position, at);
  volume_gradient(at, gradient);
  const double stress = mesh.pressure[zone] + mesh.viscosity[zone];
  for (int c = 0; c < corners; ++c) mesh.corner_force.set(c * mesh.zones + zone, stress * gradient[c]);
}

/// The sign of a corner in one of the four motions that change no volume.
BENCH_KERNEL double hourglass_sign(int mode, int corner) {
  const int bits = corner & (mode == 3 ? 7 : 7 ^ 1 << mode);
  return (bits ^ bits >> 1 ^ bits >> 2) % 2 == 1 ? -1 : 1;
}

/// Damps those motions, which pressure cannot resist.
BENCH_KERNEL void hourglass_forces(int zone, const Mesh& mesh) {
  Vector at[corners], gradient[corners], velocity[corners];
  gather(mesh, zone, mesh.position, at);
  volume_gradient(at, gradient);
  double shape[4][corners];
  for (int mode = 0; mode < 4; ++mode) {
    Vector moment{};
    for (int c = 0; c < corners; ++c) moment = moment + hourglass_sign(mode, c) * at[c];
    moment = 1 / mesh.volume[zone] * moment;
    for (int c = 0; c < corners; ++c) shape[mode][c] = hourglass_sign(mode, c) - dot(moment, gradient[c]);
  }
  gather(mesh, zone, mesh.velocity, velocity);
  Vector rate[4] = {};
  for (int mode = 0; mode < 4; ++mode) {
    for (int c = 0; c < corners; ++c) rate[mode] = rate[mode] + shape[mode][c] * velocity[c];
  }
  const double drag = 0.005 * mesh.sound_speed[zone] * mesh.zone_mass[zone] / std::cbrt(mesh.volume[zone]);
  for (int c = 0; c < corners; ++c) {
    Vector force = mesh.corner_force.at(c * mesh.zones + zone);
    for (int mode = 0; mode < 4; ++mode) force = force - drag * shape[mode][c] * rate[mode];
    mesh.corner_force.set(c * mesh.zones + zone, force);
  }
}

BENCH_KERNEL void sum_forces(int node, const Mesh& mesh) {
  Vector sum{};
  for (int c = 0; c < corners; ++c) {
    const int corner = mesh.node_corner[c * mesh.nodes + node];
    if (corner >= 0) sum = sum + mesh.corner_force.at(corner);
  }
  mesh.force.set(node, sum);
}

BENCH_KERNEL void accelerate(int node, const Mesh& mesh) {
  mesh.velocity.set(node, mesh.velocity.at(node) + mesh.dt / mesh.node_mass[node] * mesh.force.at(node));
}

BENCH_KERNEL void stop_at_walls(int node, const Mesh& mesh) {
  const int walls = mesh.walls[node];
  if ((walls & 1) != 0) mesh.velocity.x[node] = 0;
  if ((walls & 2) != 0) mesh.velocity.y[node] = 0;
  if ((walls & 4) != 0) mesh.velocity.z[node] = 0;
}

BENCH_KERNEL void move(int node, const Mesh& mesh) {
  mesh.position.set(node, mesh.position.at(node) + mesh.dt * mesh.velocity.at(node));
}

BENCH_KERNEL void measure_zone(int zone, const Mesh& mesh) {
  Vector at[corners], gradient[corners];
  gather(mesh, zone, mesh.position, at);
  volume_gradient(at, gradient);
  double volume = 0, area_squared = 0;
  for (int c = 0; c < corners; ++c) {
    volume += dot(at[c] - at[0], gradient[c]) * (1.0 / 3);
    area_squared += dot(gradient[c], gradient[c]);
  }
  mesh.new_volume[zone] = volume;
  mesh.length[zone] = volume / std::sqrt(area_squared);
}

/// How fast the zone stretches along each of its axes.
BENCH_KERNEL void strain_rates(int zone, const Mesh& mesh) {
  Vector at[corners], velocity[corners];
  gather(mesh, zone, mesh.position, at);
  gather(mesh, zone, mesh.velocity, velocity);
  for (int axis = 0; axis < 3; ++axis) {
    Vector across{}, parting{};
    for (int c = 0; c < corners; ++c) {
      const double weight = (c >> axis) % 2 == 1 ? 0.25 : -0.25;
      across = across + weight * at[c];
      parting = parting + weight * velocity[c];
    }
    mesh.axis_width[axis * mesh.zones + zone] = std::sqrt(dot(across, across));
    mesh.axis_strain[axis * mesh.zones + zone] = dot(parting, across) / dot(across, across);
  }
}

/// Spreads shocks over a few zones. It fades where the neighbours are squeezed as fast, as in a smooth flow.
BENCH_KERNEL void artificial_viscosity(int zone, const Mesh& mesh) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double* strain = mesh.axis_strain + static_cast<Index>(axis) * mesh.zones;
    if (strain[zone] >= 0) continue;
    const double before = strain[mesh.face_neighbour[2 * axis * mesh.zones + zone]] / strain[zone];
    const double after = strain[mesh.face_neighbour[(2 * axis + 1) * mesh.zones + zone]] / strain[zone];
    const double smooth =
        std::fmax(0.0, std::fmin(std::fmin(1.0, (before + after) / 2), 2 * std::fmin(before, after)));
    const double jump = -strain[zone] * mesh.axis_width[axis * mesh.zones + zone];
    sum += (1 - smooth) * jump * (0.25 * mesh.sound_speed[zone] + 0.75 * jump);
  }
  mesh.viscosity[zone] = sum * mesh.zone_mass[zone] / mesh.new_volume[zone];
}

/// The work done on a unit of mass in one step.
BENCH_KERNEL double work(int zone, const Mesh& mesh) {
  return (mesh.pressure[zone] + mesh.viscosity[zone]) * (mesh.volume[zone] - mesh.new_volume[zone]) /
         mesh.zone_mass[zone];
}

BENCH_KERNEL void predict_energy(int zone, const Mesh& mesh) {
  mesh.half_energy[zone] = mesh.energy[zone] + work(zone, mesh) / 2;
}

BENCH_KERNEL void predict_pressure(int zone, const Mesh& mesh) {
  const double density = 2 * mesh.zone_mass[zone] / (mesh.volume[zone] + mesh.new_volume[zone]);
  mesh.pressure[zone] = (adiabatic_index - 1) * density * mesh.half_energy[zone];
}

BENCH_KERNEL void correct_energy(int zone, const Mesh& mesh) { mesh.energy[zone] += work(zone, mesh); }

BENCH_KERNEL void accept_volume(int zone, const Mesh& mesh) { mesh.volume[zone] = mesh.new_volume[zone]; }

BENCH_KERNEL void update_pressure(int zone, const Mesh& mesh) {
  mesh.pressure[zone] = (adiabatic_index - 1) * mesh.zone_mass[zone] / mesh.volume[zone] * mesh.energy[zone];
}

BENCH_KERNEL void update_sound_speed(int zone, const Mesh& mesh) {
  mesh.sound_speed[zone] =
      std::sqrt(adiabatic_index * mesh.pressure[zone] * mesh.volume[zone] / mesh.zone_mass[zone]);
}

BENCH_KERNEL double stable_step(int zone, const Mesh& mesh) {
  return 0.3 * mesh.length[zone] / mesh.sound_speed[zone];
}

}  // namespace bench::hydrodynamics
