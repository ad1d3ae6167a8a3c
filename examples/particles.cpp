// Two clouds of soft discs collide in a square that wraps around. A cell list finds each disc's neighbours.
// Usage: particles [discs] [time steps]
#include <cmath>
#include <cstdio>
#include <kiln/kiln.hpp>
#include <vector>

#include "picture.hpp"
#include "program.hpp"

using kiln::Index;

struct Disc {
  float x, y, u, v;
};

struct Force {
  float x = 0, y = 0;
};

constexpr float time_step = 0.02F;

/// Discs are 1 across, and so are the cells.
struct Box {
  int side;

  int cell_of(const Disc& disc) const {
    return wrap(static_cast<int>(disc.y)) * side + wrap(static_cast<int>(disc.x));
  }
  int wrap(int index) const { return (index + side) % side; }
  float wrap(float at) const {
    return at - static_cast<float>(side) * std::floor(at / static_cast<float>(side));
  }
  float shortest(float gap) const {
    return gap - static_cast<float>(side) * std::round(gap / static_cast<float>(side));
  }

  void add_push(Force& force, const Disc& on, const Disc& from) const {
    const float dx = shortest(on.x - from.x), dy = shortest(on.y - from.y);
    const float overlap = std::fmax(1 - dx * dx - dy * dy, 0.F);
    force = {force.x + 20 * overlap * dx, force.y + 20 * overlap * dy};
  }
};

/// Sorts the discs by cell, and finds the force on each from the nine cells around it.
kiln::Array<Force> find_forces(Box box, kiln::Array<Disc>& discs) {
  const auto cells = kiln::empty<int>(discs.size());
  const auto counts = kiln::zeros<int>(box.side * box.side + 1);
  kiln::parallel_for(
      discs.size(),
      [box](Index i, auto discs, auto cells, auto counts) {
        cells(i) = box.cell_of(discs(i));
        kiln::atomic_add(counts(cells(i)), 1);
      },
      discs, cells, counts);
  discs = kiln::sort_by_key(cells, discs).second;

  const auto forces = kiln::empty<Force>(discs.size());
  kiln::parallel_for(
      discs.size(),
      [box](Index i, auto discs, auto starts, auto forces) {
        const Disc disc = discs(i);
        const int row = box.cell_of(disc) / box.side, column = box.cell_of(disc) % box.side;
        Force force;
        for (int k = 0; k < 9; ++k) {
          const int cell = box.wrap(row + k / 3 - 1) * box.side + box.wrap(column + k % 3 - 1);
          for (int other = starts(cell); other < starts(cell + 1); ++other)
            box.add_push(force, disc, discs(other));
        }
        forces(i) = force;
      },
      discs, kiln::exclusive_scan(counts, 0, kiln::plus), forces);
  return forces;
}

/// The largest difference, in a sample of discs, from the force that all others exert.
float force_error(Box box, const std::vector<Disc>& discs, const std::vector<Force>& forces) {
  float error = 0;
  for (std::size_t i = 0; i < discs.size(); i += discs.size() / 500 + 1) {
    Force force;
    for (const Disc& other : discs) box.add_push(force, discs[i], other);
    error = kiln::maximum(error, std::hypot(force.x - forces[i].x, force.y - forces[i].y));
  }
  return error;
}

std::string draw(Box box, const std::vector<Disc>& discs) {
  constexpr int pixels = 512;
  std::vector image(pixels * pixels, picture::color(0));
  const auto pixel = [&](float at) {
    return static_cast<int>(at * pixels / static_cast<float>(box.side)) % pixels;
  };
  for (const Disc& disc : discs)
    image[pixel(disc.y) * pixels + pixel(disc.x)] = picture::color(0.3F + std::hypot(disc.u, disc.v) / 10);
  return picture::save("particles", pixels, image);
}

int main(int argc, char** argv) try {
  const Index count = program::count_argument(argc, argv, 1, 50'000);
  const Index steps = program::count_argument(argc, argv, 2, 600);
  if (count > 100'000'000) throw std::runtime_error("at most 100000000 discs fit 32-bit cell numbers");
  const Box box{3 + static_cast<int>(2 * std::sqrt(count))};
  auto discs = kiln::empty<Disc>(count);
  kiln::parallel_for(
      count,
      [side = static_cast<float>(box.side)](Index i, auto discs) {
        kiln::Random random(1, i, 0);
        const float sign = i % 2 == 0 ? 1 : -1;
        const float radius = 0.19F * std::sqrt(random.uniform()), angle = 6.2832F * random.uniform();
        discs(i) = {side * (0.5F - 0.2F * sign + radius * std::cos(angle)),
                    side * (0.5F + 0.05F * sign + radius * std::sin(angle)), 5 * sign, 0};
      },
      discs);

  std::printf("%d discs on %s\n", static_cast<int>(count), discs.device().name().c_str());
  kiln::Array<Force> forces = find_forces(box, discs);
  for (Index done = 1; done <= steps; ++done) {
    kiln::parallel_for(
        count,
        [box](Index i, auto forces, auto discs) {
          const Disc disc = discs(i);
          const float u = disc.u + time_step * forces(i).x, v = disc.v + time_step * forces(i).y;
          discs(i) = {box.wrap(disc.x + time_step * u), box.wrap(disc.y + time_step * v), u, v};
        },
        forces, discs);
    forces = find_forces(box, discs);
    if (program::is_milestone(done, steps)) program::show_progress(done, steps);
  }

  // The forces of a pair cancel, so the momentum is still that of an unpaired disc.
  const std::vector<Disc> result = kiln::to_host(discs);
  double drift = -5.0 * static_cast<double>(count % 2);
  for (const Disc& disc : result) drift += disc.u;
  drift /= static_cast<double>(count);
  const float error = force_error(box, result, kiln::to_host(forces));
  std::printf(" Wrote %s\nforce error %.1e, drift %.1e: ", draw(box, result).c_str(), error, drift);
  return program::verdict(error < 1e-3F && std::abs(drift) < 1e-3);
} catch (const std::exception& error) {
  std::fprintf(stderr, "particles: %s\n", error.what());
  return 1;
}
