// The form of the wide rows. One entry makes a row for each of its types and forms:
//
//   const Rows square_root(
//       "sqrt", types<float, double>, {square, tall}, [](auto& x) { return kiln::sqrt(x.a); },
//       [](const auto& x, Index i) { return std::sqrt(x.a(i)); });
//
// The first function is timed on `Inputs`. The second says from `HostInputs` what element `i` of the result
// is, or takes that element too and says whether it is right. peers/wide has the same rows under the same
// names: wide/sqrt/f32/square, and so on.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <kiln/kiln.hpp>
#include <string>
#include <vector>

#include "harness/data.hpp"
#include "rows/placing.hpp"

namespace bench::wide {

using kiln::Array;
using kiln::Axis;
using kiln::bfloat16;
using kiln::half;
using Complex = std::complex<float>;

/// The shape of a row's matrices, at the small size and the large. Each has about 2^18 or 2^26 elements.
struct Form {
  const char* name;
  kiln::Shape<2> small, large;
};
inline const Form square{"square", {512, 512}, {8192, 8192}};
inline const Form odd{"odd", {262, 1001}, {67'041, 1001}};
inline const Form tall{"tall", {4096, 64}, {1 << 20, 64}};
inline const Form points{"points", {87'381, 3}, {22'369'621, 3}};
inline const Form flat{"flat", {8, 1 << 15}, {8, 1 << 23}};

template <class... T>
struct Types {};
template <class... T>
inline constexpr Types<T...> types;

template <class T>
std::string type_name() {
  if (std::is_same_v<T, bool>) return "bool";
  if (std::is_same_v<T, bfloat16>) return "bf16";
  const char* const integer = std::is_signed_v<T> ? "i" : "u";
  return (std::is_same_v<T, Complex> ? "c"
          : std::is_integral_v<T>    ? integer
                                     : "f") +
         std::to_string(8 * sizeof(T));
}

/// Floats are uniform in [0, 1). Integers have random bits, up to 30 or 52 of them.
template <class T>
T drawn(std::uint64_t seed, Index i) {
  if constexpr (std::is_same_v<T, Complex>) {
    return {random_float(seed, 2 * i), random_float(seed, 2 * i + 1)};
  } else if constexpr (std::is_same_v<T, double>) {
    return static_cast<double>(random_bits(seed, i) >> 11) * 0x1p-53;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr int bits = sizeof(T) == 8 ? 52 : std::min(std::numeric_limits<T>::digits, 30);
    return static_cast<T>(random_bits(seed, i) >> (64 - bits));
  } else {
    return static_cast<T>(random_float(seed, i));
  }
}

/// Random indices below `limit`: uniform, or `skewed` by a shift of 0 to 23 bits, so that the lowest are hot.
struct Indices {
  Index limit;
  bool skewed = false;

  Index operator()(Index i) const {
    const std::uint64_t bits = random_bits(9, i);
    return static_cast<Index>((bits >> 32) * limit >> 32 >> (skewed ? bits % 256 % 24 : 0));
  }
};

template <class T>
Array<T> random_vector(const Trial& trial, Index count, std::uint64_t seed) {
  const Array<T> vector = reserve<T>(trial, count);
  kiln::parallel_for(count, [seed](Index i, kiln::View<T> out) { out(i) = drawn<T>(seed, i); }, vector);
  return vector;
}

template <class T>
class Inputs {
 public:
  using Element = T;

  Inputs(const Trial& trial, Index height, Index width)
      : rows(height),
        columns(width),
        size(height * width),
        u(random_vector<T>(trial, size, 0)),
        v(random_vector<T>(trial, size, 1)),
        row(random_vector<T>(trial, width, 2)),
        a(u.reshape({height, width})),
        b(v.reshape({height, width})),
        column(random_vector<T>(trial, height, 3).unsqueezed(1)) {}

  /// The first call makes them, and is not timed.
  const Array<Index>& indices(Index count, Indices which) {
    if (indices_.empty()) indices_ = kiln::map(which, kiln::arange(count));
    return indices_;
  }

  const Index rows, columns, size;
  /// `u` and `v` are `a` and `b` as vectors. `row` and `column` broadcast against them.
  const Array<T> u, v, row;
  const Array<T, 2> a, b, column;
  /// For an input that a row makes itself, in its first call, which is not timed.
  Array<T> own;

 private:
  Array<Index> indices_;
};

/// What the host computes in.
template <class T>
using Exact = std::conditional_t<std::is_same_v<T, Complex>, std::complex<double>, double>;

/// `term(0)` to `term(count - 1)` combined by `op`, on all cores if they are many.
template <class Term, class Op = std::plus<>>
auto fold(Index count, const Term& term, const Op& op = {}) {
  const auto part = [&](const auto& value, Index from, Index to) {
    auto total = value(from);
    for (Index k = from + 1; k < to; ++k) total = op(total, value(k));
    return total;
  };
  constexpr Index parts = 1 << 16;
  if (count < 16 * parts) return part(term, 0, count);
  const auto totals = tabulate<decltype(term(0))>(
      parts, [&](Index k) { return part(term, count * k / parts, count * (k + 1) / parts); });
  return part([&](Index k) { return totals[k]; }, 0, parts);
}

/// Evenly spaced elements of an input.
template <class T>
struct Line {
  std::uint64_t seed;
  Index size, first = 0, step = 1;

  Exact<T> operator()(Index k) const { return static_cast<Exact<T>>(drawn<T>(seed, first + k * step)); }
  Line head(Index count) const { return {seed, count, first, step}; }

  auto sum(const auto& f) const {
    return fold(size, [&](Index k) { return f((*this)(k)); });
  }
  auto sum() const {
    return sum([](auto value) { return value; });
  }
  double count(const auto& holds) const {
    return sum([&](auto value) { return holds(value) ? 1.0 : 0.0; });
  }
  double max() const { return fold(size, *this, kiln::maximum); }
  double min() const { return fold(size, *this, kiln::minimum); }
  double mean() const { return sum() / static_cast<double>(size); }
  double variance() const {
    return sum([centre = mean()](double value) { return (value - centre) * (value - centre); }) /
           static_cast<double>(size);
  }
};

template <class T>
struct HostInputs {
  Index rows, columns, size = rows * columns;
  Line<T> a{0, size}, b{1, size}, row{2, columns}, column{3, rows};

  /// Row or column `number` of `a`: the line along that axis.
  Line<T> along(int axis, Index number) const {
    return axis == 1 ? Line<T>{0, columns, number * columns} : Line<T>{0, rows, number, columns};
  }
  /// The line through element `i`, and that element's place in it.
  Line<T> through(int axis, Index i) const { return along(axis, axis == 1 ? i / columns : i % columns); }
  Index place(int axis, Index i) const { return axis == 1 ? i % columns : i / columns; }
};

/// How a result is checked: at so many evenly spaced elements, the first and the last among them.
struct Check {
  Index samples = 257;
  /// 0 stands for that of the inputs' type.
  double tolerance = 0;
};
/// For a result each of whose elements depends on much of the input.
inline constexpr Check sparsely{.samples = 5};

struct Sample {
  Index index;
  std::complex<double> value;
};

template <class T>
std::vector<Sample> samples_of(const T& value, Index /*count*/) {
  return {{0, static_cast<Exact<T>>(value)}};
}
template <class T, int Rank>
std::vector<Sample> samples_of(const Array<T, Rank>& result, Index count) {
  expect(!result.empty(), "it is empty");
  const Array<T> elements = result.reshape({result.size()});
  std::vector<Sample> samples;
  const Index last = result.size() - 1;
  // An odd step comes to every column of a matrix.
  for (Index i = 0; i < last; i += last / (count - 1) | 1)
    samples.push_back({i, static_cast<Exact<T>>(elements.get(i))});
  samples.push_back({last, static_cast<Exact<T>>(elements.get(last))});
  return samples;
}

/// An expression is computed into a new array.
auto computed(const auto& result) {
  if constexpr (requires { result.operation(); }) {
    return kiln::copy(result);
  } else {
    return result;
  }
}

template <class T, class Expected>
void check_samples(const std::vector<Sample>& samples, const HostInputs<T>& host, const Expected& expected,
                   double tolerance) {
  constexpr bool precise = std::is_integral_v<T> || std::is_same_v<T, double>;
  if (tolerance == 0)
    tolerance = precise ? 1e-11 : std::is_same_v<T, bfloat16> ? 2e-2 : sizeof(T) == 2 ? 3e-3 : 1e-5;
  for (const auto [i, value] : samples) {
    if constexpr (std::is_invocable_v<const Expected&, const HostInputs<T>&, Index, double>) {
      expect(expected(host, i, value.real()), "element " + std::to_string(i));
    } else {
      const std::complex<double> wanted = expected(host, i);
      expect_near(value.real(), wanted.real(), tolerance, i);
      expect_near(value.imag(), wanted.imag(), tolerance, i);
    }
  }
}

/// Defining one at namespace scope adds its rows to the program.
class Rows {
 public:
  template <class... T>
  Rows(const std::string& name, Types<T...> /*types*/, const std::vector<Form>& forms, const auto& call,
       const auto& expected, Check check = {}) {
    for (const Form& form : forms) (add<T>(name, form, call, expected, check), ...);
  }

 private:
  template <class T>
  static void add(const std::string& name, const Form& form, auto call, auto expected, Check check) {
    const Row row("wide/" + name + "/" + type_name<T>() + "/" + form.name, [=](Trial& trial) {
      const HostInputs<T> host{trial.extent(form.small[0], form.large[0]),
                               trial.extent(form.small[1], form.large[1])};
      Inputs<T> inputs(trial, host.rows, host.columns);
      // The first result is the one that is checked, so a row may update its inputs.
      std::vector<Sample> samples;
      const auto timed = [&] {
        const auto result = computed(call(inputs));
        if (samples.empty()) samples = samples_of(result, check.samples);
      };
      trial.measure(timed, [&] { check_samples(samples, host, expected, check.tolerance); });
    });
  }
};

}  // namespace bench::wide
