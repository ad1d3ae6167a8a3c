// Finds the wave speed inside a square from what sensors along its sides record, by descent through the
// simulation. The same code runs on one device and on MPI ranks.
#pragma once

#include <cmath>
#include <fstream>
#include <kiln/gradient.hpp>
#include <numbers>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "picture.hpp"
#include "program.hpp"

namespace inversion {

using kiln::Index;
using Field = kiln::SplitArray<double, 2>;
/// What each sensor has recorded, by time step, side of the square and place along it.
using Traces = kiln::Array<double, 3>;

/// The walls are the ghost cells of the fixed edges, and the stencil has no diagonal neighbours.
inline const kiln::SplitOptions<2> options{.ghosts = 1, .corners = false};
constexpr int shots = 6;
/// In cells for each time step.
constexpr double usual_speed = 0.5;

/// The current device, unless it cannot add doubles atomically, as some adjoints do.
inline kiln::Device able_device() {
  const bool is_able = kiln::current_device().capabilities().atomics64 == kiln::Support::native;
  return is_able ? kiln::current_device() : kiln::device("cpu");
}

/// A field with `value(y, x)` at coordinates from 0 to 1.
inline Field tabulate(const kiln::Split<2>& split, const auto& value) {
  const Index side = split.shape()[0];
  std::vector<double> values;
  for (Index y = 0; y < side; ++y) {
    for (Index x = 0; x < side; ++x) values.push_back(value((y + 0.5) / side, (x + 0.5) / side));
  }
  const Field field(split);
  field.scatter(values);
  return field;
}

inline double bump(double y, double x, double radius) {
  return std::exp(-(y * y + x * x) / (radius * radius));
}

/// A fast body and two slow ones.
inline double hidden_speed(double y, double x) {
  return usual_speed * (1 + 0.12 * bump(y - 0.60, x - 0.38, 0.11) - 0.10 * bump(y - 0.36, x - 0.60, 0.09) -
                        0.08 * bump(y - 0.66, x - 0.66, 0.06));
}

/// The pulse that starts one experiment. The shots lie on a circle.
inline Field pulse(const kiln::Split<2>& split, int shot) {
  const double angle = 2 * std::numbers::pi * shot / shots;
  return tabulate(split, [&](double y, double x) {
    return bump(y - 0.5 - 0.4 * std::sin(angle), x - 0.5 - 0.4 * std::cos(angle), 0.035);
  });
}

/// Runs the wave equation from a pulse at rest, and calls `listen(step, wave)` after each step.
inline void propagate(const Field& speed, const Field& pulse, Index steps, const auto& listen) {
  const kiln::Split<2>& split = speed.split();
  Field before(split), now(split), next(split);
  for (int part = 0; part < split.local_count(); ++part) {
    kiln::transfer(before.local_with_ghosts(part), pulse.local_with_ghosts(part));
    kiln::transfer(now.local_with_ghosts(part), pulse.local_with_ghosts(part));
  }
  const auto advance = [](Index y, Index x, auto c, auto before, auto u, auto next) {
    const double curvature = u(y - 1, x) + u(y + 1, x) + u(y, x - 1) + u(y, x + 1) - 4 * u(y, x);
    next(y, x) = 2 * u(y, x) - before(y, x) + c(y, x) * c(y, x) * curvature;
  };
  for (Index step = 0; step < steps; ++step) {
    kiln::time_step();
    kiln::parallel_for(split, split.shape(), advance, speed, before, kiln::exchanged(now), next);
    std::swap(before, now);
    std::swap(now, next);
    listen(step, now);
  }
}

/// Calls `body(y, x, reading, arguments...)` for each sensor, with its place in `readings`. The sensors fill
/// the second row or column from each wall.
void for_each_sensor(const kiln::Split<2>& split, const kiln::Array<double, 2>& readings, auto body,
                     const auto&... arguments) {
  const Index side = split.shape()[0];
  const kiln::Slice ends{1, side - 1, side - 3}, all{0, side};
  for (const bool in_rows : {true, false}) {
    const auto visit = [=](Index y, Index x, auto readings, auto... fields) {
      body(y, x, in_rows ? readings(y == 1 ? 0 : 1, x) : readings(x == 1 ? 2 : 3, y), fields...);
    };
    kiln::parallel_for(split, in_rows ? kiln::Range{ends, all} : kiln::Range{all, ends}, visit, readings,
                       arguments...);
  }
}

struct Experiment {
  Field pulse;
  Traces traces;
};

/// What the sensors record in the hidden medium. Each process fills in those of its own part.
inline Experiment measure(const Field& speed, int shot) {
  const Index side = speed.shape()[0];
  const Experiment experiment{pulse(speed.split(), shot), kiln::zeros<double>({2 * side, 4, side})};
  propagate(speed, experiment.pulse, 2 * side, [&](Index step, const Field& wave) {
    const auto record = [](Index y, Index x, double& reading, auto u) { reading = u(y, x); };
    for_each_sensor(speed.split(), experiment.traces.slice(step), record, wave);
  });
  return experiment;
}

/// At each sensor, how far a simulation with `speed` is from the measurements. Its sum is to be made small.
inline Field misfit(const Field& speed, const std::vector<Experiment>& experiments) {
  const Field squares(speed.split());
  for (const Experiment& experiment : experiments) {
    propagate(speed, experiment.pulse, experiment.traces.extent(0), [&](Index step, const Field& wave) {
      const auto compare = [](Index y, Index x, double reading, auto u, auto squares) {
        squares(y, x) += (u(y, x) - reading) * (u(y, x) - reading);
      };
      for_each_sensor(speed.split(), experiment.traces.slice(step), compare, wave, squares);
    });
  }
  return squares;
}

/// Adam, by Kingma and Ba, on the host: beside the simulation, its work is nothing.
class Descent {
 public:
  explicit Descent(std::size_t count) : mean_(count), square_(count) {}

  void step(std::vector<double>& values, const std::vector<double>& gradient) {
    constexpr double rate = 0.003, memory = 0.8, long_memory = 0.95;
    ++steps_;
    double typical = 0;
    for (std::size_t k = 0; k < values.size(); ++k) {
      mean_[k] = std::lerp(gradient[k], mean_[k], memory);
      square_[k] = std::lerp(gradient[k] * gradient[k], square_[k], long_memory);
      typical += std::sqrt(square_[k]) / static_cast<double>(values.size());
    }
    const double scale = rate * std::sqrt(1 - std::pow(long_memory, steps_)) / (1 - std::pow(memory, steps_));
    for (std::size_t k = 0; k < values.size(); ++k)
      values[k] -= scale * mean_[k] / (std::sqrt(square_[k]) + typical);
  }

 private:
  std::vector<double> mean_, square_;
  int steps_ = 0;
};

inline double distance(const std::vector<double>& a, const std::vector<double>& b) {
  return std::sqrt(std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                                         [](double x, double y) { return (x - y) * (x - y); }));
}

/// The hidden speed on the left, and the recovered one on the right.
inline std::string draw(const std::vector<double>& hidden, const std::vector<double>& found, Index side) {
  constexpr int height = 384;
  const std::vector<float> fields[] = {{hidden.begin(), hidden.end()}, {found.begin(), found.end()}};
  std::vector<picture::Color> pixels;
  for (int row = height - 1; row >= 0; --row) {
    for (int column = 0; column < 2 * height; ++column) {
      const float speed = picture::sample(fields[column / height], side, (row + 0.5F) / height,
                                          (column % height + 0.5F) / height);
      pixels.push_back(picture::color(0.5F + 4 * (speed / static_cast<float>(usual_speed) - 1)));
    }
  }
  return picture::save("inversion", 2 * height, pixels);
}

/// Returns the exit status. Only the process that `speaks` prints. The first gradient goes to
/// `gradient_file`, unless that is empty, as raw doubles.
inline int recover(const kiln::Split<2>& split, Index iterations, const std::string& gradient_file,
                   bool speaks) {
  const Index side = split.shape()[0];
  if (side < 8) throw std::runtime_error("the square needs at least 8 cells along a side");
  const Field truth = tabulate(split, hidden_speed);
  std::vector<Experiment> experiments;
  for (int shot = 0; shot < shots; ++shot) experiments.push_back(measure(truth, shot));

  const Field speed = tabulate(split, [](double, double) { return usual_speed; });
  const std::vector<double> hidden = truth.gather();
  std::vector<double> guess = speed.gather();
  const double first_distance = distance(guess, hidden);
  Descent descent(guess.size());
  double first_misfit = 0, last_misfit = 0;
  const program::Stopwatch watch;
  for (Index iteration = 1; iteration <= iterations; ++iteration) {
    const auto [squares, gradients] =
        kiln::value_and_grad([&](const Field& c) { return misfit(c, experiments); }, speed);
    const std::vector<double> parts = squares.gather(), gradient = std::get<0>(gradients).gather();
    last_misfit = std::reduce(parts.begin(), parts.end());
    if (iteration == 1 && speaks) {
      first_misfit = last_misfit;
      std::printf("first gradient %.9e\n", distance(gradient, std::vector<double>(gradient.size())));
      const auto bytes = static_cast<std::streamsize>(gradient.size() * sizeof(double));
      if (!gradient_file.empty() && !std::ofstream(gradient_file, std::ios::binary)
                                         .write(reinterpret_cast<const char*>(gradient.data()), bytes)
                                         .flush())
        throw std::runtime_error("cannot write " + gradient_file);
    }
    if (speaks && program::is_milestone(iteration, iterations)) {
      std::printf("iteration %3d: misfit %.3e, error in the speed %3.0f%%\n", static_cast<int>(iteration),
                  last_misfit, 100 * distance(guess, hidden) / first_distance);
      std::fflush(stdout);
    }
    descent.step(guess, gradient);
    speed.scatter(guess);
  }
  if (!speaks) return 0;
  std::printf("%.2f s. Wrote %s: ", watch.seconds(), draw(hidden, guess, side).c_str());
  // A short run can only show that it is on its way.
  const bool has_converged =
      last_misfit < 0.1 * first_misfit && distance(guess, hidden) < 0.5 * first_distance;
  return program::verdict(iterations < 40 ? distance(guess, hidden) < first_distance : has_converged);
}

}  // namespace inversion
