// impact [CELLS]: a copper plate hits layers of aluminium and water.
//
// An object-oriented program in several files, whose virtual material models are in a static library. serial/
// has its solver in plain C++, which differs from this one only in its allocator and the headers of its
// loops.
#include <cmath>
#include <cstdio>

#include "program.hpp"
// Not in quotes, so that the serial build finds its own.
#include <solver.hpp>

namespace {

template <class Model, class... Constants>
std::shared_ptr<const impact::Material> make_material(Constants... constants) {
  auto material = std::allocate_shared<Model>(impact::Allocator<Model>(), constants...);
  std::printf("layer: %s\n", material->name().c_str());
  return material;
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace impact;
  const Index cells = program::count_argument(argc, argv, 1, 1000);
  Solver solver;
  solver.add_layer(make_material<MieGruneisen>(8930.0, 3940.0, 1.49, 2.0), cells, 0.002, 500);
  solver.add_layer(make_material<MieGruneisen>(2700.0, 5350.0, 1.34, 2.0), cells, 0.002, 0);
  solver.add_layer(make_material<StiffenedGas>(1000.0, 4.4, 6e8), cells, 0.002, 0);
  const double momentum = solver.momentum();
  const double energy = solver.energy();

  for (double time = 0; time < 5e-7;) time += solver.step();

  std::printf("highest pressure: %.6g Pa\n", solver.highest_pressure());
  return program::verdict(std::abs(solver.momentum() / momentum - 1) < 1e-9 &&
                          std::abs(solver.energy() / energy - 1) < 1e-9);
} catch (const std::exception& error) {
  std::fprintf(stderr, "impact: %s\n", error.what());
  return 1;
}
