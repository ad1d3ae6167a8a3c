#include "materials.hpp"

#include <algorithm>
#include <cmath>

namespace impact {

double Material::sound_speed(double density, double energy) const {
  const double step = 1e-3 * density;
  const double before = pressure(density, energy);
  const double after = pressure(density + step, energy + before * step / (density * density));
  return std::sqrt(std::max(0.0, (after - before) / step));
}

std::string StiffenedGas::name() const { return "stiffened gas"; }

double StiffenedGas::pressure(double density, double energy) const {
  return (gamma_ - 1) * density * energy + gamma_ * stiffness_ * (density / rest_density() - 1);
}

double StiffenedGas::sound_speed(double density, double energy) const {
  return std::sqrt(std::max(0.0, gamma_ * (pressure(density, energy) + stiffness_) / density));
}

std::string MieGruneisen::name() const { return "Mie-Gruneisen solid"; }

double MieGruneisen::pressure(double density, double energy) const {
  const double strain = 1 - rest_density() / density;
  const double softness = 1 - slope_ * std::max(0.0, strain);
  const double on_hugoniot = rest_density() * speed_ * speed_ * strain / (softness * softness);
  return on_hugoniot * (1 - gamma_ * strain / 2) + gamma_ * rest_density() * energy;
}

}  // namespace impact
