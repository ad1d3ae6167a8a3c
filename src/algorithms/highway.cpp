// The two functions of Highway's library that its headers call.
#include "algorithms/highway.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>

// NOLINTNEXTLINE(cert-dcl50-cpp): Highway declares it
void hwy::Abort(const char* file, int line, const char* format, ...) {
  std::fprintf(stderr, "kiln: Highway failed at %s:%d: %s\n", file, line, format);
  std::abort();
}

// Later versions seed their choice of pivots in the header.
#if !__has_include(<hwy/contrib/sort/order.h>)
#include <hwy/contrib/sort/vqsort.h>

void hwy::Sorter::Fill24Bytes(const void* seed_heap, size_t seed_num, void* bytes) {
  constexpr std::uint64_t odd = 0x9e3779b9'7f4a7c15;
  const std::uint64_t seed[3] = {reinterpret_cast<std::uintptr_t>(seed_heap) * odd, seed_num * odd, odd};
  std::memcpy(bytes, seed, sizeof seed);
}
#endif
