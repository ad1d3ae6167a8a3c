// Writes each loop once with the compiler's vector types, and inlines it into a function for each width.
#include "fft/cpu/vectors.hpp"

#include <cstring>
#include <utility>

#include "algorithms/wide_vectors.hpp"
#include "runtime/support.hpp"

namespace kiln::detail::fourier {
namespace {

#if defined(__x86_64__)
template <auto loop, class... A>
[[gnu::target("avx2,fma")]] void call_with_avx2(A... arguments) {
  loop(arguments...);
}

template <auto loop, class... A>
[[gnu::target("avx512f,avx512dq,avx512vl,fma")]] void call_with_avx512(A... arguments) {
  loop(arguments...);
}
#endif

/// g++ keeps the size of a template argument only if it comes from another class, and from a `typedef`.
template <class T, int bytes>
struct VectorOf {
  typedef T type [[gnu::vector_size(bytes)]];  // NOLINT(modernize-use-using)
};

// Everything here takes vectors by reference, since it is compiled before it is known to have them.
template <class T, int bytes>
struct Loops {
  static constexpr int lanes = bytes / sizeof(T);
  using Vector = typename VectorOf<T, bytes>::type;
  using Value = Phasor<T>;
  using Values = Phasor<Vector>;
  using Lanes = std::make_integer_sequence<int, lanes>;

  [[gnu::always_inline]] static Values* elements(T* tile) { return reinterpret_cast<Values*>(tile); }
  [[gnu::always_inline]] static const Values* elements(const T* tile) {
    return reinterpret_cast<const Values*>(tile);
  }
  [[gnu::always_inline]] static Index place(Places places, Index k) {
    return places != nullptr ? places[k] : k;
  }
  /// Where the tile has scalar `s` of its lines.
  [[gnu::always_inline]] static const T* scalar(const T* tile, Places places, Index s) {
    return tile + (2 * place(places, s >> 1) + (s & 1)) * lanes;
  }

  /// Two vectors as they are in memory.
  [[gnu::always_inline]] static Values copy_of(const void* from) {
    Values values;
    std::memcpy(&values.re, from, bytes);
    std::memcpy(&values.im, static_cast<const T*>(from) + lanes, bytes);
    return values;
  }

  /// Reads neighbouring complex numbers into the lanes, perhaps the last first.
  template <bool backwards = false, int... lane>
  [[gnu::always_inline]] static Values split(const void* from, std::integer_sequence<int, lane...>) {
    const auto [a, b] = copy_of(from);
    return {__builtin_shufflevector(a, b, (2 * (backwards ? lanes - 1 - lane : lane))...),
            __builtin_shufflevector(a, b, (2 * (backwards ? lanes - 1 - lane : lane) + 1)...)};
  }

  static constexpr int source_lane(int scalar, bool backwards) {
    return scalar % 2 * lanes + (backwards ? lanes - 1 - scalar / 2 : scalar / 2);
  }
  template <bool backwards = false, int... lane>
  [[gnu::always_inline]] static void join(void* to, const Values& x, std::integer_sequence<int, lane...>) {
    const Vector a = __builtin_shufflevector(x.re, x.im, source_lane(lane, backwards)...);
    const Vector b = __builtin_shufflevector(x.re, x.im, source_lane(lanes + lane, backwards)...);
    std::memcpy(to, &a, bytes);
    std::memcpy(static_cast<T*>(to) + lanes, &b, bytes);
  }

  /// Swaps the corners of ever smaller squares.
  template <int side = lanes / 2, int... lane>
  [[gnu::always_inline]] static void transpose(Vector* square, std::integer_sequence<int, lane...> all) {
    KILN_DETAIL_UNROLL(16)
    for (int row = 0; row < lanes; ++row) {
      if ((row & side) != 0) continue;
      const Vector a = square[row], b = square[row + side];
      square[row] = __builtin_shufflevector(a, b, ((lane & side) != 0 ? lanes + lane - side : lane)...);
      square[row + side] =
          __builtin_shufflevector(a, b, ((lane & side) != 0 ? lanes + lane : lane + side)...);
    }
    if constexpr (side > 1) transpose<side / 2>(square, all);
  }

  // The last square of a row overlaps the one before it.

  [[gnu::always_inline]] static void load_rows(T* tile, const T* const* rows, Index count, Value scale) {
    for (Index next = 0; next < count; next += lanes) {
      const Index first = lesser(next, count - lanes);
      Vector square[lanes];
      KILN_DETAIL_UNROLL(16)
      for (int k = 0; k < lanes; ++k) std::memcpy(&square[k], rows[k] + first, bytes);
      transpose(square, Lanes{});
      auto* const to = reinterpret_cast<Vector*>(tile) + first;
      KILN_DETAIL_UNROLL(16)
      for (int k = 0; k < lanes; ++k) to[k] = k % 2 == 0 ? square[k] : square[k] * scale.im;
    }
  }

  [[gnu::always_inline]] static void store_rows(T* const* rows, const T* tile, Places places, Index count,
                                                Value scale) {
    for (Index next = 0; next < count; next += lanes) {
      const Index first = lesser(next, count - lanes);
      Vector square[lanes];
      KILN_DETAIL_UNROLL(16)
      for (int k = 0; k < lanes; k += 2) {
        // Only a line whose elements are in order may have an odd number of scalars.
        const T* const from =
            tile + (places != nullptr ? 2 * Index{places[(first + k) >> 1]} : first + k) * lanes;
        const Values pair = scaled(copy_of(from), scale);
        square[k] = pair.re;
        square[k + 1] = pair.im;
      }
      transpose(square, Lanes{});
      KILN_DETAIL_UNROLL(16)
      for (int k = 0; k < lanes; ++k) std::memcpy(rows[k] + first, &square[k], bytes);
    }
  }

  [[gnu::always_inline]] static void load_columns(T* tile, const T* from, Index stride, Index count,
                                                  bool is_complex, Value scale) {
    KILN_DETAIL_UNROLL(1)
    for (Index k = 0; k < count; ++k, from += stride) {
      if (is_complex) {
        elements(tile)[k] = scaled(split(from, Lanes{}), scale);
      } else {
        std::memcpy(tile + k * lanes, from, bytes);
      }
    }
  }

  [[gnu::always_inline]] static void store_columns(T* to, Index stride, const T* tile, Places places,
                                                   Index count, bool is_complex, Value scale) {
    KILN_DETAIL_UNROLL(1)
    for (Index k = 0; k < count; ++k, to += stride) {
      if (is_complex) {
        join(to, scaled(elements(tile)[place(places, k)], scale), Lanes{});
      } else {
        const Vector part =
            *reinterpret_cast<const Vector*>(scalar(tile, places, k)) * (k % 2 == 0 ? scale.re : scale.im);
        std::memcpy(to, &part, bytes);
      }
    }
  }

  template <int radix>
  [[gnu::always_inline]] static void small_stage(T* tile, Index blocks, Index span, const Value* roots) {
    for (Values* at = elements(tile); blocks > 0; --blocks, at += (radix - 1) * span) {
      const Value* twiddles = roots + radix;
      KILN_DETAIL_UNROLL(1)
      for (Index t = 0; t < span; ++t, ++at, twiddles += radix - 1) {
        Values x[radix];
        KILN_DETAIL_UNROLL(16)
        for (int k = 0; k < radix; ++k) x[k] = {at[k * span].re, at[k * span].im};
        butterfly<T, radix>(x);
        if (t != 0) {
          KILN_DETAIL_UNROLL(16)
          for (int k = 1; k < radix; ++k) x[k] = x[k] * twiddles[k - 1];
        }
        KILN_DETAIL_UNROLL(16)
        for (int k = 0; k < radix; ++k) at[k * span].re = x[k].re, at[k * span].im = x[k].im;
      }
    }
  }

  /// As `butterfly` does a prime, but in loops.
  [[gnu::always_inline]] static void odd_stage(T* tile, Index radix, Index blocks, Index span,
                                               const Value* roots) {
    const Index half = radix / 2;
    Values sums[largest_cpu_prime / 2], differences[largest_cpu_prime / 2];
    for (Values* at = elements(tile); blocks > 0; --blocks, at += (radix - 1) * span) {
      const Value* twiddles = roots + radix;
      for (Index t = 0; t < span; ++t, ++at, twiddles += radix - 1) {
        const Values start = *at;
        Values total = start;
        for (Index j = 0; j < half; ++j) {
          sums[j] = at[(1 + j) * span] + at[(radix - 1 - j) * span];
          differences[j] = at[(1 + j) * span] - at[(radix - 1 - j) * span];
          total = total + sums[j];
        }
        *at = total;
        for (Index k = 1; k <= half; ++k) {
          Values even = start, odd = {};
          KILN_DETAIL_UNROLL(1)
          for (Index j = 0, power = k; j < half; ++j, power += power + k < radix ? k : k - radix) {
            const Value root = roots[power];
            even = {sums[j].re * root.re + even.re, sums[j].im * root.re + even.im};
            odd = {differences[j].re * root.im + odd.re, differences[j].im * root.im + odd.im};
          }
          const Values low = even - times_minus_i(odd), high = even + times_minus_i(odd);
          at[k * span] = t != 0 ? low * twiddles[k - 1] : low;
          at[(radix - k) * span] = t != 0 ? high * twiddles[radix - k - 1] : high;
        }
      }
    }
  }

  [[gnu::always_inline]] static void turn(T* tile, Places places, Index count, const T* roots, Index period) {
    for (Index first = 0, high = period; first < count; first += period, ++high) {
      const Values root = copy_of(roots + 2 * lanes * high);
      KILN_DETAIL_UNROLL(1)
      for (Index k = 0; k < lesser(period, count - first); ++k) {
        Values& element = elements(tile)[places[first + k]];
        element = element * (root * copy_of(roots + 2 * lanes * k));
      }
    }
  }

  [[gnu::always_inline]] static void fold_tile(T* tile, Places places, Index length, Roots<T> roots) {
    for (Index k = 0; 2 * k <= length; ++k) {
      Values &low = elements(tile)[place(places, k)], &high = elements(tile)[place(places, length - k)];
      Values a = low, b = high;
      fold(a, b, roots[static_cast<std::uint32_t>(k)]);
      low = a;
      high = b;
    }
  }

  [[gnu::always_inline]] static void weigh_tile(T* to, const T* from, Places places, const Value* weights,
                                                Index count, Value before, Value after) {
    KILN_DETAIL_UNROLL(1)
    for (Index k = 0; k < count; ++k)
      elements(to)[k] = scaled(scaled(elements(from)[place(places, k)], before) * weights[k], after);
  }

  [[gnu::always_inline]] static void tap_tile(T* to, const T* from, Places places, const Tap<T>* taps,
                                              Index count, bool is_complex) {
    KILN_DETAIL_UNROLL(1)
    for (Index k = 0; k < count; ++k) {
      const Tap<T>& tap = taps[k];
      const Values value = tap(tap.first != nowhere ? elements(from)[place(places, tap.first)] : Values{},
                               tap.second != nowhere ? elements(from)[place(places, tap.second)] : Values{});
      if (is_complex) {
        elements(to)[k] = value;
      } else {
        reinterpret_cast<Vector*>(to)[k] = value.re;
      }
    }
  }

  [[gnu::always_inline]] static void fold_line(Value* to, const Value* from, Index first, Index last,
                                               Index length, Roots<T> roots, Value before, Value after) {
    const Index low_count = Index{1} << roots.low_bits;
    for (Index k = first; k < last;) {
      const Index low_power = k & (low_count - 1), other = length - k - (lanes - 1);
      if (k + lanes <= last && low_power + lanes <= low_count) {
        Values low = scaled(split(from + k, Lanes{}), before),
               high = scaled(split<true>(from + other, Lanes{}), before);
        fold(low, high, split(roots.low + low_power, Lanes{}) * roots.high[k >> roots.low_bits]);
        join(to + k, scaled(low, after), Lanes{});
        join<true>(to + other, scaled(high, after), Lanes{});
        k += lanes;
      } else {
        Value low = scaled(from[k], before), high = scaled(from[length - k], before);
        fold(low, high, roots[static_cast<std::uint32_t>(k)]);
        to[k] = scaled(low, after);
        to[length - k++] = scaled(high, after);
      }
    }
  }

  [[gnu::always_inline]] static void weigh_line(Value* to, const Value* from, const Value* weights,
                                                Index count, Value before, Value after) {
    Index k = 0;
    KILN_DETAIL_UNROLL(1)
    for (; k + lanes <= count; k += lanes)
      join(to + k, scaled(scaled(split(from + k, Lanes{}), before) * split(weights + k, Lanes{}), after),
           Lanes{});
    KILN_DETAIL_UNROLL(1)
    for (; k < count; ++k) to[k] = scaled(scaled(from[k], before) * weights[k], after);
  }
};

template <class T, int bytes>
class LoopsOfWidth final : public VectorLoops<T> {
  using Own = Loops<T, bytes>;
  using Value = Phasor<T>;

 public:
  LoopsOfWidth() : VectorLoops<T>(Own::lanes) {}

  void load_rows(T* tile, const T* const* rows, Index count, Value scale) const override {
    call<Own::load_rows>(tile, rows, count, scale);
  }
  void store_rows(T* const* rows, const T* tile, Places places, Index count, Value scale) const override {
    call<Own::store_rows>(rows, tile, places, count, scale);
  }
  void load_columns(T* tile, const T* from, Index stride, Index count, bool is_complex,
                    Value scale) const override {
    call<Own::load_columns>(tile, from, stride, count, is_complex, scale);
  }
  void store_columns(T* to, Index stride, const T* tile, Places places, Index count, bool is_complex,
                     Value scale) const override {
    call<Own::store_columns>(to, stride, tile, places, count, is_complex, scale);
  }
  void stage(T* tile, Index radix, Index blocks, Index span, const Value* roots) const override {
    if (!try_stages<8, 4, 2, 3, 5, 7>(tile, radix, blocks, span, roots))
      call<Own::odd_stage>(tile, radix, blocks, span, roots);
  }
  void turn(T* tile, Places places, Index count, const T* roots, Index period) const override {
    call<Own::turn>(tile, places, count, roots, period);
  }
  void fold_tile(T* tile, Places places, Index length, const Roots<T>& roots) const override {
    call<Own::fold_tile>(tile, places, length, roots);
  }
  void weigh_tile(T* to, const T* from, Places places, const Value* weights, Index count, Value before,
                  Value after) const override {
    call<Own::weigh_tile>(to, from, places, weights, count, before, after);
  }
  void tap_tile(T* to, const T* from, Places places, const Tap<T>* taps, Index count,
                bool is_complex) const override {
    call<Own::tap_tile>(to, from, places, taps, count, is_complex);
  }
  void fold_line(Value* to, const Value* from, Index first, Index last, Index length, const Roots<T>& roots,
                 Value before, Value after) const override {
    call<Own::fold_line>(to, from, first, last, length, roots, before, after);
  }
  void weigh_line(Value* to, const Value* from, const Value* weights, Index count, Value before,
                  Value after) const override {
    call<Own::weigh_line>(to, from, weights, count, before, after);
  }

 private:
  template <auto loop, class... A>
  static void call(A... arguments) {
#if defined(__x86_64__)
    if constexpr (bytes == 64) return call_with_avx512<loop>(arguments...);
    if constexpr (bytes == 32) return call_with_avx2<loop>(arguments...);
#endif
    if constexpr (bytes == 16) loop(arguments...);
  }

  template <int... known>
  static bool try_stages(T* tile, Index radix, Index blocks, Index span, const Value* roots) {
    return ((radix == known && (call<Own::template small_stage<known>>(tile, blocks, span, roots), true)) ||
            ...);
  }
};

}  // namespace

template <class T>
const VectorLoops<T>& VectorLoops<T>::widest() {
#if defined(__x86_64__)
  if (vector_bytes() == 64) return runtime::immortal<LoopsOfWidth<T, 64>>();
  if (vector_bytes() == 32) return runtime::immortal<LoopsOfWidth<T, 32>>();
#endif
  return runtime::immortal<LoopsOfWidth<T, 16>>();
}

template class VectorLoops<float>;
template class VectorLoops<double>;

}  // namespace kiln::detail::fourier
