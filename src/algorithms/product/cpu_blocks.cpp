// One loop, compiled for each instruction set and each size of block.
#include "algorithms/product/cpu_blocks.hpp"

#include <algorithm>
#include <cstring>

#include "algorithms/wide_vectors.hpp"
#include "kiln/detail/abi/mode.hpp"
#include "kiln/kernel/unroll.hpp"

namespace kiln::detail {
namespace {

/// Writes sums that do not fill their block. They are `pitch` apart.
template <class Lane>
[[gnu::always_inline]] inline void store_part(const SumBlock<Lane>& block, const Lane* sums, Index pitch) {
  const Lane alpha = block.alpha, beta = block.beta;
  const Index columns = block.columns;
  for (Index i = 0; i < block.rows; ++i) {
    Lane* __restrict const to = block.c + i * block.c_row_stride;
    const Lane* __restrict const from = sums + i * pitch;
    // These rows are too short for the compiler's own vector loop.
    Index j = 0;
    const auto store_runs = [&](auto run) {
      KILN_DETAIL_UNROLL(1)
      for (; j + run <= columns; j += run) {
        Lane results[run];
        unroll<run>([&](Index k) { results[k] = alpha * from[j + k]; });
        if (beta != 0) unroll<run>([&](Index k) { results[k] += beta * to[j + k]; });
        std::memcpy(to + j, results, sizeof results);
      }
    };
    store_runs(std::integral_constant<Index, 8>{});
    store_runs(std::integral_constant<Index, 2>{});
    store_runs(std::integral_constant<Index, 1>{});
  }
}

template <class Set, class Lane, int bytes, int vectors, int rows>
[[gnu::always_inline]] inline void multiply_block(const SumBlock<Lane>& block) {
  // NOLINTNEXTLINE(modernize-use-using): g++ would drop the size
  typedef Lane Vector [[gnu::vector_size(bytes)]];
  constexpr Index lanes = bytes / sizeof(Lane);
  Lane* const c = block.c;
  const Index c_stride = block.c_row_stride, height = block.rows;
  const Lane* a[rows];
#pragma GCC unroll 6
  for (int i = 0; i < rows; ++i) {
    // A row that is missing repeats the last.
    const Index row = std::min<Index>(i, height - 1);
    a[i] = block.a + row * block.a_row_stride;
#pragma GCC unroll 4
    for (int line = 0; line < bytes * vectors; line += 64)
      __builtin_prefetch(c + row * c_stride + line / sizeof(Lane), 1);
  }
  Vector sums[rows][vectors] = {};
  const Lane* b = block.b;
  const Index a_step = block.a_term_stride, b_step = block.b_term_stride;
#pragma GCC unroll 1
  for (Index left = block.terms, at = 0; left > 0; --left, at += a_step, b += b_step) {
    Vector factors[vectors];
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) std::memcpy(&factors[j], b + j * lanes, bytes);
#pragma GCC unroll 24
    for (int n = 0; n < rows * vectors; ++n)
      sums[n / vectors][n % vectors] += a[n / vectors][at] * factors[n % vectors];
  }
  const Lane alpha = block.alpha, beta = block.beta;
  if (block.columns != lanes * vectors) {
    Lane spilled[rows * vectors * lanes];
#pragma GCC unroll 24
    for (int n = 0; n < rows * vectors; ++n) {
      const Vector sum = sums[n / vectors][n % vectors];
      std::memcpy(spilled + n * lanes, &sum, bytes);
    }
    return Set::store(block, spilled, vectors * lanes);
  }
#pragma GCC unroll 24
  for (int n = 0; n < rows * vectors; ++n) {
    if (n / vectors == rows - 1 && height < rows) break;
    Lane* const to = c + n / vectors * c_stride + n % vectors * lanes;
    Vector result = alpha * sums[n / vectors][n % vectors];
    if (beta != 0) {
      Vector old;
      std::memcpy(&old, to, bytes);
      result += beta * old;
    }
    std::memcpy(to, &result, bytes);
  }
}

struct Baseline {
  template <class Lane>
  [[gnu::noinline, gnu::flatten]] static void store(const SumBlock<Lane>& block, const Lane* sums,
                                                    Index pitch) {
    store_part(block, sums, pitch);
  }
  template <class Lane, int... sizes>
  static void multiply(const SumBlock<Lane>& block) {
    multiply_block<Baseline, Lane, sizes...>(block);
  }
};

#if defined(__x86_64__)
struct Avx2 {
  template <class Lane>
  [[gnu::target("avx2,fma"), gnu::noinline, gnu::flatten]] static void store(const SumBlock<Lane>& block,
                                                                             const Lane* sums, Index pitch) {
    store_part(block, sums, pitch);
  }
  template <class Lane, int... sizes>
  [[gnu::target("avx2,fma")]] static void multiply(const SumBlock<Lane>& block) {
    multiply_block<Avx2, Lane, sizes...>(block);
  }
};

struct Avx512 {
  template <class Lane, int... sizes>
  [[gnu::target("avx512f,avx512dq,avx512vl,fma")]] static void multiply(const SumBlock<Lane>& block) {
    multiply_block<Avx2, Lane, sizes...>(block);
  }
};
#endif

template <class Set, class Lane, int bytes, int vectors>
constexpr BlockRoutines<Lane> routines{
    bytes * vectors / sizeof(Lane),
    {Set::template multiply<Lane, bytes, vectors, 2>, Set::template multiply<Lane, bytes, vectors, 4>,
     Set::template multiply<Lane, bytes, vectors, 6>}};

}  // namespace

// Six rows of the widest block take three quarters of the registers.
template <class Lane>
std::span<const BlockRoutines<Lane>> block_routines() {
#if defined(__x86_64__)
  static constexpr BlockRoutines<Lane> avx512[] = {
      routines<Avx2, Lane, 16, 1>,   routines<Avx2, Lane, 32, 1>,   routines<Avx512, Lane, 64, 1>,
      routines<Avx512, Lane, 64, 2>, routines<Avx512, Lane, 64, 3>, routines<Avx512, Lane, 64, 4>};
  static constexpr BlockRoutines<Lane> avx2[] = {routines<Avx2, Lane, 16, 1>, routines<Avx2, Lane, 32, 1>,
                                                 routines<Avx2, Lane, 32, 2>};
  if (vector_bytes() == 64) return avx512;
  if (vector_bytes() == 32) return avx2;
#endif
  static constexpr BlockRoutines<Lane> baseline[] = {
      routines<Baseline, Lane, 16, 1>,
      routines<Baseline, Lane, 16, 2>,
#if defined(__aarch64__)
      routines<Baseline, Lane, 16, 4>,
#endif
  };
  return baseline;
}

template std::span<const BlockRoutines<float>> block_routines();
template std::span<const BlockRoutines<double>> block_routines();
template std::span<const BlockRoutines<std::uint32_t>> block_routines();
template std::span<const BlockRoutines<std::uint64_t>> block_routines();

}  // namespace kiln::detail
