// Twins of the rows that measure launches: their cost, and kernels that give a thread one element.
#include <deque>

#include "peers/cuda/support.cuh"
#include "problems/matrices.hpp"

namespace bench {
namespace {

struct Operands {
  const float* left;
  const float* right;
  float* sum;
};

template <int slices>
struct Slices {
  Operands operands[slices];
};

__global__ void nothing() {}

__global__ void copy(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i];
}

template <int slices>
__global__ void add(const __grid_constant__ Slices<slices> all, int count) {
  const Operands& operands = all.operands[slices == 1 ? 0 : blockIdx.y];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) operands.sum[i] = operands.left[i] + operands.right[i];
}

__global__ void add_offsets(const float* in, const float* offsets, float* out, int columns) {
  const int row = blockIdx.x;
  for (int column = threadIdx.x; column < columns; column += gridDim.x) {
    out[row * columns + column] = in[row * columns + column] + offsets[row];
  }
}

template <int slices>
void measure_sums(Trial& trial) {
  const Sums problem(trial, slices);
  std::deque<Floats> inputs, sums;
  Slices<slices> all;
  for (int slice = 0; slice < slices; ++slice) {
    all.operands[slice] = {inputs.emplace_back(problem.left(slice)).data(),
                           inputs.emplace_back(problem.right(slice)).data(),
                           sums.emplace_back(problem.count).data()};
  }
  trial.measure([&] { add<<<dim3(blocks(problem.count, 256), slices), 256>>>(all, problem.count); },
                [&] {
                  for (int slice = 0; slice < slices; ++slice) problem.check(slice, sums[slice].values());
                });
}

void launch_nothing() { nothing<<<1, 1>>>(); }
void check_launch() { check(cudaGetLastError()); }

const Row launch_row("launch", Size::small,
                     [](Trial& trial) { trial.measure_batch(1000, launch_nothing, check_launch); });
const Row launch_and_wait_row("launch+wait", Size::small,
                              [](Trial& trial) { trial.measure(launch_nothing, check_launch); });

const Row stream_row("synchronization/stream", Size::small, [](Trial& trial) {
  trial.measure_batch(1000, [] { cudaStreamSynchronize(nullptr); }, check_launch);
});

const Row context_row("synchronization/context", Size::small, [](Trial& trial) {
  trial.measure_batch(1000, [] { cudaDeviceSynchronize(); }, check_launch);
});

const Row indexing_row("kernel/indexing", [](Trial& trial) {
  const Matrix problem(trial, 2);
  const Floats in(problem.input()), out(problem.count);
  trial.measure([&] { copy<<<blocks(problem.count, 512), 512>>>(in.data(), out.data()); },
                [&] { problem.check_copy(out.values()); });
});

const Row reference_row("integration/byval/reference", measure_sums<1>);
const Row one_slice_row("integration/byval/slices=1", measure_sums<1>);
const Row two_slices_row("integration/byval/slices=2", measure_sums<2>);
const Row three_slices_row("integration/byval/slices=3", measure_sums<3>);

const Row offsets_row("integration/metaldevrt", [](Trial& trial) {
  const RowOffsets problem(trial);
  const Floats in(problem.input()), offsets(problem.offsets()), out(problem.count);
  trial.measure(
      [&] {
        add_offsets<<<problem.rows, RowOffsets::group_items>>>(in.data(), offsets.data(), out.data(),
                                                               problem.columns);
      },
      [&] { problem.check(out.values()); });
});

}  // namespace
}  // namespace bench
