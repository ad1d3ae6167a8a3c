// Lets the library's own loops use the widest vectors that the processor has, as kernels do.
#pragma once

#include "runtime/backends/cpu/instruction_set.hpp"

namespace kiln::detail {

/// 16, 32 or 64.
inline int vector_bytes() {
  static const int bytes = [] {
    const std::string_view richest = runtime::cpu::usable_instruction_sets().back();
    if (richest == "avx512") return 64;
    return richest == "avx2" ? 32 : 16;
  }();
  return bytes;
}

#if defined(__x86_64__)
template <class F>
[[gnu::target("avx2,f16c"), gnu::flatten]] void with_avx2(const F& f) {
  const F own = f;  // which no store can change
  own();
}

template <class F>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl"), gnu::flatten]] void with_avx512(const F& f) {
  const F own = f;
  own();
}
#endif

/// Calls a version of `f` that is compiled for those vectors.
template <class F>
void with_wide_vectors(const F& f) {
#if defined(__x86_64__)
  if (vector_bytes() == 64) return with_avx512(f);
  if (vector_bytes() == 32) return with_avx2(f);
#endif
  f();
}

}  // namespace kiln::detail
