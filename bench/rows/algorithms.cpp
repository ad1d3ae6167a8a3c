// The rows of the array library's scans, searches and sorts.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "array_inputs.hpp"
#include "compaction.hpp"

namespace bench {
namespace {

Shape<1> vector_shape(const Trial& trial) { return matrix_shape(trial).count(); }

// Scans.

template <class T>
void accumulate(Trial& trial, const Shape<2>& shape, int axis) {
  const Array<T, 2> x = input<T>(trial, shape);
  trial.set_bytes(2 * x.size() * Index{sizeof(T)});
  const auto check = [&](const std::vector<T>& result) {
    std::vector<double> sums(shape[1 - axis]);
    for (Index row = 0, i = 0; row < shape[0]; ++row) {
      for (Index column = 0; column < shape[1]; ++column, ++i) {
        double& sum = sums[axis == 0 ? column : row];
        sum += static_cast<double>(element<T>(0, i));
        expect_near(static_cast<double>(result[i]), sum, std::is_integral_v<T> ? 0 : 4e-6, i);
      }
    }
  };
  measure_new(trial, [&] { return kiln::cumsum(x, Axis{axis}); }, check);
}

template <class T>
std::vector<Row> accumulate_rows(const std::string& type) {
  const std::string name = "accumulate/" + type;
  return {
      {name + "/1d", [](Trial& trial) { accumulate<T>(trial, {1, vector_shape(trial)[0]}, 1); }},
      {name + "/dims=1", [](Trial& trial) { accumulate<T>(trial, matrix_shape(trial), 1); }},
      {name + "/dims=2", [](Trial& trial) { accumulate<T>(trial, matrix_shape(trial), 0); }},
      {name + "/dims=1L", [](Trial& trial) { accumulate<T>(trial, long_shape(trial), 1); }},
      {name + "/dims=2L", [](Trial& trial) { accumulate<T>(trial, long_shape(trial), 0); }},
  };
}

const auto float_scans = accumulate_rows<float>("Float32");
const auto integer_scans = accumulate_rows<std::int64_t>("Int64");

// Searches.

bool coin(Index i) { return element<float>(1, i) < 0.5F; }
bool is_odd(Index i) { return (element<std::int64_t>(0, i) & 1) != 0; }

Array<bool> coins(const Trial& trial) {
  const auto mask = reserve<bool>(trial, vector_shape(trial)[0]);
  kiln::parallel_for(mask.size(), [](Index i, kiln::View<bool> out) { out(i) = coin(i); }, mask);
  return mask;
}

/// Checks that `result` is `value(i)` for each `i` below `count` that `holds`.
template <class T>
void expect_selected(const std::vector<T>& result, Index count, bool (*holds)(Index), T (*value)(Index)) {
  std::size_t next = 0;
  bool right = true;
  for (Index i = 0; i < count; ++i) {
    const bool selected = holds(i);
    const bool matches = next < result.size() && result[next] == value(i);
    right = right && (matches || !selected);
    next += selected ? 1 : 0;
  }
  expect(right && next == result.size(), "these are not the selected elements");
}

template <class Condition>
void find_all(Trial& trial, const Condition& condition, bool (*holds)(Index), Index input_bytes) {
  trial.set_bytes(condition.size() * (input_bytes + 4));
  measure_new(
      trial, [&] { return kiln::find_all(condition); },
      [&](const std::vector<Index>& result) {
        expect_selected<Index>(result, condition.size(), holds, [](Index i) { return i; });
      });
}

/// Clears the first three quarters of `values`, since a search that stops at once measures only a launch.
template <class T>
void find_first(Trial& trial, const Array<T>& values, const auto& condition_of, bool (*holds)(Index)) {
  Index expected = values.size() * 3 / 4;
  values.slice(kiln::Slice{0, expected}).fill(T{});
  trial.set_bytes(expected * Index{sizeof(T)});
  while (!holds(expected)) ++expected;
  std::optional<Index> found;
  trial.measure([&] { found = kiln::find_first(condition_of(values)); },
                [&] { expect(found == expected, "that is not the first"); });
}

auto odd_integers(const Trial& trial) { return input<std::int64_t>(trial, vector_shape(trial)) & 1; }

const Row find_all_bool("findall/bool", [](Trial& trial) { find_all(trial, coins(trial), coin, 1); });
const Row find_all_int("findall/int", [](Trial& trial) { find_all(trial, odd_integers(trial), is_odd, 8); });
const Row find_first_bool("findfirst/bool",
                          [](Trial& trial) { find_first(trial, coins(trial), std::identity(), coin); });
const Row find_first_int("findfirst/int", [](Trial& trial) {
  find_first(
      trial, input<std::int64_t>(trial, vector_shape(trial)), [](const auto& x) { return x & 1; }, is_odd);
});

template <class Filter>
void logical(Trial& trial, const Filter& filter) {
  const Array<float> x = input<float>(trial, vector_shape(trial));
  const Array<bool> mask = coins(trial);
  trial.set_bytes(x.size() * (4 + 1 + 2));
  measure_new(
      trial, [&] { return filter(x, mask); },
      [&](const std::vector<float>& result) {
        expect_selected<float>(result, x.size(), coin, [](Index i) { return element<float>(0, i); });
      });
}

const Row library_filter("logical", [](Trial& trial) {
  logical(trial, [](const auto& x, const auto& mask) { return kiln::filter(x, mask); });
});
// The same, by the example that builds it from the group pieces.
const Row example_filter("logical/from-pieces", [](Trial& trial) { logical(trial, compact<float>); });

// Sorts.

void sort(Trial& trial, const Shape<2>& shape) {
  const Array<float, 2> x = input<float>(trial, shape);
  const auto check = [&](const std::vector<float>& result) {
    // A sum of hashes does not depend on the order, and changes with any element.
    const auto hash = [](float value) { return random_bits(2, std::bit_cast<std::uint32_t>(value)); };
    for (Index first = 0; first < x.size(); first += shape[1]) {
      std::uint64_t difference = 0;
      for (Index i = first; i < first + shape[1]; ++i)
        difference += hash(result[i]) - hash(element<float>(0, i));
      expect(difference == 0, "a row has other elements than its input");
      expect(std::is_sorted(&result[first], &result[first] + shape[1]), "a row is not sorted");
    }
  };
  measure_new(trial, [&] { return kiln::sort(x); }, check);
}

const Row sort_vector("sorting/1d", [](Trial& trial) { sort(trial, {1, vector_shape(trial)[0]}); });
const Row sort_rows("sorting/2d", [](Trial& trial) { sort(trial, matrix_shape(trial)); });
const Row sort_sixteen_million("sorting/2^24", Size::small,
                               [](Trial& trial) { sort(trial, {1, Index{1} << 24}); });

}  // namespace
}  // namespace bench
