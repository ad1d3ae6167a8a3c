// Reduces each kind of transform of a line to the forward transform of complex numbers, for every device.
#pragma once

#include <vector>

#include "fft/roots.hpp"

namespace kiln::detail::fourier {

enum class LineKind : std::uint8_t { complex, from_real, to_real, cosine1, cosine2, cosine3, cosine4 };

/// All that the tables of a transform along one axis depend on. They serve both directions and any scale.
struct LineTransform {
  LineKind kind;
  /// For a real transform, on its real side.
  Index length;
  /// Whether a cosine transform weights its ends so that it is orthogonal.
  bool is_orthogonal = false;

  Index inputs() const { return kind == LineKind::to_real ? length / 2 + 1 : length; }
  Index outputs() const { return kind == LineKind::from_real ? length / 2 + 1 : length; }
  bool has_complex_outputs() const { return kind == LineKind::complex || kind == LineKind::from_real; }
};

/// Positions in a line have 32 bits, and a transform may be computed through one that is five times as long.
inline constexpr Index max_length = (Index{1} << 31) - 1;

struct RecipeOutline {
  Reading reading = Reading::single;
  Finishing finishing = Finishing::single;
  /// Of the complex transform.
  Index length = 0;
  /// If that has too large a prime factor, it is a convolution with a chirp, which takes two transforms of
  /// this greater length (Bluestein, "A linear filtering approach to the computation of discrete Fourier
  /// transform", 1970).
  Index padded = 0;

  bool convolves() const { return padded != length; }
};

template <class T>
struct Recipe : RecipeOutline {
  /// `largest_prime` is the largest that the device has a butterfly for. Throws if the line is too long.
  Recipe(const char* operation, const LineTransform& line, Index largest_prime);

  std::size_t bytes() const;

  /// Those for reading, and the chirp, end in an entry that gives zero.
  std::vector<Tap<T>> reading_taps, finishing_taps;
  std::vector<Phasor<T>> chirp, filter;
  RootTables<T> fold_roots;
};

/// In rising order.
std::vector<Index> prime_factors(Index number);
std::vector<Index> divisors(Index number);

}  // namespace kiln::detail::fourier
