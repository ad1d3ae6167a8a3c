// Checks the derivatives of the kernels that it is linked with: forward mode against differences, and reverse
// mode against forward mode. It prints the lines that lowerings.py reads.
#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <random>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "smooth.hpp"

namespace smooth {
namespace {

using Numbers = std::vector<Real>;
using Vector = kiln::Array<Real>;
/// `a`, `b`, the parameters and the state.
using Inputs = std::array<Numbers, 4>;

// The step of differences, and the tolerances.
constexpr bool is_double = sizeof(Real) == 8;
constexpr Real step = is_double ? 0x1p-23 : 0x1p-12;
constexpr double of_differences = is_double ? 1e-6 : 3e-2, of_rounding = is_double ? 1e-11 : 1e-4;

/// The layouts choose among a kernel's variants, and among the ways to add up its adjoints.
enum class Layout : std::uint8_t { dense, strided, aliased };

Numbers draw(std::mt19937& random, Index count) {
  Numbers numbers(static_cast<std::size_t>(count));
  for (Real& number : numbers) number = static_cast<Real>(static_cast<double>(random()) * 0x1p-31 - 1);
  return numbers;
}

Inputs draw_inputs(std::mt19937& random) {
  return {draw(random, 2 * cells), draw(random, cells), draw(random, parameter_count), draw(random, cells)};
}

auto on_device(const Inputs& x) {
  return std::tuple{kiln::to_device(x[0]), kiln::to_device(x[1]), kiln::to_device(x[2]),
                    kiln::to_device(x[3])};
}

double dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double norm(const Numbers& a) { return std::sqrt(dot(a, a)); }

void require(bool holds, const char* what, double found, double expected) {
  if (holds) return;
  char text[200];
  std::snprintf(text, sizeof text, "%s: %.15g, and not %.15g", what, found, expected);
  throw kiln::Error(text);
}

/// A branch may lie between the point and a neighbour, so each element may agree with the difference on
/// either side. Both are of second order.
template <class F>
void compare_with_differences(const F& f, const Inputs& x, const Inputs& v, const Numbers& y,
                              const Numbers& jv) {
  const auto moved = [&](Real distance) {
    Inputs point = x;
    for (std::size_t k = 0; k < x.size(); ++k) {
      for (std::size_t i = 0; i < x[k].size(); ++i) point[k][i] += distance * v[k][i];
    }
    return kiln::to_host(std::apply(f, on_device(point)));
  };
  const Numbers ahead = moved(step), far_ahead = moved(2 * step), back = moved(-step),
                far_back = moved(-2 * step);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double right = (4 * ahead[i] - 3 * y[i] - far_ahead[i]) / (2 * step);
    const double left = (3 * y[i] - 4 * back[i] + far_back[i]) / (2 * step);
    const double tolerance = of_differences * (1 + std::abs(y[i]) + std::abs(jv[i]));
    require(std::abs(jv[i] - right) <= tolerance || std::abs(jv[i] - left) <= tolerance,
            "a tangent differs from the differences", jv[i], right);
  }
}

void check(const Case& kernel, Layout layout) {
  std::mt19937 random(static_cast<unsigned>(layout));
  std::vector<int> cell_numbers(cells);
  for (int& number : cell_numbers) number = static_cast<int>(random() % cells);
  const auto picks = kiln::to_device(cell_numbers);
  const auto f = [&](const Vector& a, const Vector& b, const Vector& parameters, const Vector& state) {
    const Vector first = a.slice(layout == Layout::strided ? kiln::Slice{}.by(-2) : kiln::Slice{0, cells});
    const Arguments arguments{first,
                              layout == Layout::aliased ? a.slice(kiln::Slice{1, cells + 1}) : b,
                              parameters,
                              picks,
                              kiln::copy(state),
                              kiln::zeros<Real>(cells),
                              kiln::zeros<Real>(bin_count),
                              3 + static_cast<int>(layout)};
    kernel.launch(arguments);
    return kiln::concatenate({arguments.state, arguments.out, arguments.bins});
  };

  const Inputs x = draw_inputs(random), v = draw_inputs(random);
  const Numbers y = kiln::to_host(std::apply(f, on_device(x)));
  const auto same_value = [&](const char* what, const Vector& result) {
    const Numbers found = kiln::to_host(result);
    for (std::size_t i = 0; i < y.size(); ++i)
      require(std::abs(found[i] - y[i]) <= of_rounding * (1 + std::abs(y[i])), what, found[i], y[i]);
  };

  const auto [forward_value, tangent] = kiln::jvp(f, on_device(x), on_device(v));
  same_value("jvp changes a value", forward_value);
  const Numbers jv = kiln::to_host(tangent);
  compare_with_differences(f, x, v, y, jv);

  auto [reverse_value, pullback] =
      std::apply([&](const auto&... in) { return kiln::vjp(f, in...); }, on_device(x));
  same_value("vjp changes a value", reverse_value);
  const Numbers w = draw(random, std::ssize(y));
  const Inputs jtw = std::apply([](const auto&... each) { return Inputs{kiln::to_host(each)...}; },
                                pullback(kiln::to_device(w)));
  double backward = 0;
  for (std::size_t k = 0; k < v.size(); ++k) backward += dot(v[k], jtw[k]);
  require(std::abs(backward - dot(jv, w)) <= of_rounding * (1 + norm(jv) * norm(w)),
          "<v, J'w> differs from <Jv, w>", backward, dot(jv, w));
}

void run(const Case& kernel) {
  std::printf("%s: started\n", kernel.name);
  std::fflush(stdout);
  try {
    for (const Layout layout : {Layout::dense, Layout::strided, Layout::aliased}) check(kernel, layout);
    std::printf("%s: done\n", kernel.name);
  } catch (const kiln::Error& error) {
    std::string message = error.what();
    std::ranges::replace(message, '\n', ' ');
    std::printf("%s: error: %s\n", kernel.name, message.c_str());
  }
}

}  // namespace
}  // namespace smooth

/// The arguments name the kernels to check. With none, it checks all.
int main(int argc, char** argv) {
  const std::vector<std::string_view> names(argv + 1, argv + argc);
  for (const smooth::Case& kernel : smooth::cases()) {
    if (names.empty() || std::ranges::count(names, std::string_view(kernel.name)) != 0) smooth::run(kernel);
  }
}
