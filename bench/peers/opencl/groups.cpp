// kiln-peers-opencl: the groups/ rows as the same kernels in OpenCL C, for Intel's CPU runtime.
#include "problems/groups.hpp"

#include <algorithm>
#include <string>

#include "peers/opencl/session.hpp"

namespace {

using namespace bench::groups;
using bench::HostBuffer;

constexpr const char* kernels = R"(
kernel void reduce(global const float* input, global float* sums) {
  local float tile[REDUCE_GROUP];
  const int i = get_local_id(0);
  tile[i] = input[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
    if (i < step) tile[i] += tile[i + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i == 0) sums[get_group_id(0)] = tile[0];
}

kernel void matmul(global const float* a, global const float* b, global float* c) {
  local float a_tile[MATMUL_TILE][MATMUL_TILE];
  local float b_tile[MATMUL_TILE][MATMUL_TILE];
  const int x = get_local_id(0), y = get_local_id(1);
  const int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < MATMUL_SIDE; start += MATMUL_TILE) {
    a_tile[y][x] = a[row * MATMUL_SIDE + start + x];
    b_tile[y][x] = b[(start + y) * MATMUL_SIDE + column];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < MATMUL_TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * MATMUL_SIDE + column] = sum;
}

kernel void transpose(global const float* input, global float* output) {
  local float staged[TRANSPOSE_TILE][TRANSPOSE_TILE + 1];
  const int x = get_local_id(0), y = get_local_id(1);
  staged[y][x] = input[get_global_id(1) * TRANSPOSE_SIDE + get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  const int row = get_group_id(0) * TRANSPOSE_TILE + y, column = get_group_id(1) * TRANSPOSE_TILE + x;
  output[row * TRANSPOSE_SIDE + column] = staged[x][y];
}

kernel void histogram(global const int* keys, global int* counts) {
  local int bins[BINS];
  const int i = get_local_id(0), size = get_local_size(0);
  bins[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const int start = get_group_id(0) * size * KEYS_PER_ITEM;
  for (int k = 0; k < KEYS_PER_ITEM; ++k) atomic_inc(&bins[keys[start + k * size + i]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[i], bins[i]);
}
)";

std::string define(const std::string& name, bench::Index value) {
  return "#define " + name + " " + std::to_string(value) + "\n";
}

const bench::opencl::Session& session() {
  static const std::string source =
      define("REDUCE_GROUP", Reduce::group) + define("MATMUL_TILE", Matmul::tile) +
      define("MATMUL_SIDE", Matmul::side) + define("TRANSPOSE_TILE", Transpose::tile) +
      define("TRANSPOSE_SIDE", Transpose::side) + define("BINS", Histogram::bins) +
      define("KEYS_PER_ITEM", Histogram::keys_per_item) + kernels;
  static const bench::opencl::Session opened(source.c_str());
  return opened;
}

void reduce(bench::Trial& trial) {
  const Reduce problem;
  const HostBuffer input(problem.input);
  const HostBuffer<float> sums(Reduce::count / Reduce::group);
  cl_kernel kernel = session().kernel("reduce", input, sums);
  trial.set_bytes(Reduce::bytes);
  trial.measure([&] { session().launch(kernel, 1, Reduce::count, Reduce::group); },
                [&] { problem.check(sums.values()); });
}

void matmul(bench::Trial& trial) {
  const Matmul problem;
  const HostBuffer a(problem.a);
  const HostBuffer b(problem.b);
  const HostBuffer<float> c(a.size());
  cl_kernel kernel = session().kernel("matmul", a, b, c);
  trial.measure([&] { session().launch(kernel, 2, Matmul::side, Matmul::tile); },
                [&] { problem.check(c.values()); });
}

void transpose(bench::Trial& trial) {
  const Transpose problem;
  const HostBuffer input(problem.input);
  const HostBuffer<float> output(input.size());
  cl_kernel kernel = session().kernel("transpose", input, output);
  trial.set_bytes(Transpose::bytes);
  trial.measure([&] { session().launch(kernel, 2, Transpose::side, Transpose::tile); },
                [&] { problem.check(output.values()); });
}

void histogram(bench::Trial& trial) {
  const Histogram problem;
  const HostBuffer keys(problem.keys);
  const HostBuffer<int> counts(Histogram::bins);
  cl_kernel kernel = session().kernel("histogram", keys, counts);
  trial.set_bytes(Histogram::bytes);
  trial.measure(
      [&] {
        std::fill_n(counts.data(), Histogram::bins, 0);
        session().launch(kernel, 1, Histogram::groups * Histogram::group, Histogram::group);
      },
      [&] { problem.check(counts.values()); });
}

const bench::Row rows[] = {
    {"groups/reduce", bench::Size::small, reduce},
    {"groups/matmul", bench::Size::small, matmul},
    {"groups/transpose", bench::Size::small, transpose},
    {"groups/histogram", bench::Size::small, histogram},
};

}  // namespace

int main(int argc, char** argv) {
  const auto describe = [] { return "OpenCL, driver " + session().version(); };
  return bench::run_rows({"intel", describe, [] { session().wait(); }}, argc, argv);
}
