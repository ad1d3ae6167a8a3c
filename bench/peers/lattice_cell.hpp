// One cell's lattice Boltzmann update on raw arrays, for the CUDA and the OpenMP peer.
#pragma once

#ifdef __CUDACC__
#define BENCH_INLINE __device__ __forceinline__
#define BENCH_UNROLL _Pragma("unroll")
#else
#define BENCH_INLINE [[gnu::always_inline]] inline
#define BENCH_UNROLL _Pragma("GCC unroll 9")
#endif

namespace bench {

template <class Offset>
BENCH_INLINE void update_cell(const float* __restrict__ in, float* __restrict__ out, Offset cell, Offset side,
                              Offset plane, float relaxation) {
  constexpr float weight[9] = {1 / 36.F, 1 / 9.F,  1 / 36.F, 1 / 9.F, 4 / 9.F,
                               1 / 9.F,  1 / 36.F, 1 / 9.F,  1 / 36.F};
  float pulled[9];
  float density = 0, flow_x = 0, flow_y = 0;
  BENCH_UNROLL
  for (int q = 0; q < 9; ++q) {
    const int dx = q % 3 - 1, dy = q / 3 - 1;
    pulled[q] = in[q * plane + cell - dy * side - dx];
    density += pulled[q];
    flow_x += dx * pulled[q];
    flow_y += dy * pulled[q];
  }
  const float u = flow_x / density, v = flow_y / density;
  BENCH_UNROLL
  for (int q = 0; q < 9; ++q) {
    const int dx = q % 3 - 1, dy = q / 3 - 1;
    const float along = dx * u + dy * v;
    const float balance =
        weight[q] * density * (1 + 3 * along + 4.5F * along * along - 1.5F * (u * u + v * v));
    out[q * plane + cell] = pulled[q] + relaxation * (balance - pulled[q]);
  }
}

}  // namespace bench
