// What wide.cpp differentiates in a file that knows nothing of gradients.
#pragma once

#include <memory>

namespace other_file {

struct Gas {
  virtual ~Gas() = default;
  virtual double pressure(double density, double energy) const = 0;
};

/// It is in unified memory.
std::shared_ptr<const Gas> make_gas();

double friction(double speed);

}  // namespace other_file
