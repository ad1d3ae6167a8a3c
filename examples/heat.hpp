// Heat spreading in a cube whose walls stay at zero. The same code runs on several devices and on MPI ranks.
#pragma once

#include <bit>
#include <cmath>
#include <kiln/io/hdf5.hpp>
#include <kiln/kiln.hpp>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "picture.hpp"
#include "program.hpp"

namespace heat {

using kiln::Index;
using Field = kiln::SplitArray<double, 3>;

constexpr double rate = 0.125;
/// The walls are the ghost cells of the fixed edges, and the stencil has no diagonal neighbours.
inline const kiln::SplitOptions<3> options{.ghosts = 1, .corners = false};

inline void step(const Field& now, const Field& next) {
  const auto diffuse = [](Index z, Index y, Index x, auto u, auto next) {
    const double around =
        u(z - 1, y, x) + u(z + 1, y, x) + u(z, y - 1, x) + u(z, y + 1, x) + u(z, y, x - 1) + u(z, y, x + 1);
    next(z, y, x) = u(z, y, x) + rate * (around - 6 * u(z, y, x));
  };
  kiln::parallel_for(now.split(), now.shape(), kiln::strict_math(diffuse), kiln::exchanged(now), next);
}

/// The exact values in one part after some steps: a step only scales each of two sine waves.
inline std::vector<double> exact(const kiln::SplitPart<3>& part, Index side, Index steps) {
  std::vector<double> values(part.shape.count());
  for (const int waves : {1, 5}) {
    const double angle = waves * std::numbers::pi / static_cast<double>(side + 1);
    const double height = std::pow(1 - 6 * rate * (1 - std::cos(angle)), steps) / std::sqrt(waves);
    std::vector<double> sine(side);
    for (Index i = 0; i < side; ++i) sine[i] = std::sin(angle * static_cast<double>(i + 1));
    const auto [z0, y0, x0] = part.origin;
    for (Index z = 0, i = 0; z < part.shape[0]; ++z) {
      for (Index y = 0; y < part.shape[1]; ++y) {
        for (Index x = 0; x < part.shape[2]; ++x)
          values[i++] += height * sine[z0 + z] * sine[y0 + y] * sine[x0 + x];
      }
    }
  }
  return values;
}

inline void set_exact(const Field& field, Index steps) {
  for (int part = 0; part < field.split().local_count(); ++part) {
    kiln::transfer(field.local(part), exact(field.split().local_part(part), field.shape()[0], steps));
  }
}

struct Summary {
  double error;
  /// Of the bits of every cell, whatever the split.
  std::uint64_t checksum;
};

inline Summary compare(const Field& found, const Field& wanted) {
  const auto inspect = [side = found.shape()[0]](Index z, Index y, Index x, auto u, auto wanted) {
    const std::uint64_t weight = 2 * ((z * side + y) * side + x) + 1;
    return Summary{std::abs(u(z, y, x) - wanted(z, y, x)), std::bit_cast<std::uint64_t>(u(z, y, x)) * weight};
  };
  const auto merge = [](Summary a, Summary b) {
    return Summary{kiln::maximum(a.error, b.error), a.checksum + b.checksum};
  };
  return kiln::parallel_reduce(found.split(), found.shape(), Summary{}, merge, inspect, found, wanted);
}

inline std::string draw(const std::vector<double>& cube, Index side) {
  const auto middle = cube.begin() + side / 2 * side * side;
  const std::vector<float> plane(middle, middle + side * side);
  const float hottest = *std::ranges::max_element(plane);
  return picture::paint("heat", 512, [&](float y, float x) {
    return picture::color(picture::sample(plane, side, y, x) / hottest);
  });
}

/// The checkpoint to start from, and the one to write after each tenth of the steps. Either may be empty.
struct Files {
  std::string restart, checkpoint;
};

inline Files take_files(int& argc, char** argv) {
  return {program::take_option(argc, argv, "--restart="), program::take_option(argc, argv, "--checkpoint=")};
}

#ifdef WITHOUT_HDF5
inline void save(const std::string& /*path*/, const Field& /*field*/, Index /*done*/) {
  throw std::runtime_error("checkpoints need a Kiln that was built with libhdf5");
}
inline Index restore(const std::string& /*path*/, const Field& /*field*/) {
  throw std::runtime_error("restarts need a Kiln that was built with libhdf5");
}
#else
inline void save(const std::string& path, const Field& field, Index done) {
  kiln::save_checkpoint(path, {{"temperature", field}, {"step", done}});
}

/// Returns how many steps had been done. The job that saved it may have had other ranks or devices.
inline Index restore(const std::string& path, const Field& field) {
  Index done = 0;
  kiln::load_checkpoint(path, {{"temperature", field}, {"step", done}});
  return done;
}
#endif

/// Returns the exit status. Only the process that `speaks` prints.
inline int simulate(const kiln::Split<3>& split, Index steps, const Files& files, bool speaks) {
  const Index side = split.shape()[0];
  Field now(split), next(split);
  Index done = 0;
  if (files.restart.empty()) {
    set_exact(now, 0);
  } else {
    done = restore(files.restart, now);
    if (speaks) std::printf("Going on from step %lld\n", static_cast<long long>(done));
  }
  const program::Stopwatch watch;
  while (done < steps) {
    step(now, next);
    std::swap(now, next);
    if (!program::is_milestone(++done, steps)) continue;
    kiln::synchronize();
    if (!files.checkpoint.empty()) save(files.checkpoint, now, done);
    if (speaks) program::show_progress(done, steps);
  }
  const double seconds = watch.seconds();

  set_exact(next, done);
  const Summary summary = compare(now, next);
  const std::vector<double> cube = now.gather();
  if (!speaks) return 0;
  const auto [along_z, along_y, along_x] = split.parts();
  std::printf(" in %.3f s on %d x %d x %d parts. Wrote %s\n", seconds, static_cast<int>(along_z),
              static_cast<int>(along_y), static_cast<int>(along_x), draw(cube, side).c_str());
  std::printf("checksum %016llx\nlargest error %.1e: ", static_cast<unsigned long long>(summary.checksum),
              summary.error);
  return program::verdict(summary.error < 1e-14 * static_cast<double>(done));
}

}  // namespace heat
