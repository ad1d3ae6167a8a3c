// The rows of the applications, for any model.
#pragma once

#include "applications/forces.hpp"
#include "applications/hydrodynamics.hpp"
#include "applications/lookups.hpp"
#include "harness/first_call.hpp"

namespace bench {

template <class Model>
struct ApplicationRows {
  static constexpr const char* first_step_name = "latency/first_step";

  static void measure_first_step(Trial& trial) {
    measure_in_new_processes(trial, first_step_name, [&] {
      hydrodynamics::Simulation<Model> simulation(24);
      trial.measure_once([&] { simulation.step(); }, [&] { simulation.check(); });
    });
  }

  Row forces_row{"application/forces", forces::measure<Model>};
  Row lookups_row{"application/lookups", lookups::measure<Model>};
  Row hydrodynamics_row{"application/hydrodynamics", hydrodynamics::measure<Model>};
  Row first_step_row{first_step_name, Size::small, measure_first_step};
};

}  // namespace bench
