// What a user of NumPy might write. mistakes.py compiles each function by itself, after these declarations.
#include <complex>
#include <vector>

#include "kiln/kiln.hpp"

using namespace kiln;

extern const Queue queue;
extern const Array<float> floats;
extern const Array<int> integers;
extern const Array<std::complex<float>> complexes;
extern const Array<float, 2> matrix;
float negated(float x);
float added(float x, float y);

// Says: Write an axis as Axis{1}
void mistake() { sum(matrix, 1); }
// Says: Write an axis as Axis{1}
void mistake() { mean(matrix * matrix, 0); }
// Says: Write an axis as Axis{1}
void mistake() { sum(queue, matrix, 1); }
// Says: Write an axis as Axis{1}
void mistake() { var(matrix, 1); }
// Says: Write an axis as Axis{1}
void mistake() { cumsum(matrix, 1); }
// Says: Write an axis as Axis{1}
void mistake() { sort(matrix, 0); }
// Says: Write an axis as Axis{1}
void mistake() { argmax(matrix, 1); }
// Says: Write an axis as Axis{1}
void mistake() { concatenate({matrix, matrix}, 1); }
// Says: Write an axis as Axis{1}
void mistake() { gather(matrix, integers, 0); }
// Says: Write an axis as Axis{1}
void mistake() { reverse(matrix, 0); }

// Says: maximum(a, b)
void mistake() { max(floats, 0.0F); }
// Says: maximum(a, b)
void mistake() { max(0.0F, floats); }
// Says: maximum(a, b)
void mistake() { min(floats, floats); }

// Says: write into(array)
void mistake() { sum(matrix, Axis{0}, floats); }

// Says: several as Axes{0, 1}
void mistake() { sum(matrix, Axis{0}, Axis{1}); }

// Says: takes one Axis
void mistake() { cumsum(matrix, Axes{0, 1}); }

// Says: takes no into
void mistake() { findmin(matrix, Axis{0}, into(floats)); }

// Says: does not take that option
void mistake() { sort(matrix, keepdims); }

// Says: each option once
void mistake() { sort(floats, ascending, descending); }

// Says: needs the rank of the result
void mistake() { sum(matrix, Axis{0}, into(matrix)); }

// Says: into an Array<kiln::Index>
void mistake() { argmin(matrix, Axis{0}, into(floats)); }

// Says: such as a == 3
void mistake() { count(integers, 3); }

// Says: norm_1 or norm_inf
void mistake() { norm(floats, 1); }

// Says: start value comes before
void mistake() { reduce(floats, plus, 0); }

// Says: exclusive_scan(a, init, op)
void mistake() { exclusive_scan(floats, plus, 0); }

// Says: sort_by_key(abs(z), z)
void mistake() { sort(complexes); }
// Says: sort_by_key(abs(z), z)
void mistake() { unique(complexes); }

// Says: sort_by_key(map(key, a), a)
void mistake() {
  sort(floats, [](float x) { return -x; });
}

// Says: search abs(z)
void mistake() { max(complexes); }

// Says: Compare abs(z)
void mistake() { complexes < 1; }

// Says: apply it to real(z)
void mistake() { floor(complexes); }

// Says: write fmod(a, b)
void mistake() { floats % 2; }

// Says: Write pow(a, b)
void mistake() { floats ^ 2; }

// Says: (a > 0) & (a < 1)
void mistake() { floats > 0 & floats; }

// Says: a.assign(a * 0.5)
void mistake() { integers *= 0.5; }

// Says: cannot hold this coefficient
void mistake() { axpy(0.5, integers, integers); }

// Says: cannot hold the fractions
void mistake() { scatter_add(integers, integers, floats); }

// Says: For two vectors, write dot
void mistake() { matmul(floats, floats); }

// Says: write matmul
void mistake() { dot(matrix, floats); }

// Says: a.diagonal()
void mistake() { diag(matrix); }

// Says: use filter or where
void mistake() { gather(floats, floats > 0); }

// Says: write find_all
void mistake() { where(floats > 0); }

// Says: at most the axes of its source
void mistake() { filter(floats, matrix > 0); }

// Says: Write an axis as Axis{1}
void mistake() { median(matrix, 1); }
// Says: Write an axis as Axis{1}
void mistake() { roll(matrix, 2, 1); }
// Says: Write an axis as Axis{1}
void mistake() { squeeze(matrix, 1); }
// Says: squeeze(a, Axis{0})
void mistake() { squeeze(matrix); }
// Says: give it keepdims
void mistake() { take_along_axis(matrix, integers); }
// Says: start value comes before
void mistake() { segmented_reduce(floats, integers, maximum); }
// Says: take abs(z)
void mistake() { median(complexes); }
// Says: a PadMode or one value
void mistake() { pad(floats, 1, "edge"); }

// Says: histogram(a, bins, low, high)
void mistake() { histogram(floats, 10); }

// Says: zeros<float>({2, 3})
void mistake() { zeros<float>(2, 3); }
// Says: zeros<float>({2, 3})
void mistake() { randn<float>(2, 3); }

// Says: as in zeros<float>(shape)
void mistake() { zeros({2, 3}); }
// Says: as in zeros<float>(shape)
void mistake() { ones(5); }
// Says: as in zeros<float>(shape)
void mistake() { eye(3, 3); }

// Says: as in rand<float>(shape)
void mistake() { rand({2, 3}); }

// Says: concatenate({a, b})
void mistake() { concatenate(floats, floats); }

// Says: one type of elements
void mistake() { concatenate({floats, integers}); }
// Says: one rank
void mistake() { stack({floats, matrix}, Axis{1}); }

// Says: a.reshape({2, 3})
void mistake() { floats.reshape(2, 3); }

// Says: a(i, j)
void mistake() { floats.unsqueezed(0)[0]; }
// Says: filter(a, mask)
void mistake() { floats[floats > 0]; }

// Says: any(a) or all(a)
void mistake() {
  if (floats == floats) return;
}

// Says: a.fill(value)
void mistake() {
  Array<float> a = floats;
  a = 0;
}

// Says: kiln::to_device
void mistake() { floats + std::vector<float>(3); }

// Says: as a kiln::Array, not auto
void mistake() {
  auto y = floats + 1;
  y += 1;
}
// Says: as a kiln::Array, not auto
void mistake() {
  auto y = floats + 1;
  y = y * 2;
}

// Says: kiln::copy(e)
void mistake() { (floats + 1).assign(floats); }

// Says: Declare the steps as kiln::Array
void mistake() {
  const auto f = [](const auto& y) { return y * (1 - y); };
  const auto k1 = f(floats);
  const auto k2 = f(floats + 0.05 * k1);
  const auto k3 = f(floats + 0.05 * k2);
  const auto k4 = f(floats + 0.1 * k3);
  floats += (k1 + 2 * k2 + 2 * k3 + k4) / 60;
}

// Says: undeclared identifier
void mistake() {
  sum(map([](auto x) { return squre(x); }, floats));
}
// Says: one element of each operand
void mistake() {
  sum(map([](float x) { return x; }, floats, floats));
}
// Says: kiln::function<f>
void mistake() { map(negated, floats); }
// Says: kiln::function<f>
void mistake() { reduce(floats, 0, added); }
// Says: kiln::function<f>
void mistake() { inclusive_scan(floats, added); }
// Says: do not chain
void mistake() { 0 < floats < 1; }
// Says: one index for each axis
void mistake() { matrix.get(0); }
// Says: one selector for each axis
void mistake() { matrix.slice(0, 0, 0); }
// Says: kiln::to_device
void mistake() { where(floats > 0, 1, std::vector<float>(3)); }
// Says: one element type
void mistake() { transfer(floats, std::vector<double>(3)); }
