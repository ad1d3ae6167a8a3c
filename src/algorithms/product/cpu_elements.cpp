// The conversions for each type. Dense rows have vector loops.
#include "algorithms/product/cpu_elements.hpp"

#include <algorithm>
#include <complex>
#include <cstdlib>

#include "algorithms/cpu/patch_copy.hpp"
#include "algorithms/wide_vectors.hpp"
#include "kiln/detail/expression/arithmetic.hpp"

namespace kiln::detail {
namespace {

Plane plane_of(const Rectangle& each, Index bytes) {
  return {static_cast<std::byte*>(each.data), each.row_stride * bytes, each.column_stride * bytes};
}

template <class T, class Lane>
void widen_rows(Lane* to, Index pitch, const Rectangle& from) {
  with_wide_vectors([=] {
    for (Index i = 0; i < from.rows; ++i) {
      const T* __restrict const source = static_cast<const T*>(from.data) + i * from.row_stride;
      Lane* __restrict const target = to + i * pitch;
      // Short rows that lie far apart give the processor no stream to follow.
      constexpr Index rows_ahead = 8, line = 64 / sizeof(T);
      for (Index j = 0; from.row_stride > 16 * line && j < from.columns; j += line)
        __builtin_prefetch(source + rows_ahead * from.row_stride + j, 0, 2);
      // Whole vectors, since a panel's rows are too short for the compiler's own unrolled loop.
      constexpr Index run = 16;
      Index j = 0;
      KILN_DETAIL_UNROLL(1)
      for (; j + run <= from.columns; j += run)
        unroll<run>([&](Index k) { target[j + k] = static_cast<Lane>(source[j + k]); });
      KILN_DETAIL_UNROLL(1)
      for (; j + 4 <= from.columns; j += 4)
        unroll<4>([&](Index k) { target[j + k] = static_cast<Lane>(source[j + k]); });
      KILN_DETAIL_UNROLL(1)
      for (; j < from.columns; ++j) target[j] = static_cast<Lane>(source[j]);
    }
  });
}

template <class T, class Lane>
void widen(Lane* to, Index pitch, const Rectangle& from) {
  constexpr Index bytes = sizeof(T), parts = Complex<T> ? 2 : 1;
  if (from.column_stride == 1) {
    widen_rows<Real<T>>(to, pitch, {from.data, from.row_stride * parts, 1, from.rows, from.columns * parts});
  } else if constexpr (sizeof(T) >= sizeof(Lane)) {
    copy_patch({reinterpret_cast<std::byte*>(to), pitch * Index{sizeof(Lane)}, bytes}, plane_of(from, bytes),
               from.rows, from.columns, bytes);
  } else {
    constexpr Index side = 64;
    T dense[side * side];
    for (Index top = 0; top < from.rows; top += side) {
      for (Index left = 0; left < from.columns; left += side) {
        const Rectangle patch{dense, side, 1, std::min(side, from.rows - top),
                              std::min(side, from.columns - left)};
        Plane source = plane_of(from, bytes);
        source.data += top * source.row_stride + left * source.stride;
        copy_patch(plane_of(patch, bytes), source, patch.rows, patch.columns, bytes);
        widen_rows<T>(to + top * pitch + left, pitch, patch);
      }
    }
  }
}

template <class T, class Lane>
void pack(Lane* to, Index pitch, const Rectangle& from, const Product& product) {
  widen<T>(to, Complex<T> ? 2 * pitch : pitch, from);
  if constexpr (Complex<T>) {
    // The second row is what the imaginary part of `a` multiplies, so negating it conjugates `a`.
    const Lane of_a = product.a.conjugate ? -1 : 1, of_b = product.b.conjugate ? -1 : 1;
    for (Index i = 0; i < from.rows; ++i) {
      Lane* __restrict const first = to + 2 * i * pitch;
      Lane* __restrict const second = first + pitch;
      for (Index j = 0; j < 2 * from.columns; j += 2) {
        first[j + 1] *= of_b;
        second[j] = -of_a * first[j + 1];
        second[j + 1] = of_a * first[j];
      }
    }
  }
}

template <class Out, class Lane>
void finish(const Rectangle& to, const Lane* sums, Index pitch, const Product& product) {
  using Sum = std::conditional_t<Complex<Out>, Out, Lane>;
  const auto alpha = product.alpha.as<Sum>(), beta = product.beta.as<Sum>();
  const auto rows = [=](auto stride) {
    for (Index i = 0; i < to.rows; ++i) {
      Out* __restrict const target = static_cast<Out*>(to.data) + i * to.row_stride;
      const Sum* __restrict const source = reinterpret_cast<const Sum*>(sums + i * pitch);
      for (Index j = 0; j < to.columns; ++j) {
        const Sum kept =
            beta == Sum{} ? Sum{} : multiply_add(beta, static_cast<Sum>(target[j * stride]), Sum{});
        target[j * stride] = static_cast<Out>(multiply_add(alpha, source[j], kept));
      }
    }
  };
  // Narrowing a float takes several instructions, or a call where they are not vectors.
  if constexpr (is_float16<Out>) {
    if (to.column_stride == 1) return with_wide_vectors([=] { rows(std::integral_constant<Index, 1>{}); });
  }
  rows(to.column_stride);
}

template <class T, class Lane>
Conversions<Lane> conversions(const Product& product) {
  return {widen<T, Lane>, pack<T, Lane>, product.is_wide ? finish<Lane, Lane> : finish<T, Lane>};
}

}  // namespace

template <class Lane>
Conversions<Lane> conversions_for(const Product& product) {
  using enum FactorType;
  if constexpr (std::floating_point<Lane>) {
    if (is_complex(product.type)) return conversions<std::complex<Lane>, Lane>(product);
  }
  if constexpr (std::same_as<Lane, float>) {
    if (product.type == float16) return conversions<half, Lane>(product);
    if (product.type == brain_float16) return conversions<bfloat16, Lane>(product);
  } else if constexpr (std::same_as<Lane, std::uint32_t>) {
    if (product.type == int8) return conversions<std::int8_t, Lane>(product);
    if (product.type == uint8) return conversions<std::uint8_t, Lane>(product);
    if (product.type == int16) return conversions<std::int16_t, Lane>(product);
    if (product.type == uint16) return conversions<std::uint16_t, Lane>(product);
  }
  return conversions<Lane, Lane>(product);
}

template Conversions<float> conversions_for(const Product&);
template Conversions<double> conversions_for(const Product&);
template Conversions<std::uint32_t> conversions_for(const Product&);
template Conversions<std::uint64_t> conversions_for(const Product&);

}  // namespace kiln::detail
