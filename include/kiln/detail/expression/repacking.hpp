// The copy between any two layouts that operations fall back on.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kiln/detail/expression/sweep.hpp"
#include "kiln/kernel/library.hpp"

namespace kiln::detail {

/// It knows neither the type nor the rank of the elements, so a program compiles it once. Offsets are bytes.
struct Repacking {
  const unsigned char* from;
  unsigned char* to;
  bool whole_words;
  Sweep<2> sweep;

  void operator()() const {
    const Index number = current_item().global(0);
    if (number >= sweep.batches()) return;
    const Batch<2> batch = sweep.batch(number);
    for_each_rolled(batch.size, [&](Index k) {
      using Word [[gnu::may_alias]] = std::uint32_t;
      const Offsets<2> at = batch.first.advanced(k, sweep.step);
      if (whole_words) {
        *reinterpret_cast<Word*>(to + at.of[1]) = *reinterpret_cast<const Word*>(from + at.of[0]);
      } else {
        to[at.of[1]] = from[at.of[0]];
      }
    });
  }
};

inline namespace KILN_DETAIL_MODE {

/// A template, so that only programs that may need the kernel get it.
template <class T>
KernelDescriptor& repacking_kernel() {
  return descriptor<std::conditional_t<sizeof(T) != 0, Repacking, T>, KernelTraits{.whole_groups = true}>;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
