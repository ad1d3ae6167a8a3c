// The inputs of the array rows' native peers, the checks of their results, and how CUB is timed.
#pragma once

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "peers/cuda/support.cuh"
#include "problems/matrices.hpp"

namespace bench {

/// `call(scratch, bytes)` follows CUB's convention: given no scratch, it says how much it needs. That is
/// allocated beforehand.
template <class Call>
void measure(Trial& trial, Call call, const Action& check_result) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const DeviceVector<char> scratch(static_cast<Index>(bytes));
  trial.set_peer("cub");
  trial.measure([&] { check(call(scratch.data(), bytes)); }, check_result);
}

template <class T, int added>
struct Plus {
  __host__ __device__ T operator()(T value) const { return added == 0 ? value : value + added; }
};

struct Extents {
  int rows, columns;
};
inline Extents matrix_extents(const Trial& trial) { return trial.pick<Extents>({1000, 512}, {16000, 8192}); }
inline Extents long_extents(const Trial& trial) { return {trial.pick(1'000'000, 40'000'000), 3}; }

/// Random elements on the host and on the device. They are drawn once, for all rows of a size.
template <class T>
struct Input {
  static constexpr double tolerance = std::is_integral_v<T> ? 0 : 1e-3;

  explicit Input(const Trial& trial) : Input(trial, matrix_extents(trial)) {}
  Input(const Trial& trial, Extents extents) : count(extents.rows * extents.columns) {
    const auto& [on_host, on_device] =
        trial.size() == Size::small ? drawn<3'000'000>() : drawn<131'072'000>();
    host = std::span(on_host).first(count);
    device = on_device.data();
  }

  /// Calls `visit(line, i, sum)` with the running sum at each element `i` of each line along an axis.
  void scan_lines(Extents extents, int axis, const auto& visit) const {
    split_among_cores(axis == 1 ? extents.rows : extents.columns, [&](Index first, Index end) {
      const Extents part = axis == 1 ? Extents{int(end), extents.columns} : Extents{extents.rows, int(end)};
      std::vector<double> sums(end - first);
      for (Index row = axis == 1 ? first : 0; row < part.rows; ++row) {
        for (Index column = axis == 1 ? 0 : first; column < part.columns; ++column) {
          const Index line = axis == 1 ? row : column, i = row * extents.columns + column;
          visit(line, i, sums[line - first] += host[i]);
        }
      }
    });
  }
  void check_scans(const std::vector<T>& result, Extents extents, int axis) const {
    scan_lines(extents, axis,
               [&](Index /*line*/, Index i, double sum) { expect_near(result[i], sum, tolerance, i); });
  }
  void check_sums(const std::vector<T>& result, Extents extents, int axis, int added) const {
    const Index length = axis == 1 ? extents.columns : extents.rows;
    scan_lines(extents, axis, [&](Index line, Index i, double sum) {
      if (i == (axis == 1 ? line * length + length - 1 : count - extents.columns + line))
        expect_near(result[line], sum + added * length, tolerance, line);
    });
  }
  /// The keys are multiples of 2^-24, so their sum in double is exact in any order.
  void check_sorted(const std::vector<T>& result, Index length) const {
    on_all_cores(count / length, [&](Index row) {
      const auto total = [&](const T* keys) {
        return std::accumulate(keys + row * length, keys + (row + 1) * length, 0.0);
      };
      const T* const own = &result[row * length];
      expect(std::is_sorted(own, own + length) && total(result.data()) == total(host.data()),
             "the keys are not sorted");
    });
  }

  int count;
  std::span<const T> host;
  const T* device;

 private:
  struct Drawn {
    std::vector<T> on_host;
    DeviceVector<T> on_device{on_host};
  };

  template <Index most>
  static const Drawn& drawn() {
    static const Drawn once{tabulate<T>(most, [](Index i) {
      return std::is_integral_v<T> ? T(random_bits(0, i) % 21) - 10 : T(random_float(0, i));
    })};
    return once;
  }
};

}  // namespace bench
