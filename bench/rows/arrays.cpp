// The rows of the array library's reductions, copies, expressions and random numbers.
#include <cstdint>
#include <kiln/kiln.hpp>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "rows/array_inputs.hpp"

namespace bench {
namespace {

void expect_input(const std::vector<float>& result, Index count) {
  expect_elements(result, count, [](Index i) { return element<float>(0, i); });
}

// Reductions.

/// The sum of `added` and each of `count` elements of the input.
template <class T>
double sum_of_input(Index first, Index step, Index count, int added) {
  const auto sum_of_part = [=](Index from, Index to) {
    double total = 0;
    for (Index k = from; k < to; ++k) total += static_cast<double>(element<T>(0, first + k * step) + added);
    return total;
  };
  constexpr Index parts = 1 << 16;
  if (count < 16 * parts) return sum_of_part(0, count);
  const auto totals = tabulate<double>(
      parts, [=](Index part) { return sum_of_part(count * part / parts, count * (part + 1) / parts); });
  return std::accumulate(totals.begin(), totals.end(), 0.0);
}

template <class T>
constexpr double sum_tolerance = std::is_integral_v<T> ? 0 : 2e-6;

template <int added, class E>
auto terms_of(const E& x) {
  if constexpr (added == 0) {
    return x;
  } else {
    return x + added;
  }
}

template <class T, int added>
void sum_everything(Trial& trial) {
  const Array<T> x = input<T>(trial, Shape(matrix_shape(trial).count()));
  trial.set_bytes(x.size() * Index{sizeof(T)});
  T total{};
  trial.measure([&] { total = kiln::sum(terms_of<added>(x)); },
                [&] { expect_near(total, sum_of_input<T>(0, 1, x.size(), added), sum_tolerance<T>); });
}

template <class T, int added>
void sum_along(Trial& trial, const Shape<2>& shape, int axis) {
  const Array<T, 2> x = input<T>(trial, shape);
  const Index outputs = shape[1 - axis];
  trial.set_bytes((x.size() + outputs) * Index{sizeof(T)});
  const auto expected = [&](Index i) {
    return sum_of_input<T>(i * x.stride(1 - axis), x.stride(axis), shape[axis], added);
  };
  measure_new(
      trial, [&] { return kiln::sum(terms_of<added>(x), Axis{axis}); },
      [&](const std::vector<T>& sums) { expect_elements(sums, outputs, expected, sum_tolerance<T>); });
}

/// The names count axes as a column-major language does: dims=1 is the contiguous one.
template <class T, int added>
std::vector<Row> sum_rows(const std::string& name) {
  const auto along = [](auto shape_of, int axis) {
    return [=](Trial& trial) { sum_along<T, added>(trial, shape_of(trial), axis); };
  };
  return {{name + "/1d", sum_everything<T, added>},
          {name + "/dims=1", along(matrix_shape, 1)},
          {name + "/dims=2", along(matrix_shape, 0)},
          {name + "/dims=1L", along(long_shape, 1)},
          {name + "/dims=2L", along(long_shape, 0)}};
}

const std::vector<Row> all_sum_rows[] = {
    sum_rows<float, 0>("reduce/Float32"), sum_rows<float, 1>("mapreduce/Float32"),
    sum_rows<std::int64_t, 0>("reduce/Int64"), sum_rows<std::int64_t, 1>("mapreduce/Int64")};

Index index_of_least(Index first, Index count) {
  Index best = 0;
  float least = std::numeric_limits<float>::infinity();
  for (Index k = 0; k < count; ++k) {
    const auto value = element<float>(0, first + k);
    if (value < least) best = k;
    if (value < least) least = value;
  }
  return best;
}

const Row findmin_row("findmin/1d", [](Trial& trial) {
  const Array<float> x = input<float>(trial, Shape(matrix_shape(trial).count()));
  trial.set_bytes(x.size() * 4);
  kiln::Found<float> found{};
  trial.measure([&] { found = kiln::findmin(x); },
                [&] {
                  expect(found.index == index_of_least(0, x.size()), "it is not the first least element");
                  expect_near(found.value, element<float>(0, found.index), 0);
                });
});

const Row findmin_rows_row("findmin/2d", [](Trial& trial) {
  const Array<float, 2> x = input<float>(trial, matrix_shape(trial));
  trial.set_bytes(x.size() * 4);
  const Index length = x.extent(1);
  trial.measure([&] { kiln::findmin(x, Axis{1}); },
                [&] {
                  const auto [values, indices] = kiln::findmin(x, Axis{1});
                  const std::vector<Index> at = kiln::to_host(indices);
                  expect_elements(at, x.extent(0),
                                  [&](Index i) { return index_of_least(i * length, length); });
                  expect_elements(kiln::to_host(values), x.extent(0),
                                  [&](Index i) { return element<float>(0, i * length + at[i]); });
                });
});

// Expressions and copies.

const Row fused_row("fused/a+b*c", [](Trial& trial) {
  const Shape<2> shape = matrix_shape(trial);
  const Array<float, 2> a = input<float>(trial, shape, 0), b = input<float>(trial, shape, 1),
                        c = input<float>(trial, shape, 2);
  trial.set_bytes(4 * a.size() * 4);
  const auto expected = [](Index i) {
    return element<float>(0, i) + element<float>(1, i) * element<float>(2, i);
  };
  measure_new(
      trial, [&] { return Array<float, 2>(a + b * c); },
      [&](const std::vector<float>& result) { expect_elements(result, a.size(), expected, 2e-7); });
});

const Row broadcast_row("broadcast", [](Trial& trial) {
  const Array<float, 2> x = input<float>(trial, matrix_shape(trial));
  trial.set_bytes(x.size() * 4);
  trial.measure([&] { x.fill(0); },
                [&] { expect_elements(kiln::to_host(x), x.size(), [](Index) { return 0; }); });
});

const Row construct_row("construct", Size::small, [](Trial& trial) {
  Index size = 0;
  trial.measure_batch(
      1000, [&] { size = kiln::empty<std::int64_t>(1).size(); },
      [&] { expect(size == 1, "it is not one element"); });
});

template <int Rank>
void permute(Trial& trial, const Shape<Rank>& shape, const Shape<Rank>& order) {
  const Array<float, Rank> x = input<float>(trial, shape);
  trial.set_bytes(2 * x.size() * 4);
  const auto expected = [&](Index i) {
    Index source = 0;
    for (int axis = Rank - 1; axis >= 0; i /= shape[order[axis--]]) {
      source += i % shape[order[axis]] * x.strides()[order[axis]];
    }
    return element<float>(0, source);
  };
  measure_new(
      trial, [&] { return kiln::permute(x, order); },
      [&](const std::vector<float>& result) { expect_elements(result, x.size(), expected); });
}

const Row permute_2d_row("permutedims/2d", [](Trial& trial) { permute(trial, matrix_shape(trial), {1, 0}); });
const Row permute_3d_row("permutedims/3d", [](Trial& trial) {
  permute<3>(trial, {trial.extent(25, 400), trial.extent(40, 40), matrix_shape(trial)[1]}, {1, 2, 0});
});
const Row permute_4d_row("permutedims/4d", [](Trial& trial) {
  const Index ten = trial.extent(10, 10);
  permute<4>(trial, {trial.extent(10, 160), ten, ten, matrix_shape(trial)[1]}, {1, 0, 3, 2});
});

void duplicate(Trial& trial, const Array<float, 2>& x) {
  trial.set_bytes(2 * x.size() * 4);
  const auto make = [&] {
    if (x.memory_kind() == MemoryKind::device) return kiln::copy(x);
    auto result = kiln::empty<float>(x.shape(), x.memory_kind());
    result.assign(x);
    return result;
  };
  measure_new(trial, make, [&](const std::vector<float>& result) { expect_input(result, x.size()); });
}

void copy_in(Trial& trial, const Array<float, 2>& x) {
  const std::vector<float> host = random_floats(x.size());
  x.fill(0);
  trial.set_bytes(x.size() * 4);
  trial.measure([&] { kiln::transfer(x, host); }, [&] { expect_input(kiln::to_host(x), x.size()); });
}

void copy_out(Trial& trial, const Array<float, 2>& x) {
  std::vector<float> host(x.size());
  trial.set_bytes(x.size() * 4);
  trial.measure([&] { kiln::transfer(host, x); }, [&] { expect_input(host, x.size()); });
}

void copy_within(Trial& trial, const Array<float, 2>& x) {
  const Array<float, 2> y = input<float>(trial, x.shape(), 1, x.memory_kind());
  trial.set_bytes(2 * x.size() * 4);
  trial.measure([&] { y.assign(x); }, [&] { expect_input(kiln::to_host(y), x.size()); });
}

void read_scalars(Trial& trial, const Array<float, 2>& x) {
  std::vector<float> first(10);
  trial.measure(
      [&] {
        for (Index i = 0; i < 10; ++i) first[i] = x.get(0, i);
      },
      [&] { expect_input(first, 10); });
}

std::vector<Row> storage_rows(const std::string& prefix, MemoryKind kind) {
  const auto on_matrix = [kind](auto body) {
    return [=](Trial& trial) {
      if (kind == MemoryKind::unified && !kiln::current_device().capabilities().unified_memory) {
        return trial.skip("the device has no unified memory");
      }
      body(trial, input<float>(trial, matrix_shape(trial), 0, kind));
    };
  };
  return {{prefix + "copy", on_matrix(duplicate)},
          {prefix + "copyto!/cpu_to_gpu", on_matrix(copy_in)},
          {prefix + "copyto!/gpu_to_cpu", on_matrix(copy_out)},
          {prefix + "copyto!/gpu_to_gpu", on_matrix(copy_within)},
          {prefix + "iteration/scalar", on_matrix(read_scalars)}};
}

const std::vector<Row> all_storage_rows[] = {storage_rows("", MemoryKind::device),
                                             storage_rows("shared/", MemoryKind::unified)};

// Random numbers.

/// Checks a distribution by its mean and variance, each to within about six standard errors.
template <class T>
void expect_moments(const std::vector<T>& draws, double scale, double mean, double variance) {
  double sum = 0;
  double squares = 0;
  for (const T draw : draws) {
    const double deviation = static_cast<double>(draw) * scale - mean;
    sum += deviation;
    squares += deviation * deviation;
  }
  const auto count = static_cast<double>(draws.size());
  expect_near(sum / count, 0, 6 * std::sqrt(variance / count));
  expect_near(squares / count, variance, 9 * variance / std::sqrt(count));
}

/// `draw` takes a shape or `into(array)`.
template <class T>
std::vector<Row> random_rows(const std::string& name, const std::string& type, auto draw, auto check) {
  const auto fresh = [=](Trial& trial) {
    const Index count = matrix_shape(trial).count();
    trial.set_bytes(count * Index{sizeof(T)});
    measure_new(trial, [&] { return draw(count); }, check);
  };
  const auto in_place = [=](Trial& trial) {
    const Array<T, 2> x = input<T>(trial, matrix_shape(trial));
    x.fill(0);
    trial.set_bytes(x.size() * Index{sizeof(T)});
    trial.measure([&] { draw(kiln::into(x)); }, [&] { check(kiln::to_host(x)); });
  };
  return {{name + "/" + type, fresh}, {name + "!/" + type, in_place}};
}

const std::vector<Row> all_random_rows[] = {
    random_rows<float>(
        "rand", "Float32", [](const auto& where) { return kiln::rand<float>(where); },
        [](const auto& draws) { expect_moments(draws, 1, 0.5, 1.0 / 12); }),
    random_rows<std::int64_t>(
        "rand", "Int64", [](const auto& where) { return kiln::rand<std::int64_t>(where); },
        [](const auto& draws) { expect_moments(draws, 0x1p-64, 0, 1.0 / 12); }),
    random_rows<float>(
        "randn", "Float32", [](const auto& where) { return kiln::randn<float>(where); },
        [](const auto& draws) { expect_moments(draws, 1, 0, 1); })};

}  // namespace
}  // namespace bench
