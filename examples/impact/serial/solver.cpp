#include "solver.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace impact {
namespace {

constexpr std::plus<> sum;
constexpr auto least = [](double a, double b) { return std::min(a, b); };
constexpr auto greatest = [](double a, double b) { return std::max(a, b); };

}  // namespace

void Solver::add_layer(std::shared_ptr<const Material> material, Index cells, double thickness,
                       double speed) {
  const double cell_width = thickness / static_cast<double>(cells);
  if (mass_.empty()) speed_.front() = speed;
  for (Index added = 0; added < cells; ++added) {
    position_.push_back(position_.back() + cell_width);
    speed_.push_back(speed);
    mass_.push_back(material->rest_density() * cell_width);
    material_.push_back(material.get());
  }
  mean_speed_.resize(speed_.size());
  energy_.resize(mass_.size());
  stress_.resize(mass_.size());
  layers_.push_back(std::move(material));
}

double Solver::node_mass(Index node) const {
  return ((node > 0 ? mass_[node - 1] : 0) + (node < cells() ? mass_[node] : 0)) / 2;
}

double Solver::stable_time(Index cell) const {
  const double sound = material_[cell]->sound_speed(density(cell), energy_[cell]);
  return 0.25 * width(cell) / (sound + 4 * std::abs(speed_[cell + 1] - speed_[cell]));
}

double Solver::stress(Index cell) const {
  const Material& material = *material_[cell];
  const double closing = speed_[cell] - speed_[cell + 1];
  const double viscosity =
      0.3 * material.sound_speed(density(cell), energy_[cell]) + 2 * std::max(0.0, closing);
  return material.pressure(density(cell), energy_[cell]) + density(cell) * viscosity * closing;
}

double Solver::step() {
  const auto limit = [this](Index cell) { return stable_time(cell); };
  double dt = 1.0;
  for (Index i = 0; i < cells(); ++i) dt = least(dt, limit(i));
  for (Index cell = 0; cell < cells(); ++cell) {
    stress_[cell] = stress(cell);
  }
  for (Index node = 0; node < cells() + 1; ++node) {
    const double force = (node > 0 ? stress_[node - 1] : 0) - (node < cells() ? stress_[node] : 0);
    const double gain = dt * force / node_mass(node);
    mean_speed_[node] = speed_[node] + gain / 2;
    speed_[node] += gain;
    position_[node] += dt * mean_speed_[node];
  }
  // The cells lose just the work that the nodes have gained, so the total energy stays as it is.
  for (Index cell = 0; cell < cells(); ++cell) {
    energy_[cell] -= dt * stress_[cell] * (mean_speed_[cell + 1] - mean_speed_[cell]) / mass_[cell];
  }
  return dt;
}

double Solver::momentum() const {
  const auto share = [this](Index node) { return node_mass(node) * speed_[node]; };
  double total = 0.0;
  for (Index i = 0; i < cells() + 1; ++i) total = sum(total, share(i));
  return total;
}

double Solver::energy() const {
  const auto share = [this](Index node) {
    return node_mass(node) * speed_[node] * speed_[node] / 2 +
           (node < cells() ? mass_[node] * energy_[node] : 0);
  };
  double total = 0.0;
  for (Index i = 0; i < cells() + 1; ++i) total = sum(total, share(i));
  return total;
}

double Solver::highest_pressure() const {
  const auto pressure = [this](Index cell) {
    return material_[cell]->pressure(density(cell), energy_[cell]);
  };
  double highest = 0.0;
  for (Index i = 0; i < cells(); ++i) highest = greatest(highest, pressure(i));
  return highest;
}

}  // namespace impact
