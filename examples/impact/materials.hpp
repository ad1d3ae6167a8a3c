// Equations of state, in SI units. This library knows nothing of Kiln.
#pragma once

#include <string>

namespace impact {

class Material {
 public:
  explicit Material(double rest_density) : rest_density_(rest_density) {}
  Material(const Material&) = delete;
  Material& operator=(const Material&) = delete;
  virtual ~Material() = default;

  double rest_density() const { return rest_density_; }
  virtual std::string name() const = 0;
  /// `energy` is the internal energy of a unit of mass.
  virtual double pressure(double density, double energy) const = 0;
  /// By default from the slope of the pressure along an adiabat.
  virtual double sound_speed(double density, double energy) const;

 private:
  double rest_density_;
};

/// A liquid, as a gas that is under a large pressure already.
class StiffenedGas final : public Material {
 public:
  StiffenedGas(double rest_density, double gamma, double stiffness)
      : Material(rest_density), gamma_(gamma), stiffness_(stiffness) {}

  std::string name() const override;
  double pressure(double density, double energy) const override;
  double sound_speed(double density, double energy) const override;

 private:
  double gamma_, stiffness_;
};

/// A solid in which a shock moves at `speed + slope * u`, where `u` is the speed of the matter behind it.
class MieGruneisen final : public Material {
 public:
  MieGruneisen(double rest_density, double speed, double slope, double gamma)
      : Material(rest_density), speed_(speed), slope_(slope), gamma_(gamma) {}

  std::string name() const override;
  double pressure(double density, double energy) const override;

 private:
  double speed_, slope_, gamma_;
};

}  // namespace impact
