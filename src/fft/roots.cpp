// Computes roots of unity from two tables of a quarter circle.
#include "fft/roots.hpp"

#include <cmath>
#include <numbers>

#include "algorithms/space.hpp"

namespace kiln::detail::fourier {

UnitCircle::UnitCircle(Index order) : order_(order), low_bits_((bits_for(order) + 1) / 2) {
  const auto root = [&](Index steps) {
    const long double angle = std::numbers::pi_v<long double> / 2 * steps / order;
    return Exact{std::cos(angle), -std::sin(angle)};
  };
  for (Index k = 0; k < Index{1} << low_bits_; ++k) low_.push_back(root(k));
  for (Index k = 0; k < order; k += Index{1} << low_bits_) high_.push_back(root(k));
}

Exact UnitCircle::operator()(Index power) const {
  const Index steps = 4 * (power < order_ ? power : power % order_), rest = steps % order_;
  Exact root = low_[rest & (std::ssize(low_) - 1)] * high_[rest >> low_bits_];
  for (Index quarter = steps / order_; quarter > 0; --quarter) root = times_minus_i(root);
  return root;
}

}  // namespace kiln::detail::fourier
