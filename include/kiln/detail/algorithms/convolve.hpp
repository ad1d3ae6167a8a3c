// Slides a vector of taps along a signal, term by term. Nothing beyond the ends of either is multiplied, so
// an infinity or a NaN reaches only the results that it belongs to.
#pragma once

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/expression/arithmetic.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// `out[i]` is the sum of `signal[first + i + j] * taps[j]`.
template <class T>
struct Sliding {
  using Sum = Computed<T>;

  const T* signal;
  const T* taps;
  T* out;
  Index signal_size, tap_count, first, size;

  static constexpr Index block = fitting<Sum>(4096, 1024);

  /// The CPU body. Each tap is one vectorized loop over a block of sums.
  void operator()(Index task) const {
    const Index count = lesser(block, size - task * block), start = first + task * block;
    Sum sums[block] = {};
    for (Index j = maximum(-start - count + 1, 0); j < lesser(tap_count, signal_size - start); ++j) {
      const Index skipped = maximum(-start - j, 0);
      const T* const in = signal + (start + j + skipped);
      const Sum tap = taps[j];
      for_each_independent(lesser(count, signal_size - start - j) - skipped, [&](Index k) {
        sums[skipped + k] = detail::multiply_add<Sum>(in[k], tap, sums[skipped + k]);
      });
    }
    for_each_independent(count, [&](Index k) { out[task * block + k] = static_cast<T>(sums[k]); });
  }

  /// Odd, so that the items' runs start in different banks of local memory.
  static constexpr int depth = sizeof(Sum) <= 4 ? 15 : 7;
  static constexpr int items = 128, tile = items * depth, chunk = 17 * depth;

  /// The GPU body. A group takes the taps a chunk at a time, and each item has `depth` neighbouring sums. It
  /// slides a window of the signal through its registers, so one load from local memory serves them all.
  void operator()() const {
    const Item<1> item = current_item();
    const auto own = static_cast<int>(item.local(0));
    const Local<Sum, tile + chunk + depth> local_signal(item);
    const Local<Sum, chunk> local_taps(item);
    const Index origin = first + item.group(0) * tile;
    Sum sums[depth] = {};
    KILN_DETAIL_UNROLL(1)
    for (Index done = maximum(-origin - tile + 1, 0); done < lesser(tap_count, signal_size - origin);
         done += chunk) {
      const auto count = static_cast<int>(lesser(chunk, tap_count - done));
      const Index start = origin + done;
      const auto low = static_cast<int>(maximum(-start, 0)),
                 high = static_cast<int>(lesser(signal_size - start, tile + chunk));
      const auto element = [&](int k) -> Sum { return signal[start + lesser32(maximum(k, low), high - 1)]; };
      Sum loaded[depth];
      unroll<depth>([&](int k) { loaded[k] = element(own + k * items); });
      for (int k = own; k < count; k += items) local_taps.data()[k] = taps[done + k];
      for (int k = tile + own; k < tile + count + depth; k += items) local_signal.data()[k] = element(k);
      unroll<depth>([&](int k) { local_signal.data()[own + k * items] = loaded[k]; });
      item.barrier();
      const Sum* const in = local_signal.data() + own * depth;
      if (own * depth >= low && (own + 1) * depth + count - 1 <= high) {
        slide(in, local_taps.data(), count, sums);
      } else {
        for_each_rolled(count, [&](Index j) {
          unroll<depth>([&](int k) {
            const int at = own * depth + k + static_cast<int>(j);
            if (at >= low && at < high)
              sums[k] = detail::multiply_add(in[k + j], local_taps.data()[j], sums[k]);
          });
        });
      }
      item.barrier();
    }
    unroll<depth>([&](int k) { local_signal.data()[own * depth + k] = sums[k]; });
    item.barrier();
    const auto left = static_cast<int>(lesser(size - item.group(0) * tile, tile));
    unroll<depth>([&](int k) {
      if (own + k * items < left)
        (out + item.group(0) * tile + own)[k * items] = static_cast<T>(local_signal.data()[own + k * items]);
    });
  }

 private:
  static void slide(const Sum* in, const Sum* weights, int count, Sum* sums) {
    Sum window[depth];
    unroll<depth>([&](int k) { window[k] = in[k]; });
    KILN_DETAIL_UNROLL(1)
    for (int done = 0; done < count; done += depth) {
      unroll<depth>([&](int j) {
        if (done + j >= count) return;
        const Sum tap = weights[done + j];
        unroll<depth>([&](int k) { sums[k] = detail::multiply_add(window[(j + k) % depth], tap, sums[k]); });
        window[j] = in[done + j + depth];
      });
    }
  }
};

template <class T>
void slide_taps(const Submission& submission, const Sliding<T>& sliding) {
  if (wants_cpu_body(submission.queue()))
    return detail::run_tasks(submission, divide_up(sliding.size, sliding.block), sliding);
  start_groups(pending_on_gpu<Sliding<T>::items>(submission, sliding), divide_up(sliding.size, sliding.tile),
               sliding.items, 0);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
