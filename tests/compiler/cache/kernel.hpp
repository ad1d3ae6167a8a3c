// A kernel for the tests of the cache, each of whose parts a macro can change.
#pragma once

#include "bare.hpp"

#ifndef FACTOR
#define FACTOR 3
#endif
#ifndef LAST
#define LAST 8
#endif
#ifndef TEST
#define TEST <
#endif
#ifndef CASE
#define CASE 5
#endif
#ifndef ORDER
#define ORDER __ATOMIC_RELAXED
#endif

inline constexpr float table[] = {1, 2, 4, LAST};

inline void scale(const Vector<float>& x, int* count) {
  const Index i = kiln_group_id(0);
  switch (i) {
    case 1:
      return;
    case CASE:
      __atomic_fetch_add(count, 1, ORDER);
      return;
    default:
      if (x(i) TEST 100) x(i) = FACTOR * x(i) + table[i % 4];
  }
}
