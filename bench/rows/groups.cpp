// The groups/ rows, written as for a GPU and with group sizes given at run time.
#include "problems/groups.hpp"

#include <kiln/kiln.hpp>

#include "rows/placing.hpp"

namespace {

using namespace bench::groups;
using kiln::Index;

void reduce(bench::Trial& trial) {
  const Reduce problem;
  const auto input = upload(trial, problem.input);
  const auto sums = bench::cleared<float>(trial, kiln::Shape{Reduce::count / Reduce::group});
  const auto kernel = [](kiln::Item<1> item, kiln::View<const float> input, kiln::View<float> sums) {
    const kiln::Local<float, Reduce::group> tile(item);
    const Index i = item.local(0);
    tile(i) = input(item.global(0));
    item.barrier();
    for (Index half = item.group_size(0) / 2; half > 0; half /= 2) {
      if (i < half) tile(i) += tile(i + half);
      item.barrier();
    }
    if (i == 0) sums(item.group(0)) = tile(0);
  };
  trial.set_bytes(Reduce::bytes);
  trial.measure([&] { kiln::launch(kiln::Grid{sums.size()}.group(Reduce::group), kernel, input, sums); },
                [&] { problem.check(kiln::to_host(sums)); });
}

void matmul(bench::Trial& trial) {
  constexpr Index tile = Matmul::tile;
  constexpr Index side = Matmul::side;
  const Matmul problem;
  const auto a = upload(trial, problem.a).reshape({side, side});
  const auto b = upload(trial, problem.b).reshape({side, side});
  const auto c = bench::cleared<float>(trial, kiln::Shape{side, side});
  const auto kernel = [](kiln::Item<2> item, kiln::View<const float, 2> a, kiln::View<const float, 2> b,
                         kiln::View<float, 2> c) {
    const kiln::Local<float, tile, tile> a_tile(item);
    const kiln::Local<float, tile, tile> b_tile(item);
    const Index y = item.local(0);
    const Index x = item.local(1);
    float sum = 0;
    for (Index start = 0; start < a.extent(1); start += tile) {
      a_tile(y, x) = a(item.global(0), start + x);
      b_tile(y, x) = b(start + y, item.global(1));
      item.barrier();
      for (Index k = 0; k < tile; ++k) sum += a_tile(y, k) * b_tile(k, x);
      item.barrier();
    }
    c(item.global(0), item.global(1)) = sum;
  };
  trial.measure(
      [&] { kiln::launch(kiln::Grid{side / tile, side / tile}.group(tile, tile), kernel, a, b, c); },
      [&] { problem.check(kiln::to_host(c)); });
}

void transpose(bench::Trial& trial) {
  constexpr Index tile = Transpose::tile;
  constexpr Index side = Transpose::side;
  const Transpose problem;
  const auto input = upload(trial, problem.input).reshape({side, side});
  const auto output = bench::cleared<float>(trial, kiln::Shape{side, side});
  const auto kernel = [](kiln::Item<2> item, kiln::View<const float, 2> input, kiln::View<float, 2> output) {
    const kiln::Local<float, tile, tile + 1> staged(item);
    const Index y = item.local(0);
    const Index x = item.local(1);
    staged(y, x) = input(item.global(0), item.global(1));
    item.barrier();
    output(item.group(1) * tile + y, item.group(0) * tile + x) = staged(x, y);
  };
  if (kiln::current_device().limits().group_items < tile * tile) return trial.skip("groups are too small");
  trial.set_bytes(Transpose::bytes);
  trial.measure(
      [&] { kiln::launch(kiln::Grid{side / tile, side / tile}.group(tile, tile), kernel, input, output); },
      [&] { problem.check(kiln::to_host(output)); });
}

void histogram(bench::Trial& trial) {
  const Histogram problem;
  const auto keys = upload(trial, problem.keys);
  auto counts = bench::cleared<int>(trial, kiln::Shape{Histogram::bins});
  const auto kernel = [](kiln::Item<1> item, kiln::View<const int> keys, kiln::View<int> counts) {
    const kiln::Local<int, Histogram::bins> bins(item);
    const Index i = item.local(0);
    const Index size = item.group_size(0);
    bins(i) = 0;
    item.barrier();
    const Index start = item.group(0) * size * Histogram::keys_per_item;
    for (Index k = 0; k < Histogram::keys_per_item; ++k)
      kiln::atomic_add(bins(keys(start + k * size + i)), 1);
    item.barrier();
    kiln::atomic_add(counts(i), bins(i));
  };
  trial.set_bytes(Histogram::bytes);
  trial.measure(
      [&] {
        counts.fill(0);
        kiln::launch(kiln::Grid{Histogram::groups}.group(Histogram::group), kernel, keys, counts);
      },
      [&] { problem.check(kiln::to_host(counts)); });
}

const bench::Row rows[] = {
    {"groups/reduce", bench::Size::small, reduce},
    {"groups/matmul", bench::Size::small, matmul},
    {"groups/transpose", bench::Size::small, transpose},
    {"groups/histogram", bench::Size::small, histogram},
};

}  // namespace
