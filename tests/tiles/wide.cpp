// kiln-tile-wide: every way in which tiles are multiplied, on the current device. It prints only what is
// wrong.
#include <cstdio>

#include "tile_cases.hpp"

namespace {

using namespace tile_cases;
using enum In;
using kiln::bfloat16;
using kiln::half;
using std::int8_t;
using std::uint8_t;

constexpr kiln::Precision tf32 = kiln::Precision::tf32;

const std::vector<std::string (*)()> cases = {
    // Groups of 128 items or more, which take `wgmma`: each order and each length of a line.
    products<half, float, Case{64, 128, 64, 128, 1, rows, rows}>,
    products<bfloat16, float, Case{128, 32, 32, 128, 1, columns, columns, 3}>,
    products<half, float, Case{64, 64, 16, 256, 2, rows, rows, 4}>,
    products<half, float, Case{64, 48, 32, 128, 1, tile, rows}>,
    products<int8_t, int, Case{64, 32, 64, 128, 1, rows, columns, 2}>,
    products<float, float, Case{64, 16, 16, 128, 1, rows, columns, 3, tf32}>,
    // One instruction after another.
    products<half, float, Case{32, 32, 32, 0, 1, rows, rows}>,
    products<bfloat16, float, Case{32, 16, 16, 64, 1, columns, columns, 1}>,
    products<uint8_t, int, Case{16, 16, 32, 0, 1, rows, columns}>,
    products<double, double, Case{32, 32, 16, 64, 2, rows, rows, 2}>,
    products<float, float, Case{16, 24, 8, 0, 1, rows, rows, 0, tf32}>,
    products<int8_t, int, Case{32, 16, 32, 32, 1, tile, rows}>,
    // Factors in tiles and in arrays, and shapes that no instruction has.
    products<half, float, Case{24, 12, 20, 0, 1, tile, tile}>,
    products<double, double, Case{8, 8, 8, 0, 1, window, window}>,
    products<bfloat16, float, Case{40, 24, 8, 128, 1, columns, rows}>,
    // The plain form.
    products<float, float, Case{64, 64, 16, 64, 2, rows, columns, 3}>,
    products<float, float, Case{5, 7, 3, 0, 1, tile, tile}>,
    products<int, int, Case{8, 8, 8, 4, 1, columns, window}>,
    products<float, double, Case{8, 16, 8, 1, 1, rows, rows}>,
    // All else.
    [] { return row_functions<20, 13, 0>(Strides::odd); },
    [] { return row_functions<64, 32, 128>(Strides::aligned); },
    [] { return row_functions<9, 5, 64>(Strides::transposed); },
    converts<half, 16, 64, 0>,
    converts<bfloat16, 64, 64, 256, 2>,
    through_local_memory<half, 16, 16, 32>,
    through_local_memory<double, 16, 32, 0>,
};

}  // namespace

int main() try {
  int failures = 0;
  for (std::size_t n = 0; n < cases.size(); ++n) {
    const std::string wrong = cases[n]();
    if (!wrong.empty()) std::printf("case %zu: %s", n, wrong.c_str());
    failures += wrong.empty() ? 0 : 1;
  }
  std::printf("%d of %zu cases are wrong on %s\n", failures, cases.size(),
              kiln::current_device().name().c_str());
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
