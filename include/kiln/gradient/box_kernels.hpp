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
    } else if (kind == BoxUpdate::Kind::add) {
      to(i, j, k) += from(i, j, k);
    } else {
      kiln::atomic_add(to(i, j, k), from(i, j, k));
    }
  }

  static void run(const Queue& queue, const BoxUpdate& update) {
    kiln::parallel_for(
        queue, as_range(update.shape).label("gradient"),
        BoxUpdater{update.kind, static_cast<T>(update.value)},
        View<T, 3>(static_cast<T*>(update.to), update.shape, update.to_strides),
        View<const T, 3>(static_cast<const T*>(update.from), update.shape, update.from_strides));
  }
};

/// A template, so that only a file that takes a gradient compiles the kernels.
template <class F>
constexpr BoxKernels box_kernels() {
  using Float = std::conditional_t<std::is_void_v<F>, F, float>;
  using Double = std::conditional_t<std::is_void_v<F>, F, double>;
  return {&BoxUpdater<Float>::run, &BoxUpdater<Double>::run};
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
