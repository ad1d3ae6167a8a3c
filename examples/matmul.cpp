// Multiplies matrices directly, and through tiles of local memory that each group loads once and reads often.
#include <cstdio>
#include <kiln/kiln.hpp>
#include <random>
#include <vector>

using kiln::Index;
using Matrix = kiln::Array<float, 2>;
using Input = kiln::ReadOnlyView<float, 2>;
using Output = kiln::View<float, 2>;

namespace {

void multiply_naive(const Matrix& c, const Matrix& a, const Matrix& b) {
  const auto dot = [](Index i, Index j, Output c, Input a, Input b) {
    float sum = 0;
    for (Index k = 0; k < a.extent(1); ++k) sum += a(i, k) * b(k, j);
    c(i, j) = sum;
  };
  kiln::parallel_for(c.shape(), dot, c, a, b);
}

void multiply_tiled(const Matrix& c, const Matrix& a, const Matrix& b) {
  constexpr Index side = 16;
  const auto kernel = [](kiln::Item<2> item, Output c, Input a, Input b) {
    kiln::Local<float, side, side> left(item);
    kiln::Local<float, side, side> right(item);
    const auto [i, j] = item.global();
    const auto [y, x] = item.local();
    float sum = 0;
    for (Index first = 0; first < a.extent(1); first += side) {
      left(y, x) = i < a.extent(0) && first + x < a.extent(1) ? a(i, first + x) : 0;
      right(y, x) = first + y < b.extent(0) && j < b.extent(1) ? b(first + y, j) : 0;
      item.barrier();
      for (Index k = 0; k < side; ++k) sum += left(y, k) * right(k, x);
      item.barrier();
    }
    if (i < c.extent(0) && j < c.extent(1)) c(i, j) = sum;
  };
  // Every item loads a slot of each tile, so the groups must be whole: a Grid, not a Range.
  kiln::launch(kiln::Grid::covering(c.shape()).group<side, side>(), kernel, c, a, b);
}

/// Small whole numbers, whose products add up exactly in any order.
std::vector<float> random_entries(Index count, unsigned seed) {
  std::minstd_rand engine(seed);
  std::vector<float> entries(count);
  for (float& entry : entries) entry = static_cast<float>(engine() % 19) - 9;
  return entries;
}

bool check(const char* name, void (*multiply)(const Matrix&, const Matrix&, const Matrix&)) {
  constexpr Index rows = 256;
  constexpr Index inner = 123;
  constexpr Index columns = 45;
  const std::vector<float> a = random_entries(rows * inner, 1);
  const std::vector<float> b = random_entries(inner * columns, 2);
  std::vector<float> expected(rows * columns);
  for (Index cell = 0; cell < rows * columns; ++cell) {
    for (Index k = 0; k < inner; ++k)
      expected[cell] += a[cell / columns * inner + k] * b[k * columns + cell % columns];
  }

  const Matrix c = kiln::zeros<float>({rows, columns});
  multiply(c, kiln::to_device(a, {rows, inner}), kiln::to_device(b, {inner, columns}));
  const bool right = kiln::to_host(c) == expected;
  std::printf("%s product on %s: %s\n", name, c.device().name().c_str(), right ? "right" : "WRONG");
  return right;
}

}  // namespace

int main() {
  const bool naive = check("naive", multiply_naive);
  const bool tiled = check("tiled", multiply_tiled);
  return naive && tiled ? 0 : 1;
}
