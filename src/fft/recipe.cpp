// Works out the taps of each kind of transform. A chirp is multiplied into them, so it costs no further step.
#include "fft/recipe.hpp"

#include <algorithm>
#include <numbers>

#include "fft/cpu/plan.hpp"
#include "kernel/describe.hpp"

namespace kiln::detail::fourier {
namespace {

constexpr Exact zero{0, 0}, one{1, 0}, imaginary{0, 1};
constexpr long double root_of_two = std::numbers::sqrt2_v<long double>;
/// Any line that fits a tile finds its roots in one table.
constexpr int fold_low_bits = 13;

Exact times(const Exact& value, long double factor) { return {value.re * factor, value.im * factor}; }

struct ExactTap {
  Exact of_first;
  Index first;
  Exact of_second;
  Index second;

  ExactTap operator*(const Exact& factor) const {
    return {of_first * factor, first, of_second * factor, second};
  }
};

/// The taps of one transform.
class Taps {
 public:
  explicit Taps(const LineTransform& line)
      : line_(line), n_(line.length), real_length_(line.kind == LineKind::cosine1 ? 2 * (n_ - 1) : n_) {}

  /// The length of the complex transform.
  Index length() const {
    if (line_.kind == LineKind::complex || line_.kind == LineKind::cosine3) return n_;
    if (is_even()) return real_length_ / 2;
    return line_.kind == LineKind::cosine4 ? 2 * n_ : n_;
  }
  bool is_even() const { return real_length_ % 2 == 0; }
  /// The `UnitCircle` that the next two take has this order.
  Index order() const { return 8 * real_length_; }

  ExactTap reading(const UnitCircle& root, Index j) const {
    switch (line_.kind) {
      case LineKind::to_real:
        if (is_even()) return unfolding(root, j, j, length() - j);
        return 2 * j < n_ ? ExactTap{one, j, zero, nowhere} : ExactTap{zero, nowhere, one, n_ - j};
      case LineKind::cosine3:
        return {times(root(2 * j), j == 0 ? end_weight() : 2), j, zero, nowhere};
      case LineKind::cosine4:
        if (is_even()) return ExactTap{one, 2 * j, imaginary, n_ - 1 - 2 * j} * root(4 * j + 1);
        return {root(2 * j), j < n_ ? j : nowhere, zero, nowhere};
      default:
        if (!is_even()) return {one, sample(j), zero, nowhere};
        return {times(one, weight(sample(2 * j))), sample(2 * j), times(imaginary, weight(sample(2 * j + 1))),
                sample(2 * j + 1)};
    }
  }

  /// A real result is the real part of this.
  ExactTap finishing(const UnitCircle& root, Index k) const {
    const auto just = [](const Exact& factor, Index j) { return ExactTap{factor, j, zero, j}; };
    switch (line_.kind) {
      case LineKind::to_real:
        return is_even() ? just(k % 2 == 0 ? one : imaginary, k / 2) : just(one, k);
      case LineKind::cosine1:
        return of_real(root, k) * times(one, 1 / weight(k));
      case LineKind::cosine2:
        return of_real(root, k) * times(root(2 * k), k == 0 ? 2 / end_weight() : 2);
      case LineKind::cosine3:
        return just(one, k % 2 == 0 ? k / 2 : n_ - 1 - k / 2);
      case LineKind::cosine4: {
        if (!is_even()) return just(times(root(2 * k + 1), 2), k);
        const Index j = (k % 2 == 0 ? k : n_ - 1 - k) / 2;
        return just(times(root(4 * j), 2) * (k % 2 == 0 ? one : imaginary), j);
      }
      default:
        return of_real(root, k);
    }
  }

 private:
  /// Which input is element `t` of the real line whose transform is taken. Type 1 is that of the line and its
  /// mirror image, and type 2 that of its even elements and then its odd ones backwards (Makhoul, "A fast
  /// cosine transform in one and two dimensions", 1980).
  Index sample(Index t) const {
    if (line_.kind == LineKind::cosine1) return t < n_ ? t : real_length_ - t;
    if (line_.kind == LineKind::cosine2) return 2 * t < n_ ? 2 * t : 2 * (n_ - t) - 1;
    return t;
  }
  long double end_weight() const { return line_.is_orthogonal ? root_of_two : 1; }
  long double weight(Index j) const {
    return line_.kind == LineKind::cosine1 && (j == 0 || j == n_ - 1) ? end_weight() : 1;
  }

  /// The first result of `fold`.
  static ExactTap unfolding(const UnitCircle& root, Index k, Index low, Index high) {
    const Exact turned = times_minus_i(root(8 * k));
    return {one + turned, low, one - turned, high};
  }
  /// Element `k` of the transform of that real line.
  ExactTap of_real(const UnitCircle& root, Index k) const {
    const Index low = k % length(), high = (length() - low) % length();
    return (is_even() ? unfolding(root, k, low, high) : ExactTap{one, low, one, high}) * times(one, 0.5L);
  }

  LineTransform line_;
  Index n_, real_length_;
};

/// A power of two times a small factor, so that it has few stages.
Index padded_length(Index least) {
  Index best = INT64_MAX;
  for (Index length : {1, 3, 5, 7, 9, 15}) {
    while (length < least) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

template <class T>
Tap<T> rounded_tap(const ExactTap& tap) {
  return {rounded<T>(tap.of_first), rounded<T>(tap.of_second), static_cast<std::uint32_t>(tap.first),
          static_cast<std::uint32_t>(tap.second)};
}

/// `exp(-pi i j^2 / length)` for each `j`.
std::vector<Phasor<double>> chirp_of(Index length) {
  const UnitCircle root(2 * length);
  std::vector<Phasor<double>> chirp(length);
  for (Index j = 0; j < length; ++j) chirp[j] = rounded<double>(root(j * j));
  return chirp;
}

template <class T>
std::vector<Phasor<T>> filter_of(const std::vector<Phasor<double>>& chirp, Index padded) {
  std::vector<Phasor<double>> line(padded);
  for (Index j = 0; j < std::ssize(chirp); ++j) line[j] = line[(padded - j) % padded] = conjugate(chirp[j]);
  transform_on_this_thread(line);
  std::vector<Phasor<T>> filter(padded);
  const auto length = static_cast<double>(padded);
  for (Index k = 0; k < padded; ++k)
    filter[k] = {static_cast<T>(line[k].re / length), static_cast<T>(line[k].im / length)};
  return filter;
}

}  // namespace

template <class T>
Recipe<T>::Recipe(const char* operation, const LineTransform& line, Index largest_prime) {
  const Taps taps(line);
  padded = length = taps.length();
  if (length > 1 && prime_factors(length).back() > largest_prime) padded = padded_length(2 * length - 1);
  if (padded > max_length) {
    refuse(operation, "the length " + std::to_string(line.length) + " needs a transform of " +
                          std::to_string(padded) + " elements, and the limit is 2^31 - 1");
  }
  const auto exact_chirp = convolves() ? chirp_of(length) : std::vector<Phasor<double>>();
  const auto chirp_at = [&](Index j) { return Exact{exact_chirp[j].re, exact_chirp[j].im}; };
  if (convolves()) filter = filter_of<T>(exact_chirp, padded);

  if (line.kind == LineKind::complex) {
    if (!convolves()) return;
    reading = finishing = Reading::chirp;
    chirp.resize(length + 1);
    for (Index j = 0; j < length; ++j) chirp[j] = rounded<T>(chirp_at(j));
  } else if (const bool from_real = line.kind == LineKind::from_real;
             (from_real || line.kind == LineKind::to_real) && taps.is_even() && !convolves()) {
    reading = from_real ? Reading::packed : Reading::folded;
    finishing = from_real ? Reading::folded : Reading::packed;
    fold_roots = RootTables<T>(line.length, length + 1, fold_low_bits);
  } else {
    const UnitCircle root(taps.order());
    reading = from_real && !convolves() ? Reading::single : Reading::taps;
    finishing = Finishing::taps;
    for (Index j = 0; j < length && reading == Reading::taps; ++j) {
      const ExactTap tap = taps.reading(root, j);
      reading_taps.push_back(rounded_tap<T>(convolves() ? tap * chirp_at(j) : tap));
    }
    reading_taps.push_back(rounded_tap<T>({zero, nowhere, zero, nowhere}));
    for (Index k = 0; k < line.outputs(); ++k) {
      ExactTap tap = taps.finishing(root, k);
      // An element of the transform is the chirp times the conjugate of what the convolution leaves.
      if (convolves()) {
        tap = {tap.of_second * conjugate(chirp_at(tap.second)), tap.second,
               tap.of_first * chirp_at(tap.first), tap.first};
      }
      finishing_taps.push_back(rounded_tap<T>(tap));
    }
  }
}

template <class T>
std::size_t Recipe<T>::bytes() const {
  return (reading_taps.size() + finishing_taps.size()) * sizeof(Tap<T>) +
         (chirp.size() + filter.size() + fold_roots.low.size() + fold_roots.high.size()) * sizeof(Phasor<T>);
}

template struct Recipe<float>;
template struct Recipe<double>;

std::vector<Index> prime_factors(Index number) {
  std::vector<Index> factors;
  for (Index factor = 2; factor * factor <= number; ++factor) {
    for (; number % factor == 0; number /= factor) factors.push_back(factor);
  }
  if (number > 1) factors.push_back(number);
  return factors;
}

std::vector<Index> divisors(Index number) {
  std::vector<Index> all;
  for (Index small = 1; small * small <= number; ++small) {
    if (number % small != 0) continue;
    all.push_back(small);
    if (small * small != number) all.push_back(number / small);
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace kiln::detail::fourier
