// The rows that measure launches: their cost, and kernels that give an item one element.
#include <array>
#include <kiln/kiln.hpp>
#include <tuple>

#include "problems/matrices.hpp"
#include "rows/placing.hpp"

namespace bench {
namespace {

using Item = kiln::Item<1>;
using Vector = kiln::View<float>;

void launch_idle_groups(Index groups) {
  kiln::launch(kiln::Grid{groups}.group(1), [](Item) {});
}
void launch_nothing() { launch_idle_groups(1); }

// An idle kernel has no result. If its launch failed, the wait has thrown.
void no_result() {}

const Row launch_row("launch", Size::small,
                     [](Trial& trial) { trial.measure_batch(1000, launch_nothing, no_result); });
const Row launch_and_wait_row("launch+wait", Size::small,
                              [](Trial& trial) { trial.measure(launch_nothing, no_result); });
// On the CPU one group never leaves the calling thread.
const Row spread_row("launch+wait/spread", Size::small, [](Trial& trial) {
  const Index groups = kiln::current_device().limits().compute_units;
  trial.measure([=] { launch_idle_groups(groups); }, no_result);
});

const Row stream_row("synchronization/stream", Size::small, [](Trial& trial) {
  const kiln::Queue& queue = kiln::current_device().default_queue();
  trial.measure_batch(1000, [&] { queue.synchronize(); }, [&] { expect(queue.done(), "the queue is busy"); });
});

const Row context_row("synchronization/context", Size::small, [](Trial& trial) {
  const kiln::Device device = kiln::current_device();
  trial.measure_batch(
      1000, [&] { kiln::synchronize(device); },
      [&] { expect(device.default_queue().done(), "the device is busy"); });
});

/// These kernels have no test for the end, so an odd layout has one more row and no more columns.
Matrix matrix_of_whole_groups(Trial& trial, int matrices) {
  return {trial, matrices, trial.extent(1000, 16000), trial.pick<Index>(512, 8192)};
}

auto in_groups_of_512(const Matrix& problem) { return kiln::Grid{problem.count / 512}.group(512); }

void measure_copy(Trial& trial, auto copy) {
  const Matrix problem = matrix_of_whole_groups(trial, 2);
  const auto in = upload(trial, problem.input());
  const auto out = cleared<float>(trial, in.shape());
  trial.measure([&] { kiln::launch(in_groups_of_512(problem), copy, in, out); },
                [&] { problem.check_copy(kiln::to_host(out)); });
}

const Row indexing_row("kernel/indexing", [](Trial& trial) {
  measure_copy(trial, [](Item item, Vector in, Vector out) { out(item.global(0)) = in(item.global(0)); });
});

const Row checked_row("kernel/indexing_checked", [](Trial& trial) {
  measure_copy(trial,
               [](Item item, Vector in, Vector out) { out.at(item.global(0)) = in.at(item.global(0)); });
});

const Row random_row("kernel/rand", [](Trial& trial) {
  const Matrix problem = matrix_of_whole_groups(trial, 1);
  const auto out = cleared<float>(trial, kiln::Shape{problem.count});
  const auto draw = [](Index i) { return kiln::Random(2026, i).uniform(); };
  const auto kernel = [=](Item item, Vector out) { out.at(item.global(0)) = draw(item.global(0)); };
  trial.measure([&] { kiln::launch(in_groups_of_512(problem), kernel, out); },
                [&] { expect_elements(kiln::to_host(out), problem.count, draw); });
});

// The arrays of one slice are three neighbouring arguments, and a group's first index picks the slice.
constexpr auto add_slices = [](kiln::Item<2> item, auto... views) {
  const auto add = [&](Vector left, Vector right, Vector sum) {
    const Index i = item.global(1);
    if (i < sum.extent(0)) sum(i) = left(i) + right(i);
  };
  const std::array all{views...};
  kiln::unroll<sizeof...(views) / 3>([&](Index slice) {
    if (item.group(0) == slice) add(all[3 * slice], all[3 * slice + 1], all[3 * slice + 2]);
  });
};

template <int slices>
void measure_sums(Trial& trial) {
  const Sums problem(trial, slices);
  std::array<kiln::Array<float>, std::size_t{3} * slices> arrays;
  for (int slice = 0; slice < slices; ++slice) {
    arrays[3 * slice] = upload(trial, problem.left(slice));
    arrays[3 * slice + 1] = upload(trial, problem.right(slice));
    arrays[3 * slice + 2] = cleared<float>(trial, kiln::Shape{problem.count});
  }
  const auto launch = [&](const auto&... each) {
    kiln::launch(kiln::Grid::covering({slices, problem.count}).group(1, 256), add_slices, each...);
  };
  trial.measure([&] { std::apply(launch, arrays); },
                [&] {
                  for (int slice = 0; slice < slices; ++slice)
                    problem.check(slice, kiln::to_host(arrays[3 * slice + 2]));
                });
}

const Row reference_row("integration/byval/reference", [](Trial& trial) {
  const Sums problem(trial, 1);
  const auto left = upload(trial, problem.left(0));
  const auto right = upload(trial, problem.right(0));
  const auto sum = cleared<float>(trial, left.shape());
  const auto add = [](Item item, Vector left, Vector right, Vector sum) {
    const Index i = item.global(0);
    if (i < sum.extent(0)) sum(i) = left(i) + right(i);
  };
  trial.measure([&] { kiln::launch(kiln::Grid::covering(sum.shape()).group(256), add, left, right, sum); },
                [&] { problem.check(0, kiln::to_host(sum)); });
});

const Row one_slice_row("integration/byval/slices=1", measure_sums<1>);
const Row two_slices_row("integration/byval/slices=2", measure_sums<2>);
const Row three_slices_row("integration/byval/slices=3", measure_sums<3>);

const Row offsets_row("integration/metaldevrt", [](Trial& trial) {
  const RowOffsets problem(trial);
  const auto in = upload(trial, problem.input()).reshape({problem.rows, problem.columns});
  const auto offsets = upload(trial, problem.offsets());
  const auto out = cleared<float>(trial, in.shape());
  const auto add = [](Item item, auto in, auto offsets, auto out) {
    const Index row = item.group(0);
    for (Index column = item.local(0); column < in.extent(1); column += item.group_count(0)) {
      out(row, column) = in(row, column) + offsets(row);
    }
  };
  trial.measure(
      [&] { kiln::launch(kiln::Grid{problem.rows}.group(RowOffsets::group_items), add, in, offsets, out); },
      [&] { problem.check(kiln::to_host(out)); });
});

}  // namespace
}  // namespace bench
