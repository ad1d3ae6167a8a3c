// Fluid in a square box, stirred by a sliding lid.
// Usage: cavity [cells along a side] [time steps]
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "lattice_boltzmann.hpp"
#include "picture.hpp"

using kiln::Index;

constexpr float lid_speed = 0.1F;
constexpr float viscosity = 0.025F;

// Colour shows the speed. The lines, which the fluid follows, are contours of the flow below each point.
std::string draw(const std::vector<fluid::State>& states, Index cells) {
  std::vector<float> speed(states.size()), flow(states.size());
  for (Index i = 0; i < cells * cells; ++i) {
    if (!std::isfinite(states[i].u)) throw std::runtime_error("the flow has diverged");
    speed[i] = std::hypot(states[i].u, states[i].v) / lid_speed;
    flow[i] = (i < cells ? 0 : flow[i - cells]) + states[i].u / (lid_speed * cells);
  }
  return picture::paint("cavity", 768, [&](float y, float x) {
    const float line = std::pow(std::sin(60 * std::cbrt(picture::sample(flow, cells, y, x))), 20.F);
    return picture::color(std::sqrt(picture::sample(speed, cells, y, x)), 0.3F * line);
  });
}

Index parse_count(const char* text) {
  char* end = nullptr;
  const Index count = std::strtoll(text, &end, 10);
  if (*end != '\0' || count < 1 || count > 1'000'000'000)
    throw std::runtime_error("usage: cavity [cells] [steps]");
  return count;
}

int main(int argc, char** argv) try {
  const kiln::Device device = kiln::current_device();
  const Index cells = argc > 1 ? parse_count(argv[1]) : device.is_gpu() ? 512 : 256;
  const Index steps = argc > 2 ? parse_count(argv[2]) : 160 * cells;
  const auto side = static_cast<double>(cells);
  std::printf("Lid-driven cavity, %.0f x %.0f cells, Reynolds number %.0f, on %s (%s)\n", side, side,
              lid_speed * side / viscosity, device.name().c_str(), device.description().c_str());

  const auto at_rest = [](Index, Index) { return fluid::State{}; };
  fluid::Populations now = fluid::make_fluid(cells, at_rest);
  fluid::Populations next = fluid::make_fluid(cells, at_rest);
  kiln::synchronize();

  const auto start = std::chrono::steady_clock::now();
  for (Index done = 0, percent = 1; percent <= 100; ++percent) {
    for (; done < steps * percent / 100; ++done) {
      fluid::bounce_off_walls(now, lid_speed);
      fluid::step(now, next, viscosity);
      std::swap(now, next);
    }
    kiln::synchronize();
    std::printf("\r%3d%%", static_cast<int>(percent));
    std::fflush(stdout);
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  std::printf(" in %.1f s: %.0f million cell updates a second\n", time.count(),
              side * side * steps / time.count() / 1e6);
  std::printf("Wrote %s\n", draw(fluid::states(now), cells).c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "cavity: %s\n", error.what());
  return 1;
}
