// A stirred gas in a closed box: many kernels in a row, some of which take every register that they can get.
#pragma once

#include <deque>
#include <numeric>

#include "applications/hydrodynamics_kernels.hpp"

namespace bench::hydrodynamics {

/// The zones and the nodes of a unit cube, each in row-major order.
struct Cube {
  int side;

  int zones() const { return side * side * side; }
  int nodes() const { return (side + 1) * (side + 1) * (side + 1); }

  static Index stride(int extent, Index axis) {
    return axis == 0 ? 1 : axis == 1 ? extent : Index{extent} * extent;
  }
  static Index place(Index number, int extent, Index axis) { return number / stride(extent, axis) % extent; }

  Index corner_node(Index zone, Index corner) const {
    Index node = 0;
    for (int k = 0; k < 3; ++k) node += (place(zone, side, k) + (corner >> k) % 2) * stride(side + 1, k);
    return node;
  }

  Index node_corner(Index node, Index corner) const {
    Index zone = 0;
    for (int k = 0; k < 3; ++k) {
      const Index at = place(node, side + 1, k) - (corner >> k) % 2;
      if (at < 0 || at == side) return -1;
      zone += at * stride(side, k);
    }
    return corner * zones() + zone;
  }

  /// At a wall, the zone itself.
  Index face_neighbour(Index zone, Index face) const {
    const Index way = face % 2 == 0 ? -1 : 1, at = place(zone, side, face / 2) + way;
    return at < 0 || at == side ? zone : zone + way * stride(side, face / 2);
  }

  int walls(Index node) const {
    int bits = 0;
    for (int k = 0; k < 3; ++k) bits |= place(node, side + 1, k) % side == 0 ? 1 << k : 0;
    return bits;
  }
};

template <class Model>
class Simulation {
 public:
  explicit Simulation(int side) : cube_{side} {
    const Index zones = mesh_.zones = cube_.zones(), nodes = mesh_.nodes = cube_.nodes();
    mesh_.dt = 0.1 / side;
    mesh_.corner_node =
        list(corners * zones, [&](Index i) { return cube_.corner_node(i % zones, i / zones); });
    mesh_.node_corner =
        list(corners * nodes, [&](Index i) { return cube_.node_corner(i % nodes, i / nodes); });
    mesh_.face_neighbour =
        list(6 * zones, [&](Index i) { return cube_.face_neighbour(i % zones, i / zones); });
    mesh_.walls = list(nodes, [&](Index i) { return cube_.walls(i); });

    // The density is 1. These come first, since `check` compares them.
    const double volume = 1.0 / static_cast<double>(zones);
    const auto energy = [](Index i) { return 1.0 + random_float(3, i); };
    mesh_.volume = array(zones, [&](Index) { return volume; });
    mesh_.energy = array(zones, energy);
    mesh_.velocity = field(nodes, [](Index i, int k) { return 0.1 * (random_float(k, i) - 0.5); });
    mesh_.position =
        field(nodes, [&](Index i, int k) { return static_cast<double>(Cube::place(i, side + 1, k)) / side; });
    mesh_.sound_speed =
        array(zones, [&](Index i) { return std::sqrt(adiabatic_index * (adiabatic_index - 1) * energy(i)); });
    compared_ = arrays_.size();

    mesh_.pressure = array(zones, [&](Index i) { return (adiabatic_index - 1) * energy(i); });
    mesh_.zone_mass = array(zones, [&](Index) { return volume; });
    mesh_.node_mass =
        array(nodes, [&](Index i) { return std::ldexp(volume, -__builtin_popcount(cube_.walls(i))); });
    const auto zero = [](auto...) { return 0.0; };
    mesh_.force = field(nodes, zero);
    mesh_.corner_force = field(corners * zones, zero);
    for (double** each : {&mesh_.new_volume, &mesh_.length, &mesh_.half_energy, &mesh_.viscosity})
      *each = array(zones, zero);
    for (double** each : {&mesh_.axis_strain, &mesh_.axis_width}) *each = array(3 * zones, zero);
  }

  /// It ends with a wait, for the length of the next.
  void step() {
    each<stress_forces, hourglass_forces>(mesh_.zones);
    each<sum_forces, accelerate, stop_at_walls, move>(mesh_.nodes);
    each<measure_zone, strain_rates, artificial_viscosity, predict_energy, predict_pressure, correct_energy,
         accept_volume, update_pressure, update_sound_speed>(mesh_.zones);
    mesh_.dt = Model::template minimum<stable_step>(mesh_.zones, mesh_);
  }

  /// After one step: the zones still fill the box, and the host's own step agrees.
  void check() const {
    const std::vector<double> volumes = arrays_.front().values();
    expect_near(std::accumulate(volumes.begin(), volumes.end(), 0.0), 1, 1e-9);
    Simulation<PlainLoops> reference(cube_.side);
    reference.step();
    expect_near(mesh_.dt / reference.mesh_.dt, 1, 1e-9);
    for (std::size_t k = 0; k < compared_; ++k) {
      const std::vector<double>& expected = reference.arrays_[k].values();
      expect_elements(arrays_[k].values(), std::ssize(expected), [&](Index i) { return expected[i]; }, 1e-9);
    }
  }

 private:
  template <class>
  friend class Simulation;

  template <auto... kernels>
  void each(int count) {
    (Model::template for_each<kernels>(count, mesh_), ...);
  }

  const int* list(Index count, const std::function<Index(Index)>& value) {
    return lists_.emplace_back(tabulate<int>(count, value)).data();
  }
  double* array(Index count, const std::function<double(Index)>& value) {
    return arrays_.emplace_back(tabulate<double>(count, value)).data();
  }
  Field field(Index count, const std::function<double(Index, int)>& value) {
    const auto component = [&](int k) { return array(count, [&](Index i) { return value(i, k); }); };
    return {component(0), component(1), component(2)};
  }

  Cube cube_;
  std::deque<Buffer<Model, int>> lists_;
  std::deque<Buffer<Model, double>> arrays_;
  std::size_t compared_ = 0;
  Mesh mesh_{};
};

template <class Model>
void measure(Trial& trial) {
  Simulation<Model> simulation(trial.pick(24, 112));
  trial.measure([&] { simulation.step(); }, [&] { simulation.check(); });
}

}  // namespace bench::hydrodynamics
