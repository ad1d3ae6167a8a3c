// The applications' kernels, in OpenMP loops.
#include <limits>

#include "applications/rows.hpp"
#include "peers/host_buffer.hpp"

// Not every kernel can be vectorized.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

namespace bench {
namespace {

struct OpenMp {
  template <class T>
  using Buffer = HostBuffer<T>;

  template <auto kernel, class Data>
  static void for_each(int count, const Data& data) {
#pragma omp parallel for simd schedule(static) firstprivate(data)
    for (int i = 0; i < count; ++i) kernel(i, data);
  }

  template <auto kernel, class Data>
  static double minimum(int count, const Data& data) {
    double least = std::numeric_limits<double>::infinity();
#pragma omp parallel for simd schedule(static) firstprivate(data) reduction(min : least)
    for (int i = 0; i < count; ++i) least = std::min(least, kernel(i, data));
    return least;
  }
};

const ApplicationRows<OpenMp> rows;

}  // namespace
}  // namespace bench
