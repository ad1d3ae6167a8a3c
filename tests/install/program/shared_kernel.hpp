// A kernel that two translation units both hold, and of which the linker keeps one.
#pragma once

#include <kiln/kiln.hpp>

inline kiln::Array<long> counting_numbers(kiln::Index count) {
  kiln::Array<long> numbers = kiln::empty<long>({count});
  kiln::parallel_for(count, [](kiln::Index i, auto numbers) { numbers(i) = i; }, numbers);
  return numbers;
}
