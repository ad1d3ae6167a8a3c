// The habits/ rows, written as for a GPU.
#include "problems/habits.hpp"

#include <algorithm>
#include <kiln/kiln.hpp>
#include <limits>

#include "rows/placing.hpp"

namespace {

using namespace bench::habits;
using kiln::Index;

/// `launch` takes the matrix's three arrays, the vector and the product.
void sparse(bench::Trial& trial, const auto& launch) {
  const Sparse problem;
  const auto starts = upload(trial, problem.starts);
  const auto columns = upload(trial, problem.columns);
  const auto values = upload(trial, problem.values);
  const auto x = upload(trial, problem.x);
  const auto y = bench::cleared<double>(trial, kiln::Shape{Sparse::rows});
  trial.set_bytes(problem.bytes());
  trial.measure([&] { launch(starts, columns, values, x, y); }, [&] { problem.check(kiln::to_host(y)); });
}

void sparse_by_group(bench::Trial& trial) {
  const auto kernel = [](kiln::Item<1> item, auto starts, auto columns, auto values, auto x, auto y) {
    const Index row = item.group(0);
    double sum = 0;
    for (Index k = starts(row) + item.local(0); k < starts(row + 1); k += item.group_size(0))
      sum += values(k) * x(columns(k));
    sum = kiln::group_reduce(item, sum);
    if (item.local(0) == 0) y(row) = sum;
  };
  sparse(trial,
         [&](const auto&... arrays) { kiln::launch(kiln::Grid{Sparse::rows}.group(32), kernel, arrays...); });
}

void sparse_by_subgroup(bench::Trial& trial) {
  const auto kernel = [](kiln::Item<1> item, auto starts, auto columns, auto values, auto x, auto y) {
    const kiln::Subgroup lanes = item.subgroup();
    const Index row = item.group(0) * lanes.count() + lanes.index();
    if (row >= y.size()) return;
    double sum = 0;
    for (Index k = starts(row) + lanes.lane(); k < starts(row + 1); k += lanes.width())
      sum += values(k) * x(columns(k));
    sum = lanes.reduce(sum);
    if (lanes.lane() == 0) y(row) = sum;
  };
  constexpr Index items = 128;
  const Index groups = Sparse::rows / (items / kiln::current_device().capabilities().subgroup_width);
  sparse(trial,
         [&](const auto&... arrays) { kiln::launch(kiln::Grid{groups}.group(items), kernel, arrays...); });
}

void rows_by_group(bench::Trial& trial) {
  const Rows problem;
  const auto input = upload(trial, problem.input).reshape({Rows::rows, Rows::columns});
  const auto output = bench::cleared<float>(trial, input.shape());
  const auto kernel = [](kiln::Item<1> item, kiln::View<const float, 2> input, kiln::View<float, 2> output) {
    const Index row = item.group(0), size = item.group_size(0), columns = input.extent(1);
    float greatest = -std::numeric_limits<float>::infinity();
    float sum = 0;
    for (Index k = item.local(0); k < columns; k += size) {
      greatest = std::max(greatest, input(row, k));
      sum += input(row, k);
    }
    const float shift = kiln::group_reduce(item, greatest, kiln::maximum) + kiln::group_reduce(item, sum);
    for (Index k = item.local(0); k < columns; k += size) output(row, k) = input(row, k) - shift;
  };
  trial.set_bytes(Rows::bytes);
  trial.measure([&] { kiln::launch(kiln::Grid{Rows::rows}.group(128), kernel, input, output); },
                [&] { problem.check(kiln::to_host(output)); });
}

void transpose(bench::Trial& trial) {
  static constexpr Index tile = Transpose::tile, height = 8;
  const Transpose problem;
  const auto input = upload(trial, problem.input).reshape({Transpose::rows, Transpose::columns});
  const auto output = bench::cleared<float>(trial, kiln::Shape{Transpose::columns, Transpose::rows});
  const auto kernel = [](kiln::Item<2> item, kiln::View<const float, 2> input, kiln::View<float, 2> output) {
    const kiln::Local<float, tile, tile + 1> staged(item);
    const Index top = item.group(0) * tile, left = item.group(1) * tile, x = item.local(1);
    for (Index y = item.local(0); y < tile; y += height) {
      if (top + y < input.extent(0) && left + x < input.extent(1)) staged(y, x) = input(top + y, left + x);
    }
    item.barrier();
    for (Index y = item.local(0); y < tile; y += height) {
      if (left + y < output.extent(0) && top + x < output.extent(1)) output(left + y, top + x) = staged(x, y);
    }
  };
  const kiln::Grid tiles{(Transpose::rows + tile - 1) / tile, (Transpose::columns + tile - 1) / tile};
  trial.set_bytes(Transpose::bytes);
  trial.measure([&] { kiln::launch(tiles.group(height, tile), kernel, input, output); },
                [&] { problem.check(kiln::to_host(output)); });
}

void stencil(bench::Trial& trial) {
  const Stencil problem;
  const auto input = upload(trial, problem.input).reshape({Stencil::planes, Stencil::side, Stencil::side});
  const auto output = bench::cleared<double>(trial, input.shape());
  const kiln::Slice across{1, Stencil::side - 1};
  const auto body = [](Index i, Index j, Index k, auto u, auto out) {
    out(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) +
                   u(i, j, k + 1) - 6 * u(i, j, k);
  };
  trial.set_bytes(Stencil::bytes);
  trial.measure(
      [&] {
        kiln::parallel_for(kiln::Range{kiln::Slice{1, Stencil::planes - 1}, across, across}, body, input,
                           output);
      },
      [&] { problem.check(kiln::to_host(output)); });
}

/// `launch` takes the keys and the counts.
void histogram(bench::Trial& trial, const auto& launch) {
  const Histogram problem;
  const auto keys = upload(trial, problem.keys);
  const auto counts = bench::cleared<int>(trial, kiln::Shape{Histogram::bins});
  trial.set_bytes(Histogram::bytes);
  trial.measure(
      [&] {
        counts.fill(0);
        launch(keys, counts);
      },
      [&] { problem.check(kiln::to_host(counts)); });
}

void local_histogram(bench::Trial& trial) {
  static constexpr Index slice = 16384;
  const auto kernel = [](kiln::Item<1> item, kiln::View<const int> keys, kiln::View<int> counts) {
    const kiln::Local<int, Histogram::bins> bins(item);
    const Index first = item.group(0) * slice, size = item.group_size(0);
    for (Index bin = item.local(0); bin < Histogram::bins; bin += size) bins(bin) = 0;
    item.barrier();
    for (Index k = item.local(0); k < slice; k += size) kiln::atomic_add(bins(keys(first + k)), 1);
    item.barrier();
    for (Index bin = item.local(0); bin < Histogram::bins; bin += size)
      kiln::atomic_add(counts(bin), bins(bin));
  };
  histogram(trial, [&](const auto& keys, const auto& counts) {
    kiln::launch(kiln::Grid{Histogram::count / slice}.group(256), kernel, keys, counts);
  });
}

void global_histogram(bench::Trial& trial) {
  histogram(trial, [](const auto& keys, const auto& counts) {
    kiln::parallel_for(
        keys.size(), [](Index i, auto keys, auto counts) { kiln::atomic_add(counts(keys(i)), 1); }, keys,
        counts);
  });
}

const bench::Row rows[] = {
    {"habits/sparse-by-group", bench::Size::small, sparse_by_group},
    {"habits/sparse-by-subgroup", bench::Size::small, sparse_by_subgroup},
    {"habits/rows-by-group", bench::Size::small, rows_by_group},
    {"habits/transpose", bench::Size::small, transpose},
    {"habits/stencil", bench::Size::small, stencil},
    {"habits/local-histogram", bench::Size::small, local_histogram},
    {"habits/global-histogram", bench::Size::small, global_histogram},
};

}  // namespace
