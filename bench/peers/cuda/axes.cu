// The rows that reduce or scan along an axis: CUB's segmented forms, and plain kernels where those do badly.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <string>

#include "peers/cuda/array_inputs.cuh"

namespace bench {
namespace {

struct Times {
  int factor;
  __host__ __device__ int operator()(int value) const { return value * factor; }
};
// The matrix's rows have a power of two of elements.
struct ShiftedDown {
  int bits;
  __host__ __device__ int operator()(int value) const { return value >> bits; }
};

auto row_starts(Extents extents) {
  return thrust::make_transform_iterator(thrust::counting_iterator<int>(0), Times{extents.columns});
}

// A row of the long matrix, which lets CUB's one-dimensional forms work down its columns.
template <class T>
struct Triple {
  T x, y, z;

  __host__ __device__ Triple operator+(const Triple& b) const { return {x + b.x, y + b.y, z + b.z}; }
};
template <class T, int added>
struct PlusEach {
  __device__ Triple<T> operator()(const Triple<T>& row) const {
    return added == 0 ? row : row + Triple<T>{added, added, added};
  }
};

template <class T, int added>
__global__ void sum_triples(const Triple<T>* in, T* out, int rows) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows) out[i] = in[i].x + in[i].y + in[i].z + 3 * added;
}

template <class T>
__global__ void scan_triples(const Triple<T>* in, Triple<T>* out, int rows) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  const Triple<T> row = in[i];
  out[i] = {row.x, row.x + row.y, row.x + row.y + row.z};
}

// Each thread sums `share` rows of a column, and adds that to the result.
template <class T, int added>
__global__ void sum_columns(const T* in, T* out, int columns, int share) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  T sum = share * added;
#pragma unroll 10
  for (int row = 0; row < share; ++row) sum += in[(blockIdx.y * share + row) * columns + column];
  using Atomic = std::conditional_t<std::is_integral_v<T>, unsigned long long, T>;
  atomicAdd(reinterpret_cast<Atomic*>(out + column), static_cast<Atomic>(sum));
}

template <class T, int added>
void reduce_along(Trial& trial, Extents extents, int axis) {
  const Input<T> in(trial, extents);
  const DeviceVector<T> out(axis == 1 ? extents.rows : extents.columns);
  const auto check_result = [&] { in.check_sums(out.values(), extents, axis, added); };
  const auto* const triples = reinterpret_cast<const Triple<T>*>(in.device);
  if (extents.columns == 3 && axis == 1) {
    trial.measure(
        [&] { sum_triples<T, added><<<blocks(extents.rows, 256), 256>>>(triples, out.data(), extents.rows); },
        check_result);
  } else if (extents.columns == 3) {
    measure(
        trial,
        [&](void* scratch, std::size_t& bytes) {
          return cub::DeviceReduce::TransformReduce(scratch, bytes, triples,
                                                    reinterpret_cast<Triple<T>*>(out.data()), extents.rows,
                                                    cuda::std::plus<>(), PlusEach<T, added>(), Triple<T>{});
        },
        check_result);
  } else if (axis == 1) {
    measure(
        trial,
        [&](void* scratch, std::size_t& bytes) {
          const auto sum = [&](auto terms) {
            return cub::DeviceSegmentedReduce::Sum(scratch, bytes, terms, out.data(), extents.rows,
                                                   row_starts(extents), row_starts(extents) + 1);
          };
          if constexpr (added == 0) {
            return sum(in.device);
          } else {
            return sum(thrust::make_transform_iterator(in.device, Plus<T, added>()));
          }
        },
        check_result);
  } else {
    const int share = trial.pick(10, 100);
    trial.measure(
        [&] {
          check(cudaMemsetAsync(out.data(), 0, out.bytes()));
          sum_columns<T, added><<<dim3(extents.columns / 256, extents.rows / share), 256>>>(
              in.device, out.data(), extents.columns, share);
        },
        check_result);
  }
}

template <class T>
void scan_along(Trial& trial, Extents extents, int axis) {
  const Input<T> in(trial, extents);
  const DeviceVector<T> out(in.count);
  const auto check_result = [&] { in.check_scans(out.values(), extents, axis); };
  const auto* const triples = reinterpret_cast<const Triple<T>*>(in.device);
  auto* const results = reinterpret_cast<Triple<T>*>(out.data());
  if (extents.columns == 3 && axis == 1)
    return trial.measure(
        [&] { scan_triples<<<blocks(extents.rows, 256), 256>>>(triples, results, extents.rows); },
        check_result);
  const auto row_numbers = thrust::make_transform_iterator(thrust::counting_iterator<int>(0),
                                                           ShiftedDown{__builtin_ctz(extents.columns)});
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        if (axis == 0)
          return cub::DeviceScan::InclusiveScan(scratch, bytes, triples, results, cuda::std::plus<>(),
                                                extents.rows);
        return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, row_numbers, in.device, out.data(),
                                                  in.count);
      },
      check_result);
}

// No library scans down the columns of a wide matrix, so accumulate/*/dims=2 has no peer.
template <class T>
std::vector<Row> axis_rows(const std::string& type) {
  std::vector<Row> rows;
  for (const int axis : {0, 1}) {
    for (const auto extents_of : {matrix_extents, long_extents}) {
      const std::string name =
          type + (axis == 1 ? "/dims=1" : "/dims=2") + (extents_of == long_extents ? "L" : "");
      rows.emplace_back("reduce/" + name,
                        [=](Trial& trial) { reduce_along<T, 0>(trial, extents_of(trial), axis); });
      rows.emplace_back("mapreduce/" + name,
                        [=](Trial& trial) { reduce_along<T, 1>(trial, extents_of(trial), axis); });
      if (axis == 1 || extents_of == long_extents)
        rows.emplace_back("accumulate/" + name,
                          [=](Trial& trial) { scan_along<T>(trial, extents_of(trial), axis); });
    }
  }
  return rows;
}

const std::vector<Row> all_axis_rows[] = {axis_rows<float>("Float32"), axis_rows<std::int64_t>("Int64")};

const Row findmin_rows_row("findmin/2d", [](Trial& trial) {
  const Extents extents = matrix_extents(trial);
  const Input<float> in(trial);
  const DeviceVector<cub::KeyValuePair<int, float>> out(extents.rows);
  const auto check_result = [&] {
    const auto found = out.values();
    on_all_cores(extents.rows, [&](Index row) {
      const auto own = in.host.subspan(row * extents.columns, extents.columns);
      expect_near(found[row].key, std::ranges::min_element(own) - own.begin(), 0, row);
    });
  };
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceSegmentedReduce::ArgMin(scratch, bytes, in.device, out.data(), extents.rows,
                                                  row_starts(extents), row_starts(extents) + 1);
      },
      check_result);
});

}  // namespace
}  // namespace bench
