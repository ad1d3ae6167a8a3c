#include "other_file.hpp"

#include <cmath>
#include <kiln/runtime/allocator.hpp>

namespace other_file {

struct IdealGas final : Gas {
  double gamma = 1.4;

  double pressure(double density, double energy) const override {
    return gamma * density * std::sqrt(energy);
  }
};

std::shared_ptr<const Gas> make_gas() { return std::allocate_shared<IdealGas>(kiln::Allocator<IdealGas>()); }

double friction(double speed) { return std::cos(speed) / 10; }

}  // namespace other_file
