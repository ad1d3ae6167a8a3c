// The inner loops of the CPU's transforms, for the widest vectors that the processor has.
//
// A tile holds as many lines as a vector has lanes. Each of its elements is a vector of real parts followed
// by one of imaginary parts, so a butterfly is plain arithmetic with no shuffles, whatever the length.
#pragma once

#include "kiln/fft/detail/plan.hpp"

namespace kiln::detail::fourier {

inline constexpr Index max_lanes = 16;
/// Odd radices up to this are taken, those past 7 by a loop of quadratic cost.
inline constexpr Index largest_cpu_prime = 83;

/// The place of each element in a tile; null if they are in order.
using Places = const std::uint32_t*;

template <class T>
class VectorLoops {
 public:
  using Value = Phasor<T>;

  static const VectorLoops& widest();

  explicit VectorLoops(Index width) : lanes(width) {}
  virtual ~VectorLoops() = default;

  // Loads and stores scale each element as `scaled` does. A load's scale can only conjugate.

  /// Each lane has its own row of `count` scalars, which is at least `lanes`.
  virtual void load_rows(T* tile, const T* const* rows, Index count, Value scale) const = 0;
  virtual void store_rows(T* const* rows, const T* tile, Places places, Index count, Value scale) const = 0;
  /// The lines lie side by side, and their `count` numbers are `stride` scalars apart. Real ones fill the
  /// tile in pairs.
  virtual void load_columns(T* tile, const T* from, Index stride, Index count, bool is_complex,
                            Value scale) const = 0;
  virtual void store_columns(T* to, Index stride, const T* tile, Places places, Index count, bool is_complex,
                             Value scale) const = 0;

  /// Decimates each of some blocks of `radix * span` elements in frequency. `roots` are the powers of the
  /// radix's own root, and then `radix - 1` twiddles for each butterfly of a block.
  virtual void stage(T* tile, Index radix, Index blocks, Index span, const Value* roots) const = 0;
  /// Multiplies element `k` by the product of elements `k % period` and `period + k / period` of a tile of
  /// roots.
  virtual void turn(T* tile, Places places, Index count, const T* roots, Index period) const = 0;

  /// Folds elements 0 to `length` in place.
  virtual void fold_tile(T* tile, Places places, Index length, const Roots<T>& roots) const = 0;
  /// Scales each element, multiplies it by its weight, and scales it again.
  virtual void weigh_tile(T* to, const T* from, Places places, const Value* weights, Index count,
                          Value before, Value after) const = 0;
  virtual void tap_tile(T* to, const T* from, Places places, const Tap<T>* taps, Index count,
                        bool is_complex) const = 0;

  // The same two for a part of one line of ordinary complex numbers. `to` may be `from`.

  /// `first` is not 0, and `last` is at most one more than half the length.
  virtual void fold_line(Value* to, const Value* from, Index first, Index last, Index length,
                         const Roots<T>& roots, Value before, Value after) const = 0;
  virtual void weigh_line(Value* to, const Value* from, const Value* weights, Index count, Value before,
                          Value after) const = 0;

  const Index lanes;
};

}  // namespace kiln::detail::fourier
