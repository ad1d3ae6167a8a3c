// CUB on the one-dimensional rows. Its results stay on the device, and its scratch is allocated beforehand.
#include <thrust/iterator/counting_iterator.h>

#include <algorithm>
#include <cub/cub.cuh>
#include <numeric>

#include "peers/cuda/support.cuh"
#include "problems/matrices.hpp"
#include "problems/streams.hpp"

namespace bench {
namespace {

// `call(scratch, bytes)` follows CUB's convention: given no scratch, it says how much it needs.
template <class Call>
void measure(Trial& trial, Call call, const Action& check_result) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const DeviceVector<char> scratch(static_cast<Index>(bytes));
  trial.set_peer("cub");
  trial.measure([&] { check(call(scratch.data(), bytes)); }, check_result);
}

template <class T>
struct Input {
  explicit Input(Trial& trial)
      : count(static_cast<int>(Matrix(trial, 0).count)), host(draw(count)), device(host) {}

  static std::vector<T> draw(Index count) {
    if constexpr (std::is_integral_v<T>) {
      return random_integers<T>(count, -10, 10);
    } else {
      return random_floats(count);
    }
  }

  int count;
  std::vector<T> host;
  DeviceVector<T> device;
};

template <class T>
constexpr double tolerance = std::is_integral_v<T> ? 0 : 1e-3;

template <class T>
void measure_reduce(Trial& trial) {
  const Input<T> in(trial);
  const DeviceVector<T> out(1);
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, in.device.data(), out.data(), in.count);
      },
      [&] {
        expect_near(out.values()[0], std::accumulate(in.host.begin(), in.host.end(), 0.0), tolerance<T>);
      });
}

template <class T>
void measure_scan(Trial& trial) {
  const Input<T> in(trial);
  const DeviceVector<T> out(in.count);
  std::vector<double> totals(in.count);
  std::inclusive_scan(in.host.begin(), in.host.end(), totals.begin(), std::plus<double>(), 0.0);
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, in.device.data(), out.data(), in.count);
      },
      [&] { expect_elements(out.values(), in.count, [&](Index i) { return totals[i]; }, tolerance<T>); });
}

// Keeps source[i] where a random mask is true. `value(i)` is what the source holds.
template <class T, class Source, class Value>
void measure_select(Trial& trial, int count, Source source, Value value) {
  const std::vector<char> flags = random_integers<char>(count, 0, 1, 1);
  const DeviceVector<char> mask(flags);
  const DeviceVector<T> out(count);
  const DeviceVector<int> kept(1);
  const auto check_result = [&] {
    std::vector<T> expected(count);
    int length = 0;
    for (int i = 0; i < count; ++i) {
      expected[length] = value(i);
      length += flags[i];
    }
    expected.resize(length);
    std::vector<T> result = out.values();
    result.resize(kept.values()[0]);
    expect(result == expected, "the selection differs");
  };
  const bool* is_kept = reinterpret_cast<const bool*>(mask.data());
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceSelect::Flagged(scratch, bytes, source, is_kept, out.data(), kept.data(), count);
      },
      check_result);
}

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

const Row reduce_floats_row("reduce/Float32/1d", measure_reduce<float>);
const Row reduce_integers_row("reduce/Int64/1d", measure_reduce<std::int64_t>);
const Row scan_floats_row("accumulate/Float32/1d", measure_scan<float>);
const Row scan_integers_row("accumulate/Int64/1d", measure_scan<std::int64_t>);

const Row findmin_row("findmin/1d", [](Trial& trial) {
  const Input<float> in(trial);
  const Floats value(1);
  const DeviceVector<std::int64_t> position(1);
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::ArgMin(scratch, bytes, in.device.data(), value.data(), position.data(),
                                         in.count);
      },
      [&] {
        expect_near(position.values()[0], std::min_element(in.host.begin(), in.host.end()) - in.host.begin(),
                    0);
      });
});

const Row logical_row("logical", [](Trial& trial) {
  const Input<float> in(trial);
  measure_select<float>(trial, in.count, in.device.data(), [&](int i) { return in.host[i]; });
});

const Row findall_row("findall/bool", [](Trial& trial) {
  const int count = static_cast<int>(Matrix(trial, 0).count);
  measure_select<std::int64_t>(trial, count, thrust::counting_iterator<std::int64_t>(0),
                               [](int i) { return i; });
});

const Row sort_row("sorting/1d", [](Trial& trial) {
  const Input<float> in(trial);
  const Floats out(in.count);
  // The keys are multiples of 2^-24, so their sum in double is exact in any order.
  const auto total = [](const std::vector<float>& keys) {
    return std::accumulate(keys.begin(), keys.end(), 0.0);
  };
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, in.device.data(), out.data(), in.count);
      },
      [&] {
        const std::vector<float> keys = out.values();
        expect(std::is_sorted(keys.begin(), keys.end()) && total(keys) == total(in.host),
               "the keys are not sorted");
      });
});

}  // namespace
}  // namespace bench
