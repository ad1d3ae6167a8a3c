// Copies a matrix three ways: with a loop, with a kernel, and with a kernel compiled for its sizes.
#include <cstdio>
#include <kiln/kiln.hpp>
#include <numeric>
#include <vector>

using kiln::Index;
using kiln::View;

int main() {
  constexpr Index n = 128;
  std::vector<float> values(n * n);
  std::iota(values.begin(), values.end(), 1.0F);
  const auto from = kiln::to_device(values, {n, n});
  const auto first = kiln::zeros<float>(from.shape());
  const auto second = kiln::zeros<float>(from.shape());
  const auto third = kiln::zeros<float>(from.shape());

  kiln::parallel_for(
      from.shape(), [](Index i, Index j, auto to, auto from) { to(i, j) = from(i, j); }, first, from);

  const auto copy = [](kiln::Item<2> item, View<float, 2> to, kiln::ReadOnlyView<float, 2> from) {
    to(item.global()) = from(item.global());
  };
  kiln::launch(kiln::Range{n, n}, copy, second, first);
  kiln::launch(kiln::fixed_range<n, n>().group<4, 32>(), copy, third, second);

  const bool right = kiln::to_host(third) == values;
  std::printf("three copies on %s: %s\n", third.device().name().c_str(), right ? "right" : "WRONG");
  return right ? 0 : 1;
}
