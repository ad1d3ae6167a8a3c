// CUB on the one-dimensional rows. Its results stay on the device.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>

#include "peers/cuda/array_inputs.cuh"
#include "problems/streams.hpp"

namespace bench {
namespace {

template <class T, int added>
void measure_reduce(Trial& trial) {
  const Input<T> in(trial);
  const DeviceVector<T> out(1);
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        if constexpr (added == 0)
          return cub::DeviceReduce::Sum(scratch, bytes, in.device, out.data(), in.count);
        return cub::DeviceReduce::TransformReduce(scratch, bytes, in.device, out.data(), in.count,
                                                  cuda::std::plus<T>(), Plus<T, added>(), T{});
      },
      [&] { in.check_sums(out.values(), {in.count, 1}, 0, added); });
}

template <class T>
void measure_scan(Trial& trial) {
  const Input<T> in(trial);
  const DeviceVector<T> out(in.count);
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, in.device, out.data(), in.count);
      },
      [&] { in.check_scans(out.values(), {in.count, 1}, 0); });
}

// Keeps `source[i]`, which is `value(i)`, where `flags[i]` is true, as `is_kept(i)` says.
template <class T>
void measure_select(Trial& trial, int count, auto source, auto value, auto flags, auto is_kept) {
  const DeviceVector<T> out(count);
  const DeviceVector<int> kept(1);
  const auto check_result = [&] {
    const std::vector<T> result = out.values();
    int length = 0, wrong = 0;
    for (int i = 0; i < count; ++i) {
      wrong += is_kept(i) & (result[length] != value(i));
      length += is_kept(i);
    }
    expect(wrong == 0 && length == kept.values()[0], "the selection differs");
  };
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceSelect::Flagged(scratch, bytes, source, flags, out.data(), kept.data(), count);
      },
      check_result);
}

// The same by a random mask.
template <class T>
void measure_masked(Trial& trial, int count, auto source, auto value) {
  const std::vector<char> flags = random_integers<char>(count, 0, 1, 1);
  const DeviceVector<char> mask(flags);
  measure_select<T>(trial, count, source, value, reinterpret_cast<const bool*>(mask.data()),
                    [&](int i) { return flags[i] != 0; });
}

struct IsOdd {
  __host__ __device__ bool operator()(std::int64_t value) const { return (value & 1) != 0; }
};
struct MultiplyAdd {
  __device__ float operator()(float a, float b, float c) const { return a + b * c; }
};

const Row sum_row("bandwidth/sum", [](Trial& trial) {
  const Streams problem(trial, 1);
  const Floats x(problem.x()), out(1);
  const int count = static_cast<int>(problem.count);
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, x.data(), out.data(), count);
      },
      [&] { problem.check_sum(out.values()[0]); });
});

const Row copy_row("copy", [](Trial& trial) {
  const Matrix problem(trial, 2);
  const Floats in(problem.input()), out(problem.count);
  trial.measure([&] { check(cudaMemcpyAsync(out.data(), in.data(), in.bytes(), cudaMemcpyDeviceToDevice)); },
                [&] { problem.check_copy(out.values()); });
});

const Row sum_rows[] = {{"reduce/Float32/1d", measure_reduce<float, 0>},
                        {"reduce/Int64/1d", measure_reduce<std::int64_t, 0>},
                        {"mapreduce/Float32/1d", measure_reduce<float, 1>},
                        {"mapreduce/Int64/1d", measure_reduce<std::int64_t, 1>},
                        {"accumulate/Float32/1d", measure_scan<float>},
                        {"accumulate/Int64/1d", measure_scan<std::int64_t>}};

const Row fused_row("fused/a+b*c", [](Trial& trial) {
  const Matrix problem(trial, 4);
  const Floats a(problem.input(0)), b(problem.input(1)), c(problem.input(2)), out(problem.count);
  const auto expected = [](Index i) { return random_float(0, i) + random_float(1, i) * random_float(2, i); };
  trial.set_peer("cub");
  trial.measure(
      [&] {
        check(cub::DeviceTransform::Transform(cuda::std::tuple(a.data(), b.data(), c.data()), out.data(),
                                              static_cast<int>(problem.count), MultiplyAdd()));
      },
      [&] { expect_elements(out.values(), problem.count, expected, 2e-7); });
});

const Row findmin_row("findmin/1d", [](Trial& trial) {
  const Input<float> in(trial);
  const Floats value(1);
  const DeviceVector<std::int64_t> position(1);
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::ArgMin(scratch, bytes, in.device, value.data(), position.data(), in.count);
      },
      [&] { expect_near(position.values()[0], std::ranges::min_element(in.host) - in.host.begin(), 0); });
});

const Row logical_row("logical", [](Trial& trial) {
  const Input<float> in(trial);
  measure_masked<float>(trial, in.count, in.device, [&](int i) { return in.host[i]; });
});

const Row findall_row("findall/bool", [](Trial& trial) {
  const int count = static_cast<int>(Matrix(trial, 0).count);
  measure_masked<std::int64_t>(trial, count, thrust::counting_iterator<std::int64_t>(0),
                               [](int i) { return i; });
});

const Row findall_odd_row("findall/int", [](Trial& trial) {
  const Input<std::int64_t> in(trial);
  measure_select<std::int64_t>(
      trial, in.count, thrust::counting_iterator<std::int64_t>(0), [](int i) { return i; },
      thrust::make_transform_iterator(in.device, IsOdd()), [&](int i) { return IsOdd()(in.host[i]); });
});

const Row sort_row("sorting/1d", [](Trial& trial) {
  const Input<float> in(trial);
  const Floats out(in.count);
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, in.device, out.data(), in.count);
      },
      [&] { in.check_sorted(out.values(), in.count); });
});

}  // namespace
}  // namespace bench
