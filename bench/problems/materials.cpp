#include "problems/materials.hpp"

#include <new>

namespace bench::materials {
namespace {

template <float (*equation)(float, float, float)>
struct Model final : Material {
  explicit Model(float constant) : constant(constant) {}
  float pressure(float density, float energy) const override { return equation(constant, density, energy); }
  float constant;
};

}  // namespace

float solid_in_other_file(float slope, float density, float energy) { return solid(slope, density, energy); }

Slot with_virtual_functions(Tagged material) {
  Slot slot{};
  if (material.kind == 0) new (&slot) Model<gas>(material.constant);
  if (material.kind == 1) new (&slot) Model<liquid>(material.constant);
  if (material.kind == 2) new (&slot) Model<solid>(material.constant);
  return slot;
}

}  // namespace bench::materials
