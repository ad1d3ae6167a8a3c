// Copies on one device, with kernels for each size of element rather than for each type.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kiln/detail/algorithms/copy/gpu.hpp"
#include "kiln/detail/algorithms/map.hpp"

namespace kiln::detail {

template <class Unit, std::size_t count>
struct Words {
  Unit words[count];
};

/// What an element is copied as.
template <class T, class Unit = Word<alignof(T)>>
using Bits = std::conditional_t<sizeof(T) == sizeof(Unit), Unit, Words<Unit, sizeof(T) / sizeof(Unit)>>;

inline namespace KILN_DETAIL_MODE {

/// `T` is some `Bits`. The source broadcasts to the destination, which is not empty and does not overlap it.
template <class T>
void copy_elements(const Submission& submission, const Operand& to, const Operand& from) {
  if (copy_if_contiguous(submission.queue(), to, from)) return;
  if (wants_cpu_body(submission.queue()) && transpose_on_cpu(submission, to, from)) return;
  const Operand operands[] = {from, to};
  if constexpr (sizeof(T) <= 16) {
    using Copier = TileCopier<T>;
    if (!wants_cpu_body(submission.queue())) {
      Copier copier{static_cast<const T*>(from.data), static_cast<T*>(to.data)};
      const PendingLaunch launch{submission, descriptor<Copier, gpu_body>, &copier, submission.operation()};
      if (start_in_tiles(launch, operands, copier.tiles, Copier::depth)) return;
    }
  }
  detail::write_elements<T>(submission, Load<T>{}, operands);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
