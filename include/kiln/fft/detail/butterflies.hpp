// The short transforms that long ones are made of. A part of a number may be a scalar, or a CPU's vector with
// one line in each lane.
#pragma once

#include <numeric>

#include "kiln/detail/abi/mode.hpp"

namespace kiln::detail::fourier {

/// A complex number that moves in one access, and whose product does not look for infinities.
template <class V>
struct alignas(sizeof(V) <= 8 ? 2 * sizeof(V) : sizeof(V)) Phasor {
  V re, im;
};

// All of this is inlined into a function that may use wide vectors, and takes them by reference until then.

template <class V>
[[gnu::always_inline]] inline Phasor<V> operator+(const Phasor<V>& a, const Phasor<V>& b) {
  return {a.re + b.re, a.im + b.im};
}
template <class V>
[[gnu::always_inline]] inline Phasor<V> operator-(const Phasor<V>& a, const Phasor<V>& b) {
  return {a.re - b.re, a.im - b.im};
}
template <class V, class W>
[[gnu::always_inline]] inline Phasor<V> operator*(const Phasor<V>& a, const Phasor<W>& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
template <class V>
[[gnu::always_inline]] inline Phasor<V> conjugate(const Phasor<V>& a) {
  return {a.re, -a.im};
}
template <class V>
[[gnu::always_inline]] inline Phasor<V> times_minus_i(const Phasor<V>& a) {
  return {a.im, -a.re};
}
/// Each part by its own factor, which scales and may conjugate.
template <class V, class T>
[[gnu::always_inline]] inline Phasor<V> scaled(const Phasor<V>& a, const Phasor<T>& factors) {
  return {a.re * factors.re, a.im * factors.im};
}

/// A real transform of length `2 * m` is a complex one of its even and odd elements. This turns elements `k`
/// and `m - k` of the one into twice those of the other, given `exp(-pi i k / m)`; between conjugates it
/// leads back (Cooley, Lewis and Welch, "The fast Fourier transform algorithm: programming considerations",
/// 1970).
template <class V, class W>
[[gnu::always_inline]] inline void fold(Phasor<V>& low, Phasor<V>& high, const Phasor<W>& root) {
  const Phasor<V> even = low + conjugate(high), odd = times_minus_i((low - conjugate(high)) * root);
  low = even + odd;
  high = conjugate(even - odd);
}

/// The largest butterfly, and so the most elements that an item of a GPU holds.
inline constexpr int max_radix = 16;

/// `exp(-2 pi i k / radix)` for each `radix` and `k`.
template <class T>
struct SmallRoots {
  constexpr SmallRoots() {
    for (int radix = 1; radix <= max_radix; ++radix) {
      for (int k = 0; k < radix; ++k) {
        const long double angle =
            -6.28318530717958647692528676655900577L * (2 * k > radix ? k - radix : k) / radix;
        long double parts[2] = {}, term = 1;
        for (int power = 0; power < 34; term *= angle / ++power)
          parts[power % 2] += power % 4 < 2 ? term : -term;
        of[radix][k] = {static_cast<T>(parts[0]), static_cast<T>(parts[1])};
      }
    }
  }

  Phasor<T> of[max_radix + 1][max_radix] = {};
};

template <class T>
inline constexpr SmallRoots<T> small_roots;

/// The factor that a butterfly is split by first; the radix itself if it is not split.
constexpr int first_factor(int radix) {
  if (radix % 4 == 0) return 4;
  int factor = 2;
  while (radix % factor != 0) ++factor;
  return factor;
}

/// Transforms `radix` elements in place. `T` is the type of a scalar.
template <class T, int radix, class V>
[[gnu::always_inline]] inline void butterfly(Phasor<V>* x) {
  constexpr int first = first_factor(radix), second = radix / first;
  if constexpr (radix == 2) {
    const Phasor<V> sum = x[0] + x[1];
    x[1] = x[0] - x[1];
    x[0] = sum;
  } else if constexpr (radix == 4) {
    const Phasor<V> a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = times_minus_i(x[1] - x[3]);
    x[0] = a + c;
    x[1] = b + d;
    x[2] = a - c;
    x[3] = b - d;
  } else if constexpr (second == 1) {
    // Outputs `k` and `radix - k` share their products.
    constexpr int half = radix / 2;
    const Phasor<V> start = x[0];
    Phasor<V> sums[half], differences[half];
    KILN_DETAIL_UNROLL(16)
    for (int j = 0; j < half; ++j) {
      sums[j] = x[1 + j] + x[radix - 1 - j];
      differences[j] = x[1 + j] - x[radix - 1 - j];
      x[0] = x[0] + sums[j];
    }
    KILN_DETAIL_UNROLL(16)
    for (int k = 1; k <= half; ++k) {
      const T sine = small_roots<T>.of[radix][k].im;
      Phasor<V> even = start, odd = {differences[0].re * sine, differences[0].im * sine};
      KILN_DETAIL_UNROLL(16)
      for (int j = 0; j < half; ++j) {
        const Phasor<T>& root = small_roots<T>.of[radix][(j + 1) * k % radix];
        even = {sums[j].re * root.re + even.re, sums[j].im * root.re + even.im};
        if (j > 0) odd = {differences[j].re * root.im + odd.re, differences[j].im * root.im + odd.im};
      }
      x[k] = even - times_minus_i(odd);
      x[radix - k] = even + times_minus_i(odd);
    }
  } else {
    // Coprime factors need no roots between them (Good, "The interaction algorithm and practical Fourier
    // analysis", 1958).
    constexpr bool coprime = std::gcd(first, second) == 1;
    Phasor<V> rows[first][second];
    KILN_DETAIL_UNROLL(16)
    for (int b = 0; b < second; ++b) {
      Phasor<V> column[first];
      KILN_DETAIL_UNROLL(16)
      for (int a = 0; a < first; ++a) column[a] = x[(a * second + b * (coprime ? first : 1)) % radix];
      butterfly<T, first>(column);
      KILN_DETAIL_UNROLL(16)
      for (int a = 0; a < first; ++a) {
        rows[a][b] = column[a];
        if constexpr (!coprime) {
          if (4 * a * b == radix) {
            rows[a][b] = times_minus_i(column[a]);
          } else if (a * b != 0) {
            rows[a][b] = column[a] * small_roots<T>.of[radix][a * b];
          }
        }
      }
    }
    KILN_DETAIL_UNROLL(16)
    for (int a = 0; a < first; ++a) butterfly<T, second>(rows[a]);
    KILN_DETAIL_UNROLL(16)
    for (int k = 0; k < radix; ++k) x[k] = rows[k % first][coprime ? k % second : k / first];
  }
}

}  // namespace kiln::detail::fourier
