// What the random kernels of smooth.py are written in, and how each is launched.
#pragma once

#include <cmath>
#include <complex>
#include <span>
#include <utility>

#include "kiln/gradient.hpp"
#include "kiln/kiln.hpp"

namespace smooth {

using kiln::Index;
#ifdef SMOOTH_IN_FLOAT
using Real = float;
#else
using Real = double;
#endif
using Complex = std::complex<Real>;

/// The arrays have `rows` by `columns` cells, of which kernels write all but a margin.
inline constexpr Index rows = 7, columns = 10, cells = rows * columns, margin = 2;
inline constexpr Index parameter_count = 4, bin_count = 5, group_items = 16;

template <int Rank>
using In = kiln::View<const Real, Rank>;
template <int Rank>
using Out = kiln::View<Real, Rank>;

/// The arguments of every kernel.
struct Arguments {
  /// Read anywhere. They may be one array.
  kiln::Array<Real> a, b;
  /// The same for all iterations.
  kiln::Array<Real> parameters;
  /// Random cells.
  kiln::Array<int> picks;
  /// An iteration updates its own cell of these two. The first starts as an input, and the second as zeros.
  kiln::Array<Real> state, out;
  /// Added to atomically.
  kiln::Array<Real> bins;
  /// A length of loops that is known only at run time.
  int count;
};

struct Case {
  const char* name;
  void (*launch)(const Arguments& arguments);
};

std::span<const Case> cases();

template <class Body>
void launch_line(const Arguments& x, const Body& body) {
  kiln::parallel_for(kiln::Slice{margin, cells - margin}, body, x.a, x.b, x.parameters, x.picks, x.state,
                     x.out, x.bins, x.count);
}

template <class Body>
void launch_plane(const Arguments& x, const Body& body) {
  const auto plane = [](const auto& array) { return array.reshape({rows, columns}); };
  kiln::parallel_for(kiln::Range{kiln::Slice{margin, rows - margin}, kiln::Slice{margin, columns - margin}},
                     body, plane(x.a), plane(x.b), x.parameters, plane(x.picks), plane(x.state), plane(x.out),
                     x.bins, x.count);
}

/// The last group is short.
template <class Body>
void launch_groups(const Arguments& x, const Body& body) {
  kiln::launch(kiln::Range{kiln::Slice{margin, cells - margin}}.group(group_items), body, x.a, x.b,
               x.parameters, x.picks, x.state, x.out, x.bins, x.count);
}

/// Keeps values, and so the errors of differences, from growing in loops.
inline Real squash(Real x) { return 2 * x / (1 + x * x); }

/// From 1 to 3, for functions with a limited domain.
inline Real positive(Real x) { return 2 + squash(x); }

struct Particle {
  Real position;
  int kind;
  Real velocity[2];

  void push(Real force) {
    velocity[kind & 1] += force / 2;
    position = squash(position + velocity[0] * velocity[1]);
    ++kind;
  }
};

inline Particle mirrored(Particle particle) {
  std::swap(particle.position, particle.velocity[1]);
  return particle;
}

}  // namespace smooth
