// Transposes a matrix directly, and through tiles of local memory so that reads and writes both run along
// rows.
#include <cstdio>
#include <kiln/kiln.hpp>
#include <numeric>
#include <vector>

using kiln::Index;
using Matrix = kiln::Array<int, 2>;
using Input = kiln::ReadOnlyView<int, 2>;
using Output = kiln::View<int, 2>;

namespace {

void transpose_naive(const Matrix& out, const Matrix& in) {
  kiln::parallel_for(
      in.shape(), [](Index i, Index j, Output out, Input in) { out(j, i) = in(i, j); }, out, in);
}

void transpose_tiled(const Matrix& out, const Matrix& in) {
  constexpr Index side = 32;
  constexpr Index rows = 8;  // of items, so each moves four elements
  const auto kernel = [](kiln::Item<2> item, Output out, Input in) {
    // The spare column spreads a column of the tile over all banks of local memory.
    kiln::Local<int, side, side + 1> tile(item);
    const Index top = item.group(0) * side;
    const Index left = item.group(1) * side;
    const Index x = item.local(1);
    kiln::unroll<side / rows>([&](Index k) {
      const Index y = item.local(0) + k * rows;
      if (top + y < in.extent(0) && left + x < in.extent(1)) tile(y, x) = in(top + y, left + x);
    });
    item.barrier();
    kiln::unroll<side / rows>([&](Index k) {
      const Index y = item.local(0) + k * rows;
      if (left + y < out.extent(0) && top + x < out.extent(1)) out(left + y, top + x) = tile(x, y);
    });
  };
  const kiln::Grid tiles{(in.extent(0) + side - 1) / side, (in.extent(1) + side - 1) / side};
  kiln::launch(tiles.group<rows, side>(), kernel, out, in);
}

bool check(const char* name, void (*transpose)(const Matrix&, const Matrix&)) {
  constexpr int rows = 1000;
  constexpr int columns = 523;
  std::vector<int> values(std::size_t{rows} * columns);
  std::iota(values.begin(), values.end(), 1);
  const Matrix out = kiln::zeros<int>({columns, rows});
  transpose(out, kiln::to_device(values, {rows, columns}));

  const std::vector<int> found = kiln::to_host(out);
  int wrong = 0;
  for (int k = 0; k < rows * columns; ++k) wrong += found[k] != values[k % rows * columns + k / rows] ? 1 : 0;
  std::printf("%s transpose on %s: %d wrong\n", name, out.device().name().c_str(), wrong);
  return wrong == 0;
}

}  // namespace

int main() {
  const bool naive = check("naive", transpose_naive);
  const bool tiled = check("tiled", transpose_tiled);
  return naive && tiled ? 0 : 1;
}
