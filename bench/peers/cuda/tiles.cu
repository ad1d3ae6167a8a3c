// Twins of the tiled rows, with the same tiles and the same work for each thread.
#include "peers/cuda/support.cuh"
#include "problems/matrices.hpp"

namespace bench {
namespace {

__global__ void __launch_bounds__(256)
    transpose(const float* __restrict__ in, float* __restrict__ out, int rows, int columns) {
  __shared__ float tile[32][33];
  const int top = blockIdx.y * 32, left = blockIdx.x * 32;
  const int x = threadIdx.x;
#pragma unroll
  for (int step = 0; step < 32; step += 8) {
    const int y = threadIdx.y + step;
    if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < 32; step += 8) {
    const int y = threadIdx.y + step;
    if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
  }
}

template <int share>
__global__ void __launch_bounds__(256)
    multiply(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int side) {
  __shared__ float a_tile[16 * share][16];
  __shared__ float b_tile[16][16 * share];
  const int y = threadIdx.y, x = threadIdx.x;
  const int row = blockIdx.y * 16 * share + y, column = blockIdx.x * 16 * share + x;
  float sums[share][share] = {};
  for (int depth = 0; depth < side; depth += 16) {
#pragma unroll
    for (int i = 0; i < share; ++i) {
      a_tile[y + 16 * i][x] = a[(row + 16 * i) * side + depth + x];
      b_tile[y][x + 16 * i] = b[(depth + y) * side + column + 16 * i];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      for (int i = 0; i < share; ++i) {
        for (int j = 0; j < share; ++j) sums[i][j] += a_tile[y + 16 * i][k] * b_tile[k][x + 16 * j];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < share; ++i) {
    for (int j = 0; j < share; ++j) c[(row + 16 * i) * side + column + 16 * j] = sums[i][j];
  }
}

template <int share>
void measure_product(Trial& trial) {
  const Product problem(trial);
  const Floats a(problem.left()), b(problem.right()), c(problem.count);
  const unsigned tiles = blocks(problem.side, 16 * share);
  trial.measure(
      [&] {
        multiply<share><<<dim3(tiles, tiles), dim3(16, 16)>>>(a.data(), b.data(), c.data(), problem.side);
      },
      [&] { problem.check(c.values()); });
}

const Row transpose_row("kernel/transpose", [](Trial& trial) {
  const Matrix problem(trial, 2);
  const Floats in(problem.input()), out(problem.count);
  const dim3 grid(blocks(problem.columns, 32), blocks(problem.rows, 32));
  trial.measure(
      [&] { transpose<<<grid, dim3(32, 8)>>>(in.data(), out.data(), problem.rows, problem.columns); },
      [&] { problem.check_transpose(out.values()); });
});

const Row product_row("kernel/matmul", measure_product<1>);
const Row blocked_product_row("kernel/matmul_4x4", measure_product<4>);

}  // namespace
}  // namespace bench
