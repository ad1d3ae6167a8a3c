// The cross sections that a particle meets in a material, as in Monte Carlo transport: searches in tables
// that no cache holds, in loops whose lengths differ between neighbours.
#pragma once

#include <algorithm>
#include <cstdint>

#include "applications/model.hpp"

namespace bench::lookups {

constexpr int reactions = 5;
constexpr int materials = 12;
/// A search starts from the table's first point in one of so many equal bands of energy.
constexpr int bands = 512;

struct Point {
  double energy;
  double section[reactions];
};

struct Ingredient {
  int nuclide;
  double density;
};

struct Particle {
  double energy;
  int material;
};

struct Tables {
  /// For each nuclide, `length` points in rising order from the energy 0 to the energy 1.
  const Point* points;
  /// For each band and nuclide, the last point at or below the band's start.
  const int* band_starts;
  const Ingredient* ingredients;
  const int* first_ingredient;
  double* results;
  int nuclides;
  int length;
};

BENCH_KERNEL Particle particle_at(int i) {
  std::uint64_t bits = (static_cast<std::uint64_t>(i) + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  bits ^= bits >> 32;
  return {static_cast<double>(bits >> 11) * 0x1p-53, static_cast<int>(bits % materials)};
}

/// Gives the reactions different weights, so that one number shows an error in any of them.
BENCH_KERNEL double weighted(const double (&sections)[reactions]) {
  double sum = 0;
  for (int r = 0; r < reactions; ++r) sum += (r + 1) * sections[r];
  return sum;
}

BENCH_KERNEL void look_up(int i, const Tables& tables) {
  const Particle particle = particle_at(i);
  const int band = static_cast<int>(particle.energy * bands);
  double total[reactions] = {};
  const int end = tables.first_ingredient[particle.material + 1];
  for (int k = tables.first_ingredient[particle.material]; k < end; ++k) {
    const Ingredient ingredient = tables.ingredients[k];
    const Point* points = tables.points + static_cast<Index>(ingredient.nuclide) * tables.length;
    int low = tables.band_starts[band * tables.nuclides + ingredient.nuclide];
    int high = tables.band_starts[(band + 1) * tables.nuclides + ingredient.nuclide] + 1;
    while (high - low > 1) {
      const int middle = (low + high) / 2;
      if (points[middle].energy > particle.energy) {
        high = middle;
      } else {
        low = middle;
      }
    }
    const Point &below = points[low], &above = points[low + 1];
    const double part = (particle.energy - below.energy) / (above.energy - below.energy);
    for (int r = 0; r < reactions; ++r) {
      total[r] += ingredient.density * (below.section[r] + part * (above.section[r] - below.section[r]));
    }
  }
  tables.results[i] = weighted(total);
}

/// The tables, on the host.
struct Library {
  Library(int nuclides, int length) : nuclides(nuclides), length(length) {
    points = tabulate<Point>(Index{nuclides} * length, [&](Index i) {
      const Index place = i % length;
      const double shift = place == 0 || place == length - 1 ? 0 : 0.9 * random_float(0, i);
      const double even = (static_cast<double>(place) + shift) / (length - 1);
      Point point{even * even, {}};
      for (int r = 0; r < reactions; ++r) point.section[r] = random_float(1 + r, i);
      return point;
    });
    band_starts = tabulate<int>(Index{bands + 1} * nuclides, [&](Index i) {
      const Index band = i / nuclides;
      return last_at_or_below(static_cast<int>(i % nuclides), static_cast<double>(band) / bands);
    });
    for (int material = 0; material < materials; ++material) {
      first_ingredient.push_back(static_cast<int>(ingredients.size()));
      // The fuel has every nuclide.
      for (int k = 0; k < (material == 0 ? nuclides : 2 * material); ++k) {
        const auto number = static_cast<Index>(ingredients.size());
        ingredients.push_back({static_cast<int>(material == 0 ? k : random_bits(8, number) % nuclides),
                               random_float(9, number)});
      }
    }
    first_ingredient.push_back(static_cast<int>(ingredients.size()));
  }

  const Point* table(int nuclide) const { return points.data() + Index{nuclide} * length; }

  int last_at_or_below(int nuclide, double energy) const {
    const Point* above = std::partition_point(table(nuclide), table(nuclide) + length - 1,
                                              [&](const Point& point) { return point.energy <= energy; });
    return static_cast<int>(above - table(nuclide)) - 1;
  }

  /// Without the bands.
  double expected(int i) const {
    const auto [energy, material] = particle_at(i);
    double sum = 0;
    for (int k = first_ingredient[material]; k < first_ingredient[material + 1]; ++k) {
      const auto [nuclide, density] = ingredients[k];
      const Point* p = table(nuclide) + last_at_or_below(nuclide, energy);
      sum += density *
             (weighted(p[0].section) * (p[1].energy - energy) +
              weighted(p[1].section) * (energy - p[0].energy)) /
             (p[1].energy - p[0].energy);
    }
    return sum;
  }

  int nuclides;
  int length;
  std::vector<Point> points;
  std::vector<int> band_starts;
  std::vector<Ingredient> ingredients;
  std::vector<int> first_ingredient;
};

template <class Model>
void measure(Trial& trial) {
  const Library library(trial.pick(32, 256), trial.pick(1 << 10, 1 << 14));
  const int count = trial.pick(1 << 15, 1 << 21);
  Buffer<Model, Point> points(library.points);
  Buffer<Model, int> band_starts(library.band_starts), first_ingredient(library.first_ingredient);
  Buffer<Model, Ingredient> ingredients(library.ingredients);
  Buffer<Model, double> results{std::vector<double>(count)};
  const Tables tables{points.data(),  band_starts.data(), ingredients.data(), first_ingredient.data(),
                      results.data(), library.nuclides,   library.length};
  const auto expected = [&](Index i) { return library.expected(static_cast<int>(i)); };
  trial.measure([&] { Model::template for_each<look_up>(count, tables); },
                [&] { expect_elements(results.values(), count, expected, 1e-10); });
}

}  // namespace bench::lookups
