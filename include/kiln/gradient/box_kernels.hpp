// The kernels with which a tape seeds, clears, copies and adds derivatives.
#pragma once

#include "kiln/gradient/tape.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/loops/parallel_for.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T>
struct BoxUpdater {
  BoxUpdate::Kind kind;
  T value;

  void operator()(Index i, Index j, Index k, const View<T, 3>& to, const View<const T, 3>& from) const {
    if (kind == BoxUpdate::Kind::fill) {
      to(i, j, k) = value;
    } else if (kind == BoxUpdate::Kind::assign) {
      to(i, j, k) = from(i, j, k);
    } else {
      to(i, j, k) += from(i, j, k);
    }
  }
};

/// A kernel of its own, since a device may lack the atomic, and could then run none of the others.
template <class T>
struct BoxAdder {
  void operator()(Index i, Index j, Index k, const View<T, 3>& to, const View<const T, 3>& from) const {
    kiln::atomic_add(to(i, j, k), from(i, j, k));
  }
};

template <class T>
void update_box(const Queue& queue, const BoxUpdate& update) {
  const auto range = as_range(update.shape).label("gradient");
  const View<T, 3> to(static_cast<T*>(update.to), update.shape, update.to_strides);
  const View<const T, 3> from(static_cast<const T*>(update.from), update.shape, update.from_strides);
  if (update.kind == BoxUpdate::Kind::add_atomically)
    return kiln::parallel_for(queue, range, BoxAdder<T>{}, to, from);
  kiln::parallel_for(queue, range, BoxUpdater<T>{update.kind, static_cast<T>(update.value)}, to, from);
}

/// A template, so that only a file that takes a gradient compiles the kernels.
template <class F>
constexpr BoxKernels box_kernels() {
  using Float = std::conditional_t<std::is_void_v<F>, F, float>;
  using Double = std::conditional_t<std::is_void_v<F>, F, double>;
  return {&update_box<Float>, &update_box<Double>};
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
