// Twins of the rows that Kiln writes with parallel_for. They index with 32 bits, as CUDA programs do.
#include "peers/cuda/support.cuh"
#include "peers/lattice_cell.hpp"
#include "problems/grids.hpp"
#include "problems/streams.hpp"

namespace bench {
namespace {

__global__ void triad(const float4* __restrict__ x, const float4* __restrict__ y, float4* __restrict__ out,
                      int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float4 a = x[i], b = y[i];
  constexpr float factor = Streams::factor;
  out[i] = {a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z, a.w + factor * b.w};
}

// The threads cover the faces too, so that each warp's accesses are aligned.
__global__ void stencil(const float* __restrict__ in, float* __restrict__ out, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  const int z = blockIdx.z * blockDim.z + threadIdx.z + 1;
  if (x < 1 || x >= side - 1 || y >= side - 1 || z >= side - 1) return;
  const int plane = side * side;
  const int i = z * plane + y * side + x;
  const float around = in[i - plane] + in[i + plane] + in[i - side] + in[i + side] + in[i - 1] + in[i + 1];
  out[i] = Stencil::center * in[i] + Stencil::neighbour * around;
}

__global__ void lattice_step(const float* __restrict__ in, float* __restrict__ out, int side,
                             float relaxation) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
  const int y = blockIdx.y + 1;
  if (x < side - 1) update_cell(in, out, y * side + x, side, side * side, relaxation);
}

const Row copy_row("bandwidth/copy", [](Trial& trial) {
  const Streams problem(trial, 2);
  const Floats x(problem.x()), out(problem.count);
  trial.measure([&] { check(cudaMemcpyAsync(out.data(), x.data(), x.bytes(), cudaMemcpyDeviceToDevice)); },
                [&] { problem.check_copy(out.values()); });
});

const Row triad_row("bandwidth/triad", [](Trial& trial) {
  const Streams problem(trial, 3);
  const Floats x(problem.x()), y(problem.y()), out(problem.count);
  const auto wide = [](const Floats& floats) { return reinterpret_cast<float4*>(floats.data()); };
  const int count = static_cast<int>(problem.count / 4);
  trial.measure([&] { triad<<<blocks(count, 256), 256>>>(wide(x), wide(y), wide(out), count); },
                [&] { problem.check_triad(out.values()); });
});

const Row stencil_row("kernel/stencil", [](Trial& trial) {
  const Stencil problem(trial);
  const Floats in(problem.input()), out(problem.count);
  const dim3 block(64, 2, 2);
  const dim3 grid(blocks(problem.side, block.x), blocks(problem.side - 2, block.y),
                  blocks(problem.side - 2, block.z));
  trial.measure([&] { stencil<<<grid, block>>>(in.data(), out.data(), problem.side); },
                [&] { problem.check(out.values()); });
});

const Row lattice_row("kernel/lattice_boltzmann", [](Trial& trial) {
  const Lattice problem(trial);
  const Floats in(problem.input()), out(problem.count);
  const dim3 grid(blocks(problem.cells, 256), problem.cells);
  trial.measure(
      [&] { lattice_step<<<grid, 256>>>(in.data(), out.data(), problem.side, Lattice::relaxation); },
      [&] { problem.check(out.values()); });
});

}  // namespace
}  // namespace bench
