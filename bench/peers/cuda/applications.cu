// The applications' kernels, with a thread for each index.
#include <cub/block/block_reduce.cuh>

#include "applications/rows.hpp"
#include "peers/cuda/support.cuh"

namespace bench {
namespace {

/// Small blocks fill a multiprocessor best when a kernel takes many registers.
constexpr int block = 128;

template <auto kernel, class Data>
__global__ void run(int count, const Data data) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) kernel(i, data);
}

/// Positive doubles are in the same order as their bits.
template <auto kernel, class Data>
__global__ void find_least(int count, const Data data, unsigned long long* least) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const double own = kernel(min(i, count - 1), data);
  const double found =
      cub::BlockReduce<double, block>().Reduce(own, [](double a, double b) { return fmin(a, b); });
  if (threadIdx.x == 0) atomicMin(least, __double_as_longlong(found));
}

__device__ unsigned long long least_bits;

struct Cuda {
  template <class T>
  using Buffer = DeviceVector<T>;

  template <auto kernel, class Data>
  static void for_each(int count, const Data& data) {
    run<kernel><<<blocks(count, block), block>>>(count, data);
  }

  template <auto kernel, class Data>
  static double minimum(int count, const Data& data) {
    static unsigned long long* const bits = [] {
      void* address = nullptr;
      check(cudaGetSymbolAddress(&address, least_bits));
      return static_cast<unsigned long long*>(address);
    }();
    check(cudaMemsetAsync(bits, 0xff, sizeof *bits));
    find_least<kernel><<<blocks(count, block), block>>>(count, data, bits);
    double least = 0;
    check(cudaMemcpy(&least, bits, sizeof least, cudaMemcpyDeviceToHost));
    return least;
  }
};

const ApplicationRows<Cuda> rows;

}  // namespace
}  // namespace bench
