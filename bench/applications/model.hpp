// What an application needs of a programming model, so that Kiln, nvcc and OpenMP build the same kernels.
//
// A kernel is a function of an index and of plain data. A model has:
//
//   Buffer<T>                    made from a vector, with data() and values()
//   for_each<kernel>(n, data)    queues kernel(i, data) for each i below n
//   minimum<kernel>(n, data)     waits, and returns the least of the positive results of those calls
#pragma once

#include <vector>

#include "harness/data.hpp"

// nvcc must be told which functions run on a GPU.
#ifdef __CUDACC__
#define BENCH_KERNEL __host__ __device__ __forceinline__
#else
#define BENCH_KERNEL inline
#endif

namespace bench {

/// Plain loops on the host, for results to check against.
struct PlainLoops {
  template <class T>
  class Buffer {
   public:
    explicit Buffer(std::vector<T> values) : values_(std::move(values)) {}
    T* data() { return values_.data(); }
    const std::vector<T>& values() const { return values_; }

   private:
    std::vector<T> values_;
  };

  template <auto kernel, class Data>
  static void for_each(int count, const Data& data) {
    on_all_cores(count, [&](Index i) { kernel(static_cast<int>(i), data); });
  }

  template <auto kernel, class Data>
  static double minimum(int count, const Data& data) {
    double least = kernel(0, data);
    for (int i = 1; i < count; ++i) least = std::fmin(least, kernel(i, data));
    return least;
  }
};

template <class Model, class T>
using Buffer = typename Model::template Buffer<T>;

}  // namespace bench
