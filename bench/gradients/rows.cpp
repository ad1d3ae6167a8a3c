// Simulations, each run plainly and with its gradient. The rows of a pair differ only in the last word.
#include <kiln/gradient.hpp>
#include <utility>

#include "applications/forces.hpp"
#include "harness/data.hpp"
#include "lattice_boltzmann.hpp"

namespace {

using kiln::Array;
using kiln::Index;
using kiln::Slice;

template <int Rank>
Array<float, Rank> random_array(const kiln::Shape<Rank>& shape, float low, float high, int seed) {
  const auto value = [=](Index i) { return low + (high - low) * bench::random_float(seed, i); };
  return kiln::to_device(bench::tabulate<float>(shape.count(), value), shape);
}

double dot(const Array<float>& a, const Array<float>& b) {
  return kiln::parallel_reduce(a.size(), [=](Index i) { return double{a(i)} * b(i); });
}

/// Checks a gradient against a central difference. The direction has the gradient's signs, so that its terms
/// do not cancel, and random sizes.
template <int Rank, class F>
void check(const F& f, const Array<float, Rank>& x, const Array<float, Rank>& gradient, float step) {
  const Array<float> flat = x.reshape({-1}), slope = gradient.reshape({-1});
  const Array<float> direction = random_array<1>(flat.shape(), 0, 1, 9);
  const auto total_at = [&](float distance) {
    const Array<float> moved(flat.shape());
    kiln::parallel_for(flat.size(), [=](Index i) {
      direction(i) = std::copysign(direction(i), slope(i));
      moved(i) = flat(i) + distance * direction(i);
    });
    const Array<float> y = f(moved.reshape(x.shape())).reshape({-1});
    return dot(y, kiln::ones<float>(y.shape()));
  };
  const double difference = (total_at(step) - total_at(-step)) / (2 * step);
  bench::expect_near(dot(slope, direction) / difference, 1, 0.02);
}

/// Adds the two rows of a problem. `prepare(trial)` returns its function and the argument.
struct Pair {
  Pair(const std::string& name, float step, auto prepare) {
    for (const bool is_timing_gradient : {false, true}) {
      bench::Row(name + (is_timing_gradient ? "/gradient" : "/plain"), [=](bench::Trial& trial) {
        const auto problem = prepare(trial);
        const auto& f = problem.first;
        const auto& x = problem.second;
        const auto both = [&] { return kiln::value_and_grad(f, x); };
        const auto verify = [&] { check(f, x, std::get<0>(both().second), step); };
        trial.measure([&] { is_timing_gradient ? static_cast<void>(both()) : static_cast<void>(f(x)); },
                      verify);
      });
    }
  }
};

/// Seven points, in a cube whose faces stay at zero.
auto heat(bench::Trial& trial, int steps) {
  const Index side = trial.pick(64, 384);
  const auto run = [=](const Array<float, 3>& start) {
    const Slice inside{1, side - 1};
    Array<float, 3> now = start, next = kiln::zeros<float>(start.shape());
    for (int step = 0; step < steps; ++step) {
      if (step == 1) next = kiln::zeros<float>(start.shape());
      kiln::parallel_for(kiln::Range{inside, inside, inside}, [=](Index z, Index y, Index x) {
        const float around = now(z - 1, y, x) + now(z + 1, y, x) + now(z, y - 1, x) + now(z, y + 1, x) +
                             now(z, y, x - 1) + now(z, y, x + 1);
        next(z, y, x) = now(z, y, x) + 0.125F * (around - 6 * now(z, y, x));
      });
      std::swap(now, next);
    }
    return now;
  };
  return std::pair(run, random_array<3>({side, side, side}, 0, 1, 1));
}

const Pair heat_step("gradient/heat-1-step", 0.1F, [](bench::Trial& trial) { return heat(trial, 1); });
const Pair heat_steps("gradient/heat-20-steps", 0.1F, [](bench::Trial& trial) { return heat(trial, 20); });

/// The energy of a wave after some steps, as a function of the speed in each cell. peers/gradients.py has it
/// too.
auto wave(bench::Trial& trial, bool marks_steps) {
  const Index side = trial.pick(512, 2048);
  const Array<float, 2> start = kiln::zeros<float>({side, side});
  kiln::parallel_for(kiln::Range{Slice{1, side - 1}, Slice{1, side - 1}}, [=](Index y, Index x) {
    start(y, x) = std::sin(0.05F * static_cast<float>(y)) * std::sin(0.07F * static_cast<float>(x));
  });
  const auto run = [=](const Array<float, 2>& c) {
    const Slice inside{1, side - 1};
    Array<float, 2> before = kiln::copy(start), now = kiln::copy(start), next = kiln::zeros<float>(c.shape());
    for (int step = 0; step < 200; ++step) {
      if (marks_steps) kiln::time_step();
      kiln::parallel_for(kiln::Range{inside, inside}, [=](Index y, Index x) {
        const float curvature = now(y - 1, x) + now(y + 1, x) + now(y, x - 1) + now(y, x + 1) - 4 * now(y, x);
        next(y, x) = 2 * now(y, x) - before(y, x) + c(y, x) * c(y, x) * curvature;
      });
      std::swap(before, now);
      std::swap(now, next);
    }
    kiln::parallel_for(c.shape(), [=](Index y, Index x) { next(y, x) = now(y, x) * now(y, x); });
    return next;
  };
  return std::pair(run, random_array<2>({side, side}, 0.45F, 0.55F, 2));
}

const Pair wave_kept("gradient/wave", 0.002F, [](bench::Trial& trial) { return wave(trial, false); });
const Pair wave_marked("gradient/wave-checkpoints", 0.002F,
                       [](bench::Trial& trial) { return wave(trial, true); });

/// The squares of the populations of a cavity's fluid, after ten steps.
const Pair lattice("gradient/lattice-boltzmann", 0.001F, [](bench::Trial& trial) {
  const Index cells = trial.pick(256, 2048);
  const auto run = [](const fluid::Populations& start) {
    fluid::Populations now = kiln::copy(start), next = kiln::zeros<float>(start.shape());
    for (int step = 0; step < 10; ++step) {
      fluid::bounce_off_walls(now, 0.1F);
      fluid::step(now, next, 0.05F);
      std::swap(now, next);
    }
    kiln::parallel_for(now.shape(),
                       [=](Index q, Index y, Index x) { next(q, y, x) = now(q, y, x) * now(q, y, x); });
    return next;
  };
  return std::pair(run, random_array<3>({9, cells + 2, cells + 2}, 0.1F, 0.12F, 3));
});

/// The square of the pull on each body, as a function of the places and the masses.
const Pair forces("gradient/all-pairs", 0.0005F, [](bench::Trial& trial) {
  const Index count = trial.pick(1 << 12, kiln::current_device().is_gpu() ? 1 << 16 : 1 << 14);
  const auto run = [=](const Array<float, 2>& bodies) {
    const Array<float> squares(count);
    kiln::parallel_for(count, [=](Index i) {
      float x = 0, y = 0, z = 0;
      for (Index j = 0; j < count; ++j) {
        const float dx = bodies(0, j) - bodies(0, i), dy = bodies(1, j) - bodies(1, i),
                    dz = bodies(2, j) - bodies(2, i);
        const float squared = dx * dx + dy * dy + dz * dz + bench::forces::softening;
        const float strength = bodies(3, j) / (squared * std::sqrt(squared));
        x += strength * dx;
        y += strength * dy;
        z += strength * dz;
      }
      squares(i) = x * x + y * y + z * z;
    });
    return squares;
  };
  return std::pair(run, random_array<2>({4, count}, 0, 1, 4));
});

}  // namespace
