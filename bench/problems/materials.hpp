// Equations of state for the rows that compare kinds of calls. materials.cpp is their "other file".
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

namespace bench::materials {

inline float gas(float gamma, float density, float energy) { return (gamma - 1) * density * energy; }

inline float liquid(float stiffness, float density, float energy) {
  return 3.4F * density * energy + stiffness * (density - 1);
}

inline float solid(float slope, float density, float energy) {
  const float strain = 1 - 1 / density;
  const float softness = 1 - slope * std::fmax(0.0F, strain);
  return strain * (1 - strain) / (softness * softness) + 2 * energy;
}

/// The same as `solid`.
float solid_in_other_file(float slope, float density, float energy);

/// A material without virtual functions.
struct Tagged {
  int kind;
  float constant;

  float pressure(float density, float energy) const {
    switch (kind) {
      case 0:
        return gas(constant, density, energy);
      case 1:
        return liquid(constant, density, energy);
      default:
        return solid(constant, density, energy);
    }
  }
};

struct Material {
  virtual float pressure(float density, float energy) const = 0;

 protected:
  ~Material() = default;
};

/// Holds an object of any class of `Material`.
struct Slot {
  alignas(8) std::array<std::byte, 16> bytes;

  float pressure(float density, float energy) const {
    return reinterpret_cast<const Material*>(bytes.data())->pressure(density, energy);
  }
};

Slot with_virtual_functions(Tagged material);

}  // namespace bench::materials
