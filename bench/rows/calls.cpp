// What a call costs: into another file beside the same function in a header, and virtual beside a switch.
#include <kiln/kiln.hpp>

#include "harness/data.hpp"
#include "problems/materials.hpp"
#include "rows/placing.hpp"

namespace bench {
namespace {

using namespace materials;  // NOLINT(google-build-using-namespace)

/// Times `pressure(models(kind), density, energy)` over cells whose material changes at random every `run`
/// cells.
template <class Model, class Pressure>
void measure(Trial& trial, const std::vector<Model>& host_models, Index run, Pressure pressure) {
  const Index count = trial.extent(1 << 20, 1 << 26);
  const auto kind_of = [=](Index i) { return static_cast<std::uint8_t>(random_bits(3, i / run) % 3); };
  const auto density_of = [](Index i) { return 1 + random_float(1, i) / 2; };
  const auto models = kiln::to_device(host_models);
  const auto kinds = upload(trial, tabulate<std::uint8_t>(count, kind_of));
  const auto density = upload(trial, tabulate<float>(count, density_of));
  const auto energy = upload(trial, random_floats(count, 2));
  const auto out = cleared<float>(trial, density.shape());
  const auto body = [pressure](Index i, auto models, auto kinds, auto density, auto energy, auto out) {
    out(i) = pressure(models(kinds(i)), density(i), energy(i));
  };
  const auto expected = [&](Index i) {
    return pressure(host_models[kind_of(i)], density_of(i), random_float(2, i));
  };
  trial.set_bytes(count * 13);
  trial.measure([&] { kiln::parallel_for(count, body, models, kinds, density, energy, out); },
                [&] { expect_elements(kiln::to_host(out), count, expected, 1e-5); });
}

std::vector<Tagged> tagged() { return {{0, 1.4F}, {1, 0.6F}, {2, 1.3F}}; }

std::vector<Slot> polymorphic() {
  std::vector<Slot> slots;
  for (const Tagged material : tagged()) slots.push_back(with_virtual_functions(material));
  return slots;
}

constexpr auto by_member = [](const auto& model, float density, float energy) {
  return model.pressure(density, energy);
};

const Row header_row("call/header", [](Trial& trial) {
  measure(trial, tagged(), 1,
          [](Tagged model, float density, float energy) { return solid(model.constant, density, energy); });
});

const Row other_file_row("call/other-file", [](Trial& trial) {
  measure(trial, tagged(), 1, [](Tagged model, float density, float energy) {
    return solid_in_other_file(model.constant, density, energy);
  });
});

const Row switch_row("call/switch", [](Trial& trial) { measure(trial, tagged(), 1000, by_member); });
const Row virtual_row("call/virtual", [](Trial& trial) { measure(trial, polymorphic(), 1000, by_member); });
const Row mixed_switch_row("call/switch-mixed", [](Trial& trial) { measure(trial, tagged(), 1, by_member); });
const Row mixed_virtual_row("call/virtual-mixed",
                            [](Trial& trial) { measure(trial, polymorphic(), 1, by_member); });

}  // namespace
}  // namespace bench
