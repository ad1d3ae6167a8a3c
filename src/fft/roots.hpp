// Roots of unity for the tables of transforms, with more digits than those keep.
#pragma once

#include <vector>

#include "kiln/fft/detail/plan.hpp"

namespace kiln::detail::fourier {

using Exact = Phasor<long double>;

template <class T>
Phasor<T> rounded(const Exact& value) {
  return {static_cast<T>(value.re), static_cast<T>(value.im)};
}

/// The powers of `exp(-2 pi i / order)`. Each costs one product, and those on the axes are exact.
class UnitCircle {
 public:
  explicit UnitCircle(Index order);

  /// `power` is not negative.
  Exact operator()(Index power) const;

 private:
  Index order_;
  int low_bits_;
  /// A quarter of the circle, in `order_` steps.
  std::vector<Exact> low_, high_;
};

/// What `Roots` refers to.
template <class T>
struct RootTables {
  RootTables() = default;
  /// For the powers below `count`.
  RootTables(Index order, Index count, int bits) : low_bits(bits) {
    const UnitCircle circle(order);
    for (Index k = 0; k < lesser(count, Index{1} << bits); ++k) low.push_back(rounded<T>(circle(k)));
    for (Index k = 0; k < count; k += Index{1} << bits) high.push_back(rounded<T>(circle(k)));
  }

  Roots<T> roots() const { return {low.data(), high.data(), low_bits}; }

  std::vector<Phasor<T>> low, high;
  std::uint32_t low_bits = 0;
};

}  // namespace kiln::detail::fourier
