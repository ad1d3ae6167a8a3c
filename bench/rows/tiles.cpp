// The rows whose groups stage tiles in local memory.
#include <kiln/kiln.hpp>

#include "problems/matrices.hpp"
#include "rows/placing.hpp"

namespace bench {
namespace {

using Input = kiln::ReadOnlyView<float, 2>;
using Output = kiln::View<float, 2>;

// A group of 8 x 32 items moves a tile of 32 x 32. The tile's padding keeps its columns in different banks.
constexpr auto transpose = [](kiln::Item<2> item, Input in, Output out) {
  kiln::Local<float, 32, 33> tile(item);
  const Index top = item.group(0) * 32, left = item.group(1) * 32;
  const Index x = item.local(1);
  kiln::unroll<4>([&](Index step) {
    const Index y = item.local(0) + 8 * step;
    if (top + y < in.extent(0) && left + x < in.extent(1)) tile(y, x) = in(top + y, left + x);
  });
  item.barrier();
  kiln::unroll<4>([&](Index step) {
    const Index y = item.local(0) + 8 * step;
    if (left + y < in.extent(1) && top + x < in.extent(0)) out(left + y, top + x) = tile(x, y);
  });
};

// Each of a group's 16 x 16 items finds `share` x `share` elements of the product.
template <int share>
struct Multiply {
  void operator()(kiln::Item<2> item, Input a, Input b, Output c) const {
    kiln::Local<float, 16 * share, 16> a_tile(item);
    kiln::Local<float, 16, 16 * share> b_tile(item);
    const Index y = item.local(0), x = item.local(1);
    const Index row = item.group(0) * 16 * share + y, column = item.group(1) * 16 * share + x;
    const auto for_each_sum = [](auto f) {
      kiln::unroll<share>([&](Index i) { kiln::unroll<share>([&](Index j) { f(i, j); }); });
    };
    float sums[share][share] = {};
    for (Index depth = 0; depth < a.extent(1); depth += 16) {
      kiln::unroll<share>([&](Index i) {
        a_tile(y + 16 * i, x) = a(row + 16 * i, depth + x);
        b_tile(y, x + 16 * i) = b(depth + y, column + 16 * i);
      });
      item.barrier();
      kiln::unroll<16>([&](Index k) {
        for_each_sum([&](Index i, Index j) { sums[i][j] += a_tile(y + 16 * i, k) * b_tile(k, x + 16 * j); });
      });
      item.barrier();
    }
    for_each_sum([&](Index i, Index j) { c(row + 16 * i, column + 16 * j) = sums[i][j]; });
  }
};

template <int share>
void measure_product(Trial& trial) {
  const Product problem(trial);
  const auto a = upload(trial, problem.left()).reshape({problem.side, problem.side});
  const auto b = upload(trial, problem.right()).reshape({problem.side, problem.side});
  const auto c = cleared<float>(trial, a.shape());
  const Index tiles = problem.side / 16 / share;
  const auto grid = kiln::Grid{tiles, tiles}.group<16, 16>();
  trial.measure([&] { kiln::launch(grid, Multiply<share>{}, a, b, c); },
                [&] { problem.check(kiln::to_host(c)); });
}

const Row transpose_row("kernel/transpose", [](Trial& trial) {
  const Matrix problem(trial, 2);
  const auto in = upload(trial, problem.input()).reshape({problem.rows, problem.columns});
  const auto out = cleared<float>(trial, kiln::Shape{problem.columns, problem.rows});
  const auto grid = kiln::Grid{(problem.rows + 31) / 32, (problem.columns + 31) / 32}.group<8, 32>();
  trial.measure([&] { kiln::launch(grid, transpose, in, out); },
                [&] { problem.check_transpose(kiln::to_host(out)); });
});

const Row product_row("kernel/matmul", measure_product<1>);
const Row blocked_product_row("kernel/matmul_4x4", measure_product<4>);

}  // namespace
}  // namespace bench
