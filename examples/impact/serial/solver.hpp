// Lagrangian hydrodynamics in one dimension, by the staggered scheme of von Neumann and Richtmyer.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "materials.hpp"

namespace impact {

using Index = std::int64_t;

template <class T>
using Allocator = std::allocator<T>;

template <class T>
using Vector = std::vector<T, Allocator<T>>;

class Solver {
 public:
  /// Appends a slab of material at rest density.
  void add_layer(std::shared_ptr<const Material> material, Index cells, double thickness, double speed);

  /// Returns the time that has passed.
  double step();

  /// Of a unit of area, as is the energy.
  double momentum() const;
  double energy() const;
  double highest_pressure() const;

 private:
  Index cells() const { return std::ssize(mass_); }
  double width(Index cell) const { return position_[cell + 1] - position_[cell]; }
  double density(Index cell) const { return mass_[cell] / width(cell); }
  double node_mass(Index node) const;
  double stable_time(Index cell) const;
  /// The pressure, and the viscosity that spreads a shock over a few cells.
  double stress(Index cell) const;

  std::vector<std::shared_ptr<const Material>> layers_;
  // Of the nodes between the cells.
  Vector<double> position_{0.0}, speed_{0.0}, mean_speed_{0.0};
  // Of the cells.
  Vector<double> mass_, energy_, stress_;
  Vector<const Material*> material_;
};

}  // namespace impact
